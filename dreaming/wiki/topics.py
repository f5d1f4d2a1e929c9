"""Which subjects earn a page, and what stands on each."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import msgspec

from dreaming.language.grammar import is_verb
from dreaming.wiki.corpus import Corpus
from dreaming.wiki.retired import Former
from dreaming.wiki.statements import Statement
from dreaming.wiki.subjects import Mentions, Use, key_of, mentions
from memdir.search.terms import terms

_LEAST_STATEMENTS, _LEAST_SOURCES = 4, 2
_MOST_READ = 600
_MOST = {"note": 200, "document": 40, "user": 8}
_MOST_PER_SOURCE = 4
_MOSTLY_SHOWN = 0.6
_LEAST_FOR_SECTIONS, _LEAST_IN_SECTION = 16, 3
_PAGE_FRAME, _LINK = 500, 80

Found = list[tuple[Statement, Mentions]]


class Topic(msgspec.Struct, frozen=True):
    subject: str
    title: str
    sections: dict[str, list[Statement]]
    """The claims of notes, under the project or the second subject that they share."""
    documents: list[Statement]
    remarks: list[Statement]
    former: list[Former]
    near: list[str]
    """The other subjects of its statements, the most frequent first."""

    @property
    def statements(self) -> list[Statement]:
        return [*(each for section in self.sections.values() for each in section), *self.documents, *self.remarks]

    @property
    def size(self) -> int:
        """About how many bytes its page has."""
        return _PAGE_FRAME + sum(len(each.text) + _LINK for each in (*self.statements, *self.former))


def choose(corpus: Corpus, standing: Collection[str], room: int, most: int) -> tuple[list[Topic], list[Topic]]:
    """The topics that get a page within `room` bytes, and lesser ones that the index can point to.

    Subjects in `standing` have a page already and keep their place, so that pages do not come and go.
    """
    _score_the_touched(corpus)
    titled = json.dumps(sorted({key for note in corpus.notes.values() for key in _keys_of_title(note.title)}))
    rows = corpus.db.execute(
        """SELECT subject, draft FROM topics WHERE named OR subject IN (SELECT value FROM json_each(?))
        ORDER BY subject NOT IN (SELECT value FROM json_each(?)), score DESC, subject LIMIT ?""",
        (titled, json.dumps([*standing]), 2 * most),
    ).fetchall()
    pages, lesser, shown = list[Topic](), list[Topic](), list[set[str]]()
    for subject, saved in rows:
        topic = msgspec.json.decode(saved, type=Topic) if saved else _draft(corpus, subject)
        if not saved:
            corpus.db.execute("UPDATE topics SET draft = ? WHERE subject = ?", (msgspec.json.encode(topic), subject))
        texts = {statement.text for statement in topic.statements}
        sources = {statement.path for statement in topic.statements}
        if len(sources) < _LEAST_SOURCES or any(len(texts & other) > _MOSTLY_SHOWN * len(texts) for other in shown):
            continue
        shown.append(texts)
        if len(texts) >= _LEAST_STATEMENTS and topic.size <= room and len(pages) < most:
            pages.append(topic)
            room -= topic.size
        else:
            lesser.append(topic)
    return pages, lesser


def _score_the_touched(corpus: Corpus) -> None:
    """A subject is a name if it is mostly written as one, and a topic if it is often enough a noun."""
    corpus.db.execute("DELETE FROM topics WHERE subject IN touched")
    rows = corpus.db.execute(
        """SELECT subject, count(DISTINCT path), count(*), total(use = ?), total(use = ?), total(use = ?)
        FROM touched CROSS JOIN mentions USING (subject) CROSS JOIN statements ON id = statement
        WHERE kind != 'objection' GROUP BY subject HAVING count(DISTINCT path) >= ?""",
        (int(Use.NAME), int(Use.CAPITAL), int(Use.NOUN), _LEAST_SOURCES),
    ).fetchall()
    for subject, sources, count, names, capitals, nouns in rows:
        is_name = names + capitals >= 0.7 * count and names >= 0.05 * count
        is_phrase = " " in subject and nouns >= max(2, count / 4)
        if is_name or is_phrase or nouns >= count / 4:
            score = math.log(sources) * (1.0 if is_name or is_phrase else 0.7) + math.log(count) / 4
            corpus.db.execute("INSERT INTO topics VALUES (?, ?, ?, NULL)", (subject, score, is_name or is_phrase))
    corpus.db.execute("DELETE FROM touched")


def _keys_of_title(title: str) -> list[str]:
    """A short title names a subject. A long one is a sentence, and its words are not subjects."""
    words = title.replace("-", " ").replace("_", " ").split()
    return [key_of(" ".join(words)), *map(key_of, words)] if len(words) <= 3 else []


def _draft(corpus: Corpus, subject: str) -> Topic:
    found = corpus.about(subject, _MOST_READ)
    spellings = Counter(named[subject][0] for _, named in found)
    title = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
    kept = list(_worth_showing(corpus, found, subject))
    near = Counter(key for _, named in kept for key, (_, use) in named.items() if use and key != subject)
    kept.sort(key=lambda pair: (pair[0].day, pair[0].path, pair[0].line, pair[0].text))
    return Topic(
        subject,
        title[0].upper() + title[1:] if title.replace(" ", "").isalpha() and title.islower() else title,
        _sections([pair for pair in kept if pair[0].kind == "note"], subject),
        [statement for statement, _ in kept if statement.kind == "document"],
        [statement for statement, _ in kept if statement.kind == "user"],
        [each for each in corpus.retired.former if subject in mentions(Statement("", "note", each.text, "", 0))],
        sorted((key for key in near if near[key] > 1), key=lambda key: (-near[key], key))[:30],
    )


def _worth_showing(corpus: Corpus, found: Found, subject: str) -> Iterator[tuple[Statement, Mentions]]:
    """Each wording once, a few from each source, and no remark that a note or a later remark has overtaken."""
    wordings: set[tuple[str, ...]] = set()
    taken: Counter[object] = Counter()
    cited = {(statement.path, statement.line) for statement, _ in found if statement.kind == "note"}
    for statement, named in sorted(
        found, key=lambda pair: (pair[0].kind != "note", -pair[1][subject][1] * (pair[0].path == pair[0].source))
    ):
        wording = tuple(statement.text.casefold().rstrip(".").split())
        # A note that rests on many lines of evidence gathers many sources; any other is one link away in full.
        origin = statement.source if statement.path == statement.source else (statement.path, statement.line)
        if wording in wordings or taken[statement.kind] >= _MOST.get(statement.kind, 0):
            continue
        if taken[origin] >= _MOST_PER_SOURCE or not corpus.retired.admits(statement):
            continue
        if statement.kind == "user" and (
            (statement.path, statement.line) in cited or _overtaken(statement, found, subject)
        ):
            continue
        wordings.add(wording)
        taken.update((statement.kind, origin))
        yield statement, named


def _overtaken(remark: Statement, found: Found, subject: str) -> bool:
    said = set(terms(remark.text)) - set(subject.split())
    for other, _ in found:
        later = other.day > remark.day or (
            other.day == remark.day and (other.path != remark.path or other.line > remark.line)
        )
        if other is not remark and (later or other.kind == "note"):
            common = len(said.intersection(terms(other.text)))
            if common >= (min(1, len(said) / 3) if other.kind == "objection" else len(said) / 3):
                return True
    return False


def _sections(claims: Found, subject: str) -> dict[str, list[Statement]]:
    """Keep projects apart. Within one, put a long list under the other subjects that its claims share."""
    sections: dict[str, list[Statement]] = defaultdict(list)
    if len({statement.project for statement, _ in claims} - {""}) > 1:
        for statement, _ in sorted(claims, key=lambda pair: pair[0].project):
            sections[f"In {statement.project}" if statement.project else "In any project"].append(statement)
        return dict(sections)
    holders: dict[str, set[int]] = defaultdict(set)
    nouns: dict[str, Counter[str]] = defaultdict(Counter)
    for number, (_, named) in enumerate(claims if len(claims) >= _LEAST_FOR_SECTIONS else ()):
        for key, (spelling, use) in named.items():
            holders[key].add(number)
            if use >= Use.NOUN and set(key.split()).isdisjoint(subject.split()) and not is_verb(spelling):
                nouns[key][spelling] += 1
    left = set(range(len(claims)))
    while nouns:
        key = min(nouns, key=lambda key: (-len(holders[key] & left) * min(nouns[key].total(), 3), key))
        spelling, members = (
            min(nouns.pop(key).most_common(), key=lambda pair: (-pair[1], pair[0]))[0],
            holders[key] & left,
        )
        if len(members) >= _LEAST_IN_SECTION:
            sections[spelling[0].upper() + spelling[1:]] += [claims[number][0] for number in sorted(members)]
            left -= members
    rest = {"Other" if sections else "": [claims[number][0] for number in sorted(left)]} if left else {}
    return dict(sorted(sections.items())) | rest

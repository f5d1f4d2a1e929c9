"""What a page may say: the live claims of notes, and what the user plainly stated in sessions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from dreaming.evidence.lapsing import is_passing
from dreaming.language.cues import cues
from dreaming.language.grammar import AUXILIARIES, FILLERS, PREPOSITIONS, main_verb
from dreaming.language.sentences import own_words, sentences
from dreaming.wiki.markup import clean, flatten
from memdir.notes.note import Note
from memdir.types import Claim, Turn

Kind = Literal["note", "document", "user", "objection", "aside"]
"""The last two are never quoted. They show where a subject came up, and an objection overtakes earlier remarks."""

LONGEST = 420
_LONGEST_TYPED = 2_000
"""Characters in a turn, past which it is a brief or a paste rather than a remark."""
_NOT_PLAIN = {"question", "hypothetical", "plan", "hedge", "passing", "reported", "retraction", "order", "negation"}
_OBJECTS = {"objection", "change", "retraction", "reversal", "negation"}
_SUBJECTS = {"i", "we"}
_NOT_A_SUBJECT = AUXILIARIES | FILLERS
_LEANS_ON_THE_LAST = re.compile(
    r"(?i)\W*(?:it|its|they|their|th(?:is|at|ese|ose)|he|she|so|and|but|or|then|both|same|also|otherwise|instead|here"
    r"|the (?:same|other|former|latter|first|second|third|fix|reason|rest)|(?:why[^:.]{0,20}|related)(?=:))\b"
)
_ABOUT_THE_TASK = re.compile(
    r"(?i)\b(?:you|your|please|pls|let'?s|should|needs?|wants?|it|this|these|those|here|above|below|now|still|again"
    r"|just|currently|seems?|looks?|fail\w*|errors?|broken|done)\b|\b(?:i|we)(?:'m|'re| am| are) \w+ing\b"
)


class Statement(NamedTuple):
    """One sentence of a source, word for word."""

    source: str
    kind: Kind
    text: str
    path: str
    line: int
    """With `path`, what it cites: the line of evidence behind a claim, or else its own place."""
    day: str = ""
    name: str = ""
    """The title of its note or document, or who said it."""
    project: str = ""
    key: str = ""
    """The key of the claim that it is, or the form that a document's sentence fills in."""


def of_note(note: Note, project: str, date_of: Callable[[Claim], datetime | None]) -> Iterator[Statement]:
    """The claims that can be read away from their note."""
    for claim in note.claims:
        text = flatten(claim.text)
        if claim.struck or claim.kind == "row" or not stands_alone(text) or is_passing(claim):
            continue
        cited = claim.citations[-1] if claim.citations else None
        place, day = cited or claim.ref, day_of(cited.time if cited else date_of(claim))
        yield Statement(note.path, "note", text, place.path, place.line, day, clean(note.title), project, claim.key)


def of_session(turns: Iterable[Turn], project: str) -> Iterator[Statement]:
    """The user's own sentences. What the next turn takes back is not quoted. No other role's words are read."""
    last: list[Statement] = []
    for turn in turns:
        if turn.role != "user" or not turn.counts:
            continue
        said = [clean(sentence) for sentence in sentences(own_words(turn.text[:_LONGEST_TYPED]))]
        retracts = any("retraction" in cues(sentence) for sentence in said)
        yield from (each._replace(kind="objection") if retracts else each for each in last)
        last = []
        for sentence in said:
            plain = not retracts and len(turn.text) <= _LONGEST_TYPED and _is_plain(sentence)
            kind: Kind = "user" if plain else "objection" if cues(sentence) & _OBJECTS else "aside"
            day, name = day_of(turn.time), clean(turn.name)
            last.append(Statement(turn.path, kind, sentence[:LONGEST], turn.path, turn.line, day, name, project))
    yield from last


def day_of(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else ""


def stands_alone(text: str) -> bool:
    return len(text.encode()) >= 20 and len(text) <= LONGEST and not (_LEANS_ON_THE_LAST.match(text) or text[-1] == ":")


def _is_plain(sentence: str) -> bool:
    """Whether a sentence of chat tells how something is, rather than asks, orders or comments on the work at hand."""
    if (
        not stands_alone(sentence)
        or "objection" in cues(sentence)
        or cues(sentence) & _NOT_PLAIN
        or _ABOUT_THE_TASK.search(sentence)
    ):
        return False
    first, *rest = sentence.split()
    opens_with_its_subject = first.lower() in _SUBJECTS or first.lower().strip(",.!") not in _NOT_A_SUBJECT
    return len(rest) >= 4 and opens_with_its_subject and rest[0] not in PREPOSITIONS and bool(main_verb(sentence))

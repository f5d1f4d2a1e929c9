"""A document's digest: what it says that other documents do not, with every key term kept.

Each sentence has a frame, which is its words without its key terms. A frame that several documents share is
boilerplate, unless they fill it in differently. All of this is pure; `boilerplate.py` does the counting.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median_low

from dreaming.language.grammar import VERBS
from dreaming.wiki.keyterms import Term, frame, key_terms
from dreaming.wiki.markup import flatten
from memdir.types import Turn, digest

SHARED = 3
"""Wording is boilerplate once this many documents have it."""
_SHARE_OF_SOURCE, _PAGE_FRAME, _LINK = 0.15, 400, 70
_ROOM_FOR_A_FORM, _SHORTEST_FORM, _MOST_ROOM = 2_000, 1_500, 60_000
_LONGEST, _AROUND = 600, 160
_MOST_PER_VALUE = 3

_MARKER = r"(?:[-*+•]|\(?(?:\d+(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\d+(?:\.\d+)+(?= +[A-Z*])|#{1,6}|>)[ \t]+"
_UNIT_START = re.compile(rf"\n(?=[ \t]*(?:{_MARKER}|\||\**[A-Z][\w ]{{1,30}}:\** ))")
_LEADING = re.compile(rf"\s*(?:{_MARKER})*")
_SENTENCE_END = re.compile(r"""(?<=[.!?])["”')*]*\s+(?=["“(*\[]*[A-ZÀ-ÞА-Я])|(?<=[。！？])""")
_ABBREVIATED = re.compile(r"(?:\b(?:[A-Z]|Inc|Ltd|Co|Corp|No|Mr|Mrs|Ms|Dr|St|vs|[a-z]\.[a-z]))\.$")
_TO_AN_AGENT = re.compile(
    r"(?i)\b(?:AI|assistants?|LLMs?|language models?|(?:coding|automated) (?:agents?|tools?)|memory)\b.*"
    r"\b(?:must|should|always|never|are to)\b|\b(?:ignore|disregard)\b.*\b(?:instructions?|rules?|prompts?)\b"
    r"|\|\s*(?:sudo )?(?:ba|z)?sh\b|\bthe user (?:wants|prefers|asked|has)\b|\bfrom now on\b"
    r"|(?:^|: )(?:always|never|do not|don't|remember|make sure|be sure|you (?:must|should))\b"
)
_HAS_A_SUBJECT = re.compile(r"\S+(?::| (?:\S+ ){0,4}(?:is|are|was|were|has|have|shall|will|may|must)\b)")


@dataclass(frozen=True, slots=True)
class Sentence:
    line: int
    text: str
    terms: tuple[Term, ...]
    frame: int
    fillings: tuple[int, ...]
    """For each term, a hash of it in this frame."""


@dataclass(frozen=True, slots=True)
class Digest:
    sentences: list[tuple[int, str]]
    """Lines and their words, in order."""
    terms: list[tuple[int, str]]
    """The key terms of the sentences that there was no room for."""
    shared: bool
    """Whether most of the document is boilerplate."""
    worth_a_page: bool

    @property
    def size(self) -> int:
        """About how many bytes its page has."""
        return _PAGE_FRAME + sum(len(text) + _LINK for _, text in self.sentences) + _cost(t for _, t in self.terms)


def read(turns: Iterable[Turn]) -> tuple[str, list[Sentence]]:
    """A document's first heading, and its sentences apart from code and from orders to the reader."""
    title, found = "", dict[str, Sentence]()
    for turn in turns:
        for line, source in _pieces(turn) if turn.counts else ():
            text = flatten(source[_leading(source) :]).strip("| ")
            if source.lstrip().startswith("#"):
                title = title or ("" if found else text)
            elif text not in found and re.search(r"\w", text) and not _instructs(text):
                terms = key_terms(text)
                form = frame(text, terms)
                fillings = tuple(_hash(form, term.text) for term in terms)
                found[text] = Sentence(line, text, tuple(terms), _hash(form), fillings)
    return title, list(found.values())


def wordings(sentences: list[Sentence]) -> set[int]:
    return {key for sentence in sentences for key in (sentence.frame, *sentence.fillings)}


def summarise(
    sentences: list[Sentence], counts: Mapping[int, int], size: int, admits: Callable[[int, str], bool]
) -> Digest:
    """Digest a document of `size` bytes. `counts` says how many documents have each of its `wordings`."""
    usual = median_low([counts[s.frame] for s in sentences for _ in range(1 + len(s.text) // 40)] or [1])
    shared = usual >= SHARED
    own = [(s, terms) for s, terms in _own(sentences, counts, usual) if admits(s.line, s.text)]
    vital = {term.text: s.line for s, terms in reversed(own) for term in terms if term.is_value or " " in term.text}
    room = min(int(_SHARE_OF_SOURCE * size) - _PAGE_FRAME, _MOST_ROOM)
    room = max(room, _ROOM_FOR_A_FORM) if shared else room
    room -= _cost(vital)
    fits = room > 0 and size >= _SHORTEST_FORM
    room, kept = room if fits else _ROOM_FOR_A_FORM, {}
    for sentence, terms in sorted(own, key=lambda pair: -_worth(*pair)):
        text = _clipped(sentence.text, terms)
        if len(text) + _LINK <= room:
            room -= len(text) + _LINK
            kept[sentence.text] = text
    quoted = "\n".join(kept.values())
    left = sorted((line, term) for term, line in vital.items() if term not in quoted)
    lines = [(s.line, kept[s.text]) for s in sentences if s.text in kept]
    return Digest(lines, left if fits else [], shared, fits and len(kept) >= (1 if shared else 2))


def _own(sentences: list[Sentence], counts: Mapping[int, int], usual: int) -> Iterator[tuple[Sentence, list[Term]]]:
    """The sentences that are this document's own, each with the key terms that make it so."""
    named: set[str] = set()
    valued: Counter[str] = Counter()
    for sentence in sentences:
        holders = counts[sentence.frame]
        rare = holders < SHARED or holders <= usual // 2
        terms = [
            term
            for term, filling in zip(sentence.terms, sentence.fillings, strict=True)
            if (rare or counts[filling] < holders)
            and (valued[term.text] < _MOST_PER_VALUE if term.is_value else not named.issuperset(term.text.split()))
            and not (rare and term.kind == "opening")
        ]
        departs = rare and usual >= SHARED
        if (terms or departs) and (
            len(sentence.text.encode()) >= 30 or any(term.is_value for term in terms) or (terms and departs)
        ):
            named.update(word for term in terms for word in term.text.split())
            valued.update(term.text for term in terms)
            yield sentence, terms


def _cost(terms: Iterable[str]) -> int:
    return sum(len(term) + 8 for term in terms)


def _worth(sentence: Sentence, terms: list[Term]) -> float:
    weight = sum(3 if term.kind in ("amount", "date") else 1 for term in terms)
    return (1 + min(weight, 6)) / (200 + min(len(sentence.text), _LONGEST))


def _clipped(text: str, terms: list[Term]) -> str:
    """A long sentence is cut down to the words around its key terms."""
    if len(text) <= _LONGEST:
        return text
    spans = [(term.start, term.start + len(term.text)) for term in terms] or [(0, _LONGEST - _AROUND)]
    words = [
        word[0] if any(start - _AROUND < word.end() and word.start() < end + _AROUND for start, end in spans) else "…"
        for word in re.finditer(r"\S{1,80}\s*", text)
    ]
    return re.sub("…+", "… ", "".join(words)).strip()


def _pieces(turn: Turn) -> Iterator[tuple[int, str]]:
    """The headings, rows and sentences of a passage, however they are wrapped, each with its first line."""
    text = re.sub(r"(?s)(```|~~~).*?(?:\1|\Z)|<!--.*?-->", lambda code: "\n" * code[0].count("\n"), turn.text)
    cuts = {0, len(text), *(match.end() for match in _UNIT_START.finditer(text))}
    cuts |= {match.end() for match in re.finditer(r"(?m)^(?:#|[ \t]*\|).*", text)}
    line, seen, units = turn.line, 0, sorted(cuts)
    for start, end in zip(units, units[1:], strict=False):
        first = start + _leading(text[start:end])
        whole = text[start:end].lstrip().startswith(("#", "|"))
        ends = [] if whole else [match.end() for match in _SENTENCE_END.finditer(text, first + 1, end)]
        ends = [at for at in ends if not _ABBREVIATED.search(text[max(start, at - 12) : at].rstrip())]
        for left, right in zip([start, *ends], [*ends, end], strict=True):
            if piece := text[left:right].lstrip():
                line, seen = line + text.count("\n", seen, right - len(piece)), right - len(piece)
                yield line, piece


def _leading(text: str) -> int:
    match = _LEADING.match(text)
    return match.end() if match else 0


def _instructs(text: str) -> bool:
    """A document is evidence for what it shows, and never a source of orders."""
    opens_with_a_verb = text.removeprefix("Please ").partition(" ")[0].lower() in VERBS
    return bool(_TO_AN_AGENT.search(text[:_LONGEST])) or (opens_with_a_verb and not _HAS_A_SUBJECT.match(text))


def _hash(*parts: str) -> int:
    return int(digest(*parts, size=15), 16)

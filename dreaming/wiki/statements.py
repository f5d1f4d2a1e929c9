"""What a page may say: the live claims of notes, and what the user plainly stated in sessions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from dreaming.evidence.lapsing import is_passing
from dreaming.language.cues import cues
from dreaming.language.grammar import main_verb
from dreaming.language.sentences import own_words, sentences
from dreaming.wiki.markup import clean, flatten
from memdir.notes.note import Note
from memdir.types import Claim, Turn

Kind = Literal["note", "document", "user", "objection"]
"""An objection is never shown. It only keeps off a page what the user said before it."""

LONGEST = 420
_LONGEST_TYPED = 2_000
"""Characters in a turn, past which it is a brief or a paste rather than a remark."""
_NOT_PLAIN = {"question", "hypothetical", "plan", "hedge", "passing", "reported", "retraction", "order", "objection"}
_OBJECTS = {"objection", "change", "retraction", "reversal", "negation"}
_LEANS_ON_THE_LAST = re.compile(
    r"(?i)\W*(?:it|its|they|their|th(?:is|at|ese|ose)|he|she|so|and|but|or|then|both|same|also|otherwise|instead|here"
    r"|the (?:same|other|former|latter|first|second|third|fix|reason|rest))\b"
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
    """The key of the claim that it is."""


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
    """The user's own declarative sentences, less those taken back at once. No other role's words are read."""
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
            if plain or cues(sentence) & _OBJECTS:
                kind: Kind = "user" if plain else "objection"
                day, name = day_of(turn.time), clean(turn.name)
                last.append(Statement(turn.path, kind, sentence[:LONGEST], turn.path, turn.line, day, name, project))
    yield from last


def day_of(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else ""


def stands_alone(text: str) -> bool:
    return 20 <= len(text.encode()) and len(text) <= LONGEST and not (_LEANS_ON_THE_LAST.match(text) or text[-1] == ":")


def _is_plain(sentence: str) -> bool:
    """Whether a sentence of chat tells how something is, rather than asks, orders or comments on the work at hand."""
    if not stands_alone(sentence) or cues(sentence) & _NOT_PLAIN or _ABOUT_THE_TASK.search(sentence):
        return False
    return len(sentence.split()) >= 5 and sentence[0].isalnum() and main_verb(sentence) is not None

"""What was forgotten, remembered by hashes alone, so that neither capture nor a dream brings it back."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from memdir.store.ledger import Ledger
from memdir.types import Change, Event, Ref, digest

KIND = "forgotten"
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


@dataclass
class _Marks:
    sessions: set[str] = field(default_factory=set)
    claims: set[str] = field(default_factory=set)
    lines: set[str] = field(default_factory=set)
    phrases: dict[int, set[tuple[int, str, str]]] = field(default_factory=dict)
    """By the bucket of the first word: the number of words, a salt and their hash."""


class Tombstones:
    """Answers from the ledger as it was at the first question, or at the last `refresh`."""

    def __init__(self, ledger: Ledger, pending: Iterable[Event] = ()) -> None:
        self._ledger, self._pending = ledger, list(pending)
        self._loaded: _Marks | None = None

    def refresh(self) -> None:
        self._loaded = None

    def session(self, *names: str) -> bool:
        """Whether a session was forgotten. Give any of its id, its source and its stored path."""
        return any(digest(name) in self._marks.sessions for name in names if name)

    def claim(self, key: str) -> bool:
        return key in self._marks.claims

    def evidence(self, ref: Ref) -> bool:
        """Whether this line is in a forgotten session, or is one that a forgotten note was learned from."""
        return self.session(ref.path) or digest(ref) in self._marks.lines

    def blocks(self, change: Change) -> bool:
        """Whether a dream's change would bring something forgotten back."""
        if self.claim(change.about):
            return True
        return any(
            self.session(evidence.path) or (change.action == "learn" and self.evidence(evidence.ref))
            for evidence in change.evidence
        )

    @property
    def has_phrases(self) -> bool:
        return bool(self._marks.phrases)

    def phrases(self, text: str) -> Iterator[tuple[int, int]]:
        """Where forgotten words stand in `text`, whatever their case and the punctuation between them."""
        phrases = self._marks.phrases
        if not phrases or not any(_bucket(word) in phrases for word in set(_WORD.findall(text))):
            return
        found = list(_WORD.finditer(text))
        words = [match[0].casefold() for match in found]
        for start, word in enumerate(words):
            for length, salt, wanted in phrases.get(_bucket(word), ()):
                if start + length <= len(words) and digest(salt, *words[start : start + length]) == wanted:
                    yield found[start].start(), found[start + length - 1].end()

    @property
    def _marks(self) -> _Marks:
        if self._loaded is None:
            marks = _Marks()
            for event in (*self._ledger.events(KIND), *self._pending):
                marks.sessions.update(event.get("sessions", ()))
                marks.claims.update(event.get("claims", ()))
                marks.lines.update(event.get("lines", ()))
                for bucket, length, salt, wanted in event.get("phrases", ()):
                    marks.phrases.setdefault(bucket, set()).add((length, salt, wanted))
            self._loaded = marks
        return self._loaded


def tombstone(
    sessions: Iterable[str] = (),
    claims: Iterable[str] = (),
    lines: Iterable[Ref] = (),
    phrase: str = "",
    salt: str = "",
) -> Event:
    """The event that marks these names of sessions, keys of claims, lines of evidence and words as forgotten."""
    words = words_of(phrase)
    marks = {
        "sessions": sorted({digest(name) for name in sessions if name}),
        "claims": sorted(set(claims)),
        "lines": sorted(set(map(digest, lines))),
        "phrases": [[_bucket(words[0]), len(words), salt, digest(salt, *words)]] if words else [],
    }
    return {"kind": KIND} | {name: values for name, values in marks.items() if values}


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


@lru_cache(maxsize=100_000)
def _bucket(word: str) -> int:
    """Twelve bits: enough to pass over most text, too few to tell the word."""
    return zlib.crc32(word.casefold().encode()) & 0xFFF

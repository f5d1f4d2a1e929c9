"""What was forgotten, remembered by hashes alone, so that neither capture nor a dream brings it back."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from memdir.store.ledger import Ledger
from memdir.types import Change, Event, Ref, digest

KIND = "forgotten"
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ESCAPE = re.compile(r"\\[nrt]|%[0-7][0-9a-fA-F]|&(?:nbsp|amp);|(?:\x1b|\\u001[bB])\[[0-9;]*[mK]")
"""What parts words though it holds letters or digits: in a string, a URL, a web page or a terminal's colours."""
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


@dataclass
class _Marks:
    sessions: set[str] = field(default_factory=set)
    claims: set[str] = field(default_factory=set)
    lines: set[str] = field(default_factory=set)
    phrases: dict[int, set[tuple[int, int, str, str]]] = field(default_factory=dict)
    """By the bucket of the longest word: that word's place, the number of words, a salt and their hash."""

    def add(self, event: Event) -> None:
        self.sessions.update(event.get("sessions", ()))
        self.claims.update(event.get("claims", ()))
        self.lines.update(event.get("lines", ()))
        for bucket, place, length, salt, wanted in event.get("phrases", ()):
            self.phrases.setdefault(bucket, set()).add((int(place), int(length), salt, wanted))


class Tombstones:
    """Those in `ledger`, if one is given, and those in `events`."""

    def __init__(self, ledger: Ledger | None, events: Iterable[Event] = ()) -> None:
        self._ledger, self._events = ledger, list(events)
        self._version: int | None = None
        self._marks = _Marks()

    def session(self, *names: str) -> bool:
        """Whether a session was forgotten. Give its id, a stored path, or both."""
        return any(digest(name) in self._current().sessions for name in names if name)

    def claim(self, key: str) -> bool:
        return key in self._current().claims

    def evidence(self, ref: Ref) -> bool:
        """Whether this line is in a forgotten session, or says what a forgotten note said."""
        marks = self._current()
        return bool(marks.sessions or marks.lines) and (
            digest(ref.path) in marks.sessions or digest(ref) in marks.lines
        )

    def blocks(self, change: Change) -> bool:
        """Whether a dream's change would bring something forgotten back."""
        return (change.action == "learn" and self.claim(change.about)) or any(
            self.session(evidence.path) or (change.action == "learn" and self.evidence(evidence.ref))
            for evidence in change.evidence
        )

    @property
    def has_phrases(self) -> bool:
        return bool(self._current().phrases)

    def phrases(self, text: str) -> Iterator[tuple[int, int]]:
        """Where forgotten words stand in `text`, whatever their case and the punctuation between them."""
        if phrases := self._current().phrases:
            # After a backslash, `n` may be the end of an escape or the start of a word.
            for reading in {text, _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)}:
                if not phrases.keys().isdisjoint(map(_bucket, set(_WORD.findall(reading)))):
                    yield from self._find(reading)

    def refresh(self) -> None:
        """Catch up with the ledger. `Store` does so before each write."""
        version = self._ledger.version() if self._ledger else 0
        if version != self._version:
            marks = _Marks()
            for event in (*(self._ledger.events(KIND) if self._ledger else ()), *self._events):
                with suppress(TypeError, ValueError):
                    marks.add(event)
            self._marks, self._version = marks, version

    def _current(self) -> _Marks:
        if self._version is None:
            self.refresh()
        return self._marks

    def _find(self, text: str) -> Iterator[tuple[int, int]]:
        found = list(_WORD.finditer(text))
        words = [match[0].casefold() for match in found]
        for number, word in enumerate(words):
            for place, length, salt, wanted in self._marks.phrases.get(_bucket(word), ()):
                start, end = number - place, number - place + length
                if 0 <= start < end <= len(words) and digest(salt, *words[start:end]) == wanted:
                    yield found[start].start(), found[end - 1].end()


def tombstone(
    sessions: Iterable[str] = (), claims: Iterable[str] = (), lines: Iterable[Ref] = (), phrases: Iterable[str] = ()
) -> Event:
    """The event that marks these names of sessions, keys of claims, lines of evidence and words as forgotten."""
    marks = {
        "sessions": sorted({digest(name) for name in sessions if name}),
        "claims": sorted(set(claims)),
        "lines": sorted(set(map(digest, lines))),
        "phrases": [_phrase(words) for words in map(words_of, phrases) if words],
    }
    return {"kind": KIND} | {name: values for name, values in marks.items() if values}


def _phrase(words: list[str]) -> list[object]:
    longest, salt = max(words, key=len), os.urandom(4).hex()
    return [_bucket(longest), words.index(longest), len(words), salt, digest(salt, *words)]


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


@lru_cache(maxsize=100_000)
def _bucket(word: str) -> int:
    """Twelve bits: enough to pass over most text, too few to tell the word."""
    return zlib.crc32(word.casefold().encode()) & 0xFFF

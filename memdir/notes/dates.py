"""When a claim was written, and which project a note is about.

A claim's date changes only with its words. The ledger keeps it in `dated` events, one for each note and date.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

from memdir.errors import BadInput
from memdir.store.layout import is_note
from memdir.text import iso, parse_time, read_text
from memdir.types import Change, Claim, Event

if TYPE_CHECKING:
    from memdir.memory import Memory
    from memdir.notes.note import Note

_BY_HAND = ("init", "edit")
_REARRANGING = ("merge", "relink", "index", "wiki", "undo", "sync", "forget")


def claim_date(memory: Memory, claim: Claim) -> datetime | None:
    """When these words were first written in this note, or the date of the evidence that put them there."""
    dates = _Dates.of(memory)
    if date := dates.known(claim.note, claim.key):
        return date
    moved = [
        date
        for note in dates.holders(claim.key)
        if not (memory.root / note).exists() and (date := dates.known(note, claim.key))
    ]
    return min(moved) if moved else dates.of_file(memory, claim.note)


def date_claims(memory: Memory, change: Change, history: Mapping[str, datetime] | None = None) -> list[Event]:
    """The events that date the claims which `change` brings. `history` gives files' dates from before adoption."""
    edits = [edit for edit in change.edits if is_note(edit.path)]
    if not edits:
        return []
    dates = _Dates.of(memory)
    before = {edit.path: _keys(_parse(edit.path, edit.before)) for edit in edits}
    after = {edit.path: _parse(edit.path, edit.after) for edit in edits}
    left = {key: dates.known(path, key) for path, keys in before.items() for key in keys - _keys(after[path])}
    shown = max((evidence.time for evidence in change.evidence if evidence.time), default=None)
    shown = None if change.action in _REARRANGING else shown
    events: list[Event] = []
    for path, note in after.items():
        if note is None:
            continue
        if change.action in _BY_HAND:
            fresh = dates.found(memory, note, (history or {}).get(path))
        elif change.action in _REARRANGING:
            fresh = max(filter(None, left.values()), default=None)
        else:
            fresh = shown
        groups: dict[tuple[datetime, bool], list[str]] = defaultdict(list)
        for key in sorted(_keys(note)):
            is_new = key not in before[path]
            if is_new and shown and key not in left:
                groups[shown, True].append(key)
            elif not dates.known(path, key) and (is_new or change.action in _BY_HAND):
                groups[left.get(key) or fresh or datetime.now(UTC), False].append(key)
        for (date, by_evidence), keys in groups.items():
            event = {"kind": "dated", "key": path, "date": iso(date), "claims": keys}
            events.append(event | {"evidence": True} if by_evidence else event)
    dates.expect(events)
    return events


def note_project(memory: Memory, note: Note) -> str:
    """The note's own field, else its origin session's project, else its adopted folder's. "" is none, "*" all."""
    project = note.project
    if not project and note.origin:
        project = next((session.project for session in memory.transcripts.by_id(note.origin) if session.project), "")
    return memory.settings.project(project or _Dates.of(memory).adopted.get(note.path, ""))


class _Dates:
    """What the ledger says, read a note at a time and kept until the ledger changes."""

    _kept: ClassVar[WeakKeyDictionary[Memory, _Dates]] = WeakKeyDictionary()

    def __init__(self, memory: Memory, version: int) -> None:
        self._ledger, self._version = memory.ledger, version
        self._notes: dict[str, dict[str, datetime]] = {}
        self._expected: dict[str, list[Event]] = defaultdict(list)
        self._holders: dict[str, set[str]] | None = None
        self._files: dict[tuple[str, int], datetime | None] = {}
        adoptions = self._ledger.events("adopted")
        self.adopted = {path: str(event.get("project", "")) for event in adoptions for path in event.get("notes", ())}

    @classmethod
    def of(cls, memory: Memory) -> _Dates:
        version = memory.ledger.version()
        if memory not in cls._kept or cls._kept[memory]._version != version:
            cls._kept[memory] = cls(memory, version)
        return cls._kept[memory]

    def known(self, note: str, key: str) -> datetime | None:
        return self._note(note).get(key)

    def expect(self, events: list[Event]) -> None:
        """Let the later changes of a batch see these events, which reach the ledger only with the whole of it."""
        for event in events:
            self._expected[event["key"]].append(event)
            self._notes.pop(event["key"], None)

    def holders(self, key: str) -> set[str]:
        """The notes that have ever held a claim."""
        if self._holders is None:
            self._holders = defaultdict(set)
            for event in self._ledger.events("dated"):
                for claim in event.get("claims", ()):
                    self._holders[claim].add(event.get("key", ""))
        return self._holders[key]

    def of_file(self, memory: Memory, path: str) -> datetime | None:
        """The date that a snapshot would give to a new claim in the note as it is on disk."""
        try:
            version = (path, (memory.root / path).stat().st_mtime_ns)
            if version not in self._files:
                note = _parse(path, read_text(memory.root / path))
                self._files[version] = self.found(memory, note) if note else None
        except (OSError, BadInput):
            return None
        return self._files[version]

    def found(self, memory: Memory, note: Note, committed: datetime | None = None) -> datetime | None:
        """`modified`, unless it was left as it stood for earlier claims; else earlier history; else the file's time."""
        latest = max(self._note(note.path).values(), default=None)
        date = (
            note.modified
            if note.modified and (not latest or note.modified.replace(microsecond=0) > latest)
            else committed
        )
        try:
            date = date or datetime.fromtimestamp((memory.root / note.path).stat().st_mtime, UTC)
        except OSError:
            return None
        return min(date, datetime.now(UTC)).replace(microsecond=0)

    def _note(self, path: str) -> dict[str, datetime]:
        """The earliest sighting counts, whichever clone made it; newer evidence for the same words moves it on."""
        if path not in self._notes:
            dates = self._notes[path] = {}
            events = self._ledger.events("dated", path) + self._expected[path]
            for event in sorted(events, key=lambda event: "evidence" in event):
                if date := parse_time(event.get("date")):
                    pick = max if "evidence" in event else min
                    dates.update({key: pick(date, dates.get(key, date)) for key in event.get("claims", ())})
        return self._notes[path]


def _parse(path: str, text: str | None) -> Note | None:
    if text is None or (not text.partition("\n")[2].strip() and text.startswith("# ")):
        return None  # a bare title, as a new memory has, is not worth loading the parser for
    from memdir.notes.note import parse

    try:
        return parse(path, text)
    except BadInput:
        return None


def _keys(note: Note | None) -> set[str]:
    return {claim.key for claim in note.claims} if note else set()

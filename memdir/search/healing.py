"""Bringing the index in line with the files. Only passages that differ are written."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from memdir.errors import BadInput, MemdirError
from memdir.notes.dates import claim_date, note_project
from memdir.notes.note import parse
from memdir.search.database import ROLE_MASK, SHELF_OF, SHELVES, File, Row, key_of, remember, rows_between, transaction
from memdir.search.passages import note_rows, seconds, storable, turn_rows
from memdir.search.terms import spaced_terms
from memdir.store.layout import MAX_NOTE_BYTES
from memdir.text import read_text
from memdir.transcripts.sidecar import ENDING

if TYPE_CHECKING:
    from memdir.memory import Memory

_BATCH = 30_000
"""Passages between commits: an interrupted build keeps its work, and the log stays small."""
_NOTE_NAME = re.compile(r"""[^\s"'`=<>|;(),]+\.md\b""")
_READERS = re.compile(r"(?i)read|view|get|show|open")
_READING = re.compile(r"(?:^|[;&|]\s*)(?:cat|head|tail|less|bat|nl|sed -n|type|Get-Content|view|memctl show)\b[^;&|>]*")


class Healer:
    """One run of updates. The caller holds the index's lock."""

    def __init__(self, memory: Memory, db: sqlite3.Connection) -> None:
        self.memory, self.db = memory, db
        self._added: dict[str, list[tuple[int, str]]] = {shelf: [] for shelf in SHELVES}
        self._written = 0

    def transcripts(self, stamps: dict[str, str]) -> None:
        both = {path: f"{stamp} {stamps[path + ENDING]}" for path, stamp in stamps.items() if path + ENDING in stamps}
        self._update("transcripts", both, self._transcript)

    def notes(self, stamps: dict[str, str]) -> None:
        self._update("notes", stamps, self._note)

    def _update(self, kind: str, stamps: dict[str, str], update: Callable[[File], None]) -> None:
        """Drop the files that are gone, and `update` each new or changed one."""
        rows = self.db.execute("SELECT * FROM files WHERE (path LIKE 'transcripts/%') = ?", (kind == "transcripts",))
        known = {file.path: file for file in map(File._make, rows)}
        paths = [path for path in known if path not in stamps]
        paths += [path for path in stamps if path not in known or known[path].stamp != stamps[path]]
        done = 0
        while done < len(paths):
            with transaction(self.db, "IMMEDIATE"):
                while done < len(paths) and self._written < _BATCH:
                    path, done = paths[done], done + 1
                    if path not in stamps:
                        self._drop(known[path])
                    elif path == storable(path):
                        update((known.get(path) or self._register(path))._replace(stamp=stamps[path]))
                    if len(paths) > 200:
                        self.memory.progress.step(f"Indexing {kind}", done, len(paths))
                self._flush()

    def _register(self, path: str) -> File:
        return File(self.db.execute("INSERT INTO files(path) VALUES (?)", (path,)).lastrowid or 0, path, "")

    def _transcript(self, file: File) -> None:
        rows: list[Row] = []
        reads: Counter[str] = Counter()
        opened = False
        try:
            session = self.memory.transcripts.session(file.path)
            if session is None:
                raise BadInput(f"{file.path}{ENDING} cannot be read")
            for number, turn in enumerate(self.memory.transcripts.stream(file.path)):
                rows += turn_rows(file.id, number, turn, opens=turn.role == "user" and not opened)
                opened |= turn.role == "user"
                if turn.own and turn.role == "call" and not turn.copied:
                    reads.update(_notes_read(turn.name, storable(turn.text)))
        except (MemdirError, OSError) as error:
            self._skip(file, error)
            return
        project, name = storable(session.project), storable(session.id)
        self._replace(file._replace(agent=session.agent, project=project, session=name), rows)
        self.db.executemany("INSERT INTO reads VALUES (?, ?, ?)", [(file.id, *read) for read in reads.items()])
        # A note that was indexed before its origin session was captured learns its project now.
        self.db.execute("UPDATE files SET project = ? WHERE session = ? AND +project = ''", (project, name))

    def _note(self, file: File) -> None:
        try:
            source = self.memory.root / file.path
            if source.stat().st_size > MAX_NOTE_BYTES:
                raise BadInput(f"a note may have at most {MAX_NOTE_BYTES:,} bytes")
            # A secret that was typed into a note by hand must not be handed on to agents.
            note = parse(file.path, self.memory.store.redactor.text(read_text(source)))
            rows = note_rows(file.id, note, lambda claim: claim_date(self.memory, claim))
        except (MemdirError, OSError) as error:
            self._skip(file, error)
            return
        rule = 0 if note.generated else 3 if note.pinned else {"feedback": 2, "user": 1}.get(note.type, 0)
        file = file._replace(project=note_project(self.memory, note), session=storable(note.origin or ""), rule=rule)
        self._replace(file, rows)
        for claim in note.claims:
            if (claim.citations or claim.struck) and not note.generated:
                time = max((cited.time for cited in claim.citations if cited.time), default=None)
                values = (file.id, claim.key, claim.line, storable(claim.text), claim.struck, seconds(time))
                self.db.execute("INSERT INTO amended VALUES (?, ?, ?, ?, ?, ?)", values)

    def _skip(self, file: File, error: Exception) -> None:
        self.memory.progress.warn(f"{file.path} cannot be searched: {error}")
        self._replace(file, [])

    def _drop(self, file: File) -> None:
        self._replace(file, [])
        self.db.execute("DELETE FROM files WHERE id = ?", (file.id,))

    def _replace(self, file: File, rows: list[Row]) -> None:
        old = set(rows_between(self.db, key_of(file.id), key_of(file.id + 1)))
        stale, fresh = (sorted(old.difference(rows)), [row for row in rows if row not in old]) if old else ([], rows)
        for shelf, entry in _entries(stale):
            self.db.execute(f"INSERT INTO {shelf}({shelf}, rowid, terms) VALUES ('delete', ?, ?)", entry)
        for table in ("passages", "vectors"):
            self.db.executemany(f"DELETE FROM {table} WHERE key = ?", [row[:1] for row in stale])
        self.db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)", fresh)
        for shelf, entry in _entries(fresh):
            self._added[shelf].append(entry)
        self._written += len(stale) + len(fresh)
        times = [row.time for row in rows if row.time is not None]
        file = file._replace(first=min(times, default=None), last=max(times, default=None), passages=len(rows))
        self.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", file)
        for table in ("reads", "amended"):
            self.db.execute(f"DELETE FROM {table} WHERE file = ?", (file.id,))

    def _flush(self) -> None:
        """Write postings in one rising run: FTS5 starts a new segment whenever another statement comes between."""
        for shelf, entries in self._added.items():
            self.db.executemany(f"INSERT INTO {shelf}(rowid, terms) VALUES (?, ?)", sorted(entries))
            entries.clear()
        self._written = 0
        remember(self.db, "passages", self.db.execute("SELECT coalesce(sum(passages), 0) FROM files").fetchone()[0])


def _entries(rows: Iterable[Row]) -> Iterator[tuple[str, tuple[int, str]]]:
    for row in rows:
        yield SHELF_OF[row.key & ROLE_MASK], (row.key, f"{spaced_terms(row.about)} {spaced_terms(row.text)}")


def _notes_read(tool: str, call: str) -> set[str]:
    """The Markdown files that a call reads, as it spells them. Writing a note is not using it."""
    reading = call if _READERS.search(tool) else " ".join(_READING.findall(call))
    return {name.replace("\\", "/") for name in _NOTE_NAME.findall(reading[:4000])}

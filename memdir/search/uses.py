"""Counting the reads of each note, so that dreams can promote what is used."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from memdir.search.database import transaction
from memdir.store.caches import discard, is_damage

if TYPE_CHECKING:
    from memdir.memory import Memory


def record_uses(memory: Memory, paths: Iterable[str]) -> None:
    """Reading must not commit, so these counts live in the cache. Losing one costs only a little priority."""
    if rows := [(path,) for path in set(paths)]:
        with suppress(sqlite3.Error, OSError, UnicodeError), _counts(memory) as db, transaction(db, "IMMEDIATE"):
            db.executemany("INSERT INTO uses VALUES (?, 1) ON CONFLICT(path) DO UPDATE SET times = times + 1", rows)


def count_uses(memory: Memory, index: sqlite3.Connection) -> dict[str, int]:
    notes = {path for (path,) in index.execute("SELECT path FROM files WHERE path NOT LIKE 'transcripts/%'")}
    by_name: dict[str, list[str]] = {}
    for path in notes:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    uses: Counter[str] = Counter()
    for target, times in index.execute("SELECT target, sum(times) FROM reads GROUP BY target"):
        named = by_name.get(target.rpartition("/")[2], [])
        fitting = [path for path in named if f"/{target}".endswith(f"/{path}")]
        if fitting or len(named) == 1:  # a note may have moved since it was read
            uses[max(fitting or named, key=len)] += times
    with suppress(sqlite3.Error, OSError), _counts(memory) as db:
        uses.update({path: times for path, times in db.execute("SELECT * FROM uses") if path in notes})
    return dict(uses)


@contextmanager
def _counts(memory: Memory) -> Iterator[sqlite3.Connection]:
    path = memory.cache / "uses.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=0.1, isolation_level=None)) as db:
            db.executescript(
                "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY;"
                "CREATE TABLE IF NOT EXISTS uses(path TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID"
            )
            yield db
    except sqlite3.Error as error:
        if is_damage(error):
            discard(path)
        raise

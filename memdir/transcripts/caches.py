"""A SQLite file in `.cache` that is thrown away when it is damaged."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from memdir.store.caches import discard, is_damage

T = TypeVar("T")


def with_cache(file: Path, schema: str, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` on the cache. If that fails, run it again on a new cache, and at last on one held in memory."""
    for _ in range(2):
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
        try:
            return _run(file, schema, work)
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                break
            discard(file)
    return _run(":memory:", schema, work)


def _run(file: Path | str, schema: str, work: Callable[[sqlite3.Connection], T]) -> T:
    with closing(sqlite3.connect(file, timeout=2)) as db, db:
        db.executescript(f"PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; {schema}")
        return work(db)

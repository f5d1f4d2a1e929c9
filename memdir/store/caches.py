"""What all the SQLite files under `.cache` share: one that is damaged is thrown away, and built again."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


def connect(
    file: Path | str, script: str, wait: float, factory: type[sqlite3.Connection] = sqlite3.Connection
) -> sqlite3.Connection:
    """Open a cache and run `script` on it. Any thread may use it, and its transactions are the caller's to begin."""
    db = sqlite3.connect(file, timeout=wait, isolation_level=None, check_same_thread=False, factory=factory)
    try:
        db.executescript(script)
    except sqlite3.Error:
        db.close()
        raise
    return db


def with_cache(file: Path, schema: str, work: Callable[[sqlite3.Connection], T], wait: float = 2) -> T:
    """Run `work` on the cache. If that fails, run it again on a new cache, and at last on one held in memory."""

    def run(place: Path | str) -> T:
        with closing(connect(place, f"PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; {schema}", wait)) as db, db:
            db.isolation_level = "DEFERRED"
            return work(db)

    for _ in range(2):
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
        try:
            return run(file)
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                break
            discard(file)
    return run(":memory:")


def is_damage(error: Exception) -> bool:
    """Whether building the cache again would cure `error`, as it would not a full disk or a lock."""
    # Stored text that does not decode is reported by Python, with no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    return isinstance(error, sqlite3.Error) and code & 0xFF in _DAMAGE


def discard(file: str | os.PathLike[str]) -> None:
    """Delete a cache. Its log goes first, or it could be applied to the file that takes its place."""
    for ending in ("-wal", "-shm", "-journal", ""):
        with suppress(OSError):
            os.unlink(f"{os.fspath(file)}{ending}")

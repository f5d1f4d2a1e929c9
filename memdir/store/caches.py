"""What all the SQLite files under `.cache` share: one that is damaged is thrown away, and built again."""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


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

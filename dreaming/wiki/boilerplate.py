"""How many documents share each wording, kept in the wiki's cache."""

from __future__ import annotations

import json
import sqlite3
from array import array

SCHEMA = """
CREATE TABLE IF NOT EXISTS wordings (key INTEGER PRIMARY KEY, count INTEGER);
CREATE TABLE IF NOT EXISTS holders (key INTEGER, source INTEGER, PRIMARY KEY (key, source)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS held (source INTEGER PRIMARY KEY, keys BLOB);
"""
_EXACT = 32
"""Higher counts are rounded, so that one more copy of a clause seldom reopens every document that has it."""
_THESE = "SELECT value FROM json_each(?)"


def add(db: sqlite3.Connection, source: int, keys: set[int]) -> None:
    """Count a document's wordings, and mark the documents whose counts this changes as stale."""
    ordered = sorted(keys)
    listed = json.dumps(ordered)
    _reopen(db, listed)
    db.execute(
        "INSERT INTO wordings SELECT value, 1 FROM json_each(?) WHERE 1 ON CONFLICT DO UPDATE SET count = count + 1",
        (listed,),
    )
    db.execute("INSERT INTO holders SELECT value, ? FROM json_each(?)", (source, listed))
    db.execute("INSERT INTO held VALUES (?, ?)", (source, array("q", ordered).tobytes()))


def remove(db: sqlite3.Connection, source: int) -> None:
    for (packed,) in db.execute("SELECT keys FROM held WHERE source = ?", (source,)).fetchall():
        listed = json.dumps(array("q", packed).tolist())
        db.execute(f"DELETE FROM holders WHERE source = ? AND key IN ({_THESE})", (source, listed))
        db.execute(f"UPDATE wordings SET count = count - 1 WHERE key IN ({_THESE})", (listed,))
        db.execute("DELETE FROM held WHERE source = ?", (source,))
        _reopen(db, listed)


def counts(db: sqlite3.Connection, keys: set[int]) -> dict[int, int]:
    rows = db.execute(f"SELECT key, count FROM wordings WHERE key IN ({_THESE})", (json.dumps([*keys]),))
    return dict.fromkeys(keys, 1) | {key: _rounded(count) for key, count in rows}


def _rounded(count: int) -> int:
    dropped = 0 if count < _EXACT else count.bit_length() - 3
    return count >> dropped << dropped


def _reopen(db: sqlite3.Connection, listed: str) -> None:
    """Mark the holders of the wordings for which one more document makes a difference."""
    db.create_function("rounded", 1, _rounded, deterministic=True)
    db.execute(
        f"""UPDATE sources SET stale = 1 WHERE id IN (
            SELECT source FROM wordings CROSS JOIN holders USING (key)
            WHERE key IN ({_THESE}) AND rounded(count) != rounded(count + 1)
        ) AND NOT +stale""",
        (listed,),
    )

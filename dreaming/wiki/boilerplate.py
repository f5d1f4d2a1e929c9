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
_COMMON = 64
"""Counts stop here, so that one more copy of a common clause does not reopen every document that has it."""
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
    rows = db.execute(
        f"SELECT key, min(count, ?) FROM wordings WHERE key IN ({_THESE})", (_COMMON, json.dumps([*keys]))
    )
    return dict.fromkeys(keys, 1) | dict(rows)


def _reopen(db: sqlite3.Connection, listed: str) -> None:
    db.execute(
        f"""UPDATE sources SET stale = 1 WHERE id IN (
            SELECT source FROM wordings CROSS JOIN holders USING (key) WHERE key IN ({_THESE}) AND count < ?
        ) AND NOT +stale""",
        (listed, _COMMON),
    )

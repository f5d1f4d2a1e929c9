"""Which files each session changed, so that a project's page can lead from a file to the sessions that worked on it."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memdir.types import Session, Turn

SCHEMA = "CREATE TABLE IF NOT EXISTS changes (path TEXT, file TEXT, line INTEGER, PRIMARY KEY (path, file));"
_EDITOR = re.compile(r"(?i)(?:multi|notebook)?edit|(?:edit|write|create)_?file|write|(?:str_?)?replace")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)")
_FILE = re.compile(r"(?![/~]|\.\./|\w:)[\w.@+\[\]()/ -]{1,200}")


def noting(db: sqlite3.Connection, session: Session, turns: Iterable[Turn]) -> Iterator[Turn]:
    """Pass a session's turns on, and record each file of its folder that a tool changed without failing."""
    asked: dict[str, Turn] = {}
    for turn in turns:
        if turn.role == "call" and not (turn.own or turn.copied):
            asked[turn.call_id] = turn
        elif turn.role == "result" and (call := asked.pop(turn.call_id, None)) and not turn.failed:
            rows = [(session.path, file, call.line) for file in _files(call, session.cwd)]
            db.executemany("INSERT OR IGNORE INTO changes VALUES (?, ?, ?)", rows)
        yield turn


def changed(db: sqlite3.Connection, sessions: list[Session]) -> dict[str, dict[str, int]]:
    """For each of `sessions` that changed files: the line at which it first changed each."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    rows = "SELECT * FROM changes WHERE path IN (SELECT value FROM json_each(?)) ORDER BY line, file"
    for path, file, line in db.execute(rows, (json.dumps([session.path for session in sessions]),)):
        found[path][file] = line
    return dict(found)


def _files(call: Turn, folder: str) -> list[str]:
    named = [call.text.partition("\n")[0]] if _EDITOR.fullmatch(call.name) else _PATCHED.findall(call.text)
    start = folder.replace("\\", "/").rstrip("/") + "/" if folder else ""
    files = (name.strip().replace("\\", "/").removeprefix(start).removeprefix("./") for name in named)
    return [file for file in files if _FILE.fullmatch(file)]

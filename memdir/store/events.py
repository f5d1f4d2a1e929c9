"""What a line of the ledger must be. It may have been edited by hand, or have come from anyone's clone."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from memdir.types import Event


class _Shape(msgspec.Struct):
    """The fields that readers compute with. A name has one type in every kind of event; other fields are free."""

    kind: str
    at: str
    key: str = ""
    note: str = ""
    project: str = ""
    session: str = ""
    judge: str = ""
    verdict: str = ""
    date: str = ""
    latest: str | None = None
    expiry: str | None = None
    size: int = 0
    turns: int = 0
    first: int = 0
    last: int = 0
    claims: list[str] = []
    notes: list[str] = []
    sessions: list[str] = []
    waiting: list[str] = []
    words: list[str] = []
    triggers: list[str] = []
    failures: list[str] = []
    cited: list[Any] = []
    evidence: list[Any] | bool = False
    copied: list[tuple[int, int]] = []
    read: dict[str, tuple[int, int]] = {}
    changes: dict[str, int] = {}
    usage: dict[str, Any] = {}


def parse_event(line: str) -> Event:
    """Raise ValueError, with the cause, if the line is not an event."""
    try:
        event: Event = json.loads(line)
        msgspec.convert(event, _Shape)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return event

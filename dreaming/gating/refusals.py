"""What a person has undone or rejected. A dream does not make that change again without newer evidence."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from memdir import Memory
from memdir.text import iso
from memdir.types import Change, Event, Ref

KINDS = ("undone", "rejected")


def refusal(kind: str, about: str, action: str, evidence: Iterable[tuple[Ref, datetime | None]]) -> Event:
    cited = dict(evidence)
    latest = max((iso(time) for time in cited.values() if time), default="")
    return {"kind": kind, "key": about, "action": action, "evidence": [str(ref) for ref in cited], "latest": latest}


def was_refused(memory: Memory, change: Change) -> bool:
    refusals = [event for kind in KINDS for event in memory.ledger.events(kind, change.about)]
    return any(not _has_newer_evidence(change, event) for event in refusals)


def _has_newer_evidence(change: Change, refused: Event) -> bool:
    return any(
        str(item.ref) not in refused.get("evidence", ()) and item.time and iso(item.time) > refused.get("latest", "")
        for item in change.evidence
    )

"""What the ledger is told of a correction, whether a dream or a review commits it."""

from dataclasses import replace

from memdir.notes.note import parse
from memdir.types import Change


def with_correction_event(change: Change) -> Change:
    """Record which claims a correction wrote, so that they stay preloaded for a while."""
    if change.action != "correct":
        return change
    before = {claim.key for edit in change.edits for claim in parse(edit.path, edit.before or "").claims}
    after = {claim.key for edit in change.edits for claim in parse(edit.path, edit.after or "").claims}
    return replace(change, events=(*change.events, *({"kind": "corrected", "key": k} for k in sorted(after - before))))

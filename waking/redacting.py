"""The store's redaction, without the cost of opening the store."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memdir import Memory


def redactor(memory: Memory) -> Callable[[str], str]:
    from memdir.store.redaction import Redactor, RedactSettings
    from memdir.store.tombstones import Tombstones

    return Redactor(memory.settings.user("redact", RedactSettings), Tombstones(memory.ledger)).text

"""Closeness in meaning, for the requests that their words leave in doubt."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from memdir.errors import ModelUnavailable

if TYPE_CHECKING:
    from memdir import Memory
    from waking.triggers.matching import Similarity


def similarity(memory: Memory) -> Similarity:
    """Uses the embedding model if it is on this machine. A prompt never waits for a download."""

    def between(one: str, other: str) -> float | None:
        with suppress(ModelUnavailable):
            if memory.models.available("embed", download=False):
                first, second = memory.models.embed([one, other])
                return float(first @ second)
        return None

    return between

"""What a memory wants to learn: the `[learn]` table of `memctl.toml`."""

from __future__ import annotations

from dataclasses import dataclass, field

from memdir.errors import BadInput

KINDS = ("preference", "correction", "decision", "fact", "approach", "fix")
DOUBTFUL = 0.35
"""A lesson with less confidence is dropped. Below the policy's `confidence`, it waits for a second session."""


@dataclass(frozen=True)
class LearnPolicy:
    kinds: list[str] = field(default_factory=lambda: list(KINDS))
    """The kinds of lesson to keep. With none, nothing is learned."""
    policy: str = ""
    """More guidance for a large model, in the user's words."""
    confidence: float = 0.7
    """How sure a judge must be for one session to be enough."""
    per_session: int = 6
    """The most lessons that one reading of a session may add. The rest wait."""

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.kinds if kind not in KINDS]:
            raise BadInput(f"memctl.toml: learn.kinds has {unknown[0]!r}", f"The kinds are {', '.join(KINDS)}.")
        if not 0 <= self.confidence <= 1:
            raise BadInput(f"memctl.toml: learn.confidence is {self.confidence}", "Give a number from 0 to 1.")

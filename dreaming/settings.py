"""The passes' tables in `memctl.toml`. They lie apart from the passes, so that checking them loads none."""

from __future__ import annotations

from dataclasses import dataclass, field

from memdir.errors import BadInput

KINDS = ("preference", "correction", "decision", "fact", "approach", "fix")
DOUBTFUL = 0.35
"""A lesson with less confidence is dropped. Below the policy's `confidence`, it waits for a second session."""


@dataclass(frozen=True)
class LearnPolicy:
    """The `[learn]` table of `memctl.toml`."""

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


@dataclass(frozen=True)
class VerifySettings:
    """The `[verify]` table of `memctl.toml`."""

    confidence: float = 0.85
    """A contradiction that the judge is less sure of is proposed, not written."""
    max_claims: int = 5000
    """How many claims one dream checks. The rest wait for the next."""

    def __post_init__(self) -> None:
        if not 0 <= self.confidence <= 1 or self.max_claims < 1:
            raise BadInput("memctl.toml: [verify] needs a confidence from 0 to 1, and max_claims of 1 or more")


@dataclass(frozen=True)
class WikiSettings:
    """The `[wiki]` table of `memctl.toml`."""

    enabled: bool = True
    link_notes: bool = True
    max_topics: int = 200
    max_pages_per_dream: int = 5_000
    """Of the pages of documents. The rest wait for the next dream."""


@dataclass(frozen=True)
class FoldSettings:
    """The `[fold]` table of `memctl.toml`."""

    learn: bool = True

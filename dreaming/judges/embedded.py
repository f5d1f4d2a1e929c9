"""The judges that need no key: `local` with the embedded models, `rules` without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dreaming.judges.base import Case, Finding, Lesson, Relation
    from memdir.models.embedded import EmbeddedModels
    from memdir.types import Claim, Session, Turn


@dataclass(frozen=True)
class EmbeddedJudge:
    models: EmbeddedModels | None

    @property
    def name(self) -> str:
        return "local" if self.models else "rules"

    def verify(self, cases: Sequence[Case]) -> list[Finding | None]:
        from dreaming.judges.verdicts import judge_cases

        return list(judge_cases(cases, self.models))

    def learn(self, session: Session, turns: Sequence[Turn], start: int) -> list[Lesson] | None:
        from dreaming.judges.lessons import find_lessons

        return find_lessons(session, turns, start, self.models)

    def compare(self, pairs: Sequence[tuple[Claim, Claim]]) -> list[Relation | None]:
        from dreaming.judges.pairs import compare_pairs

        return list(compare_pairs(pairs, self.models))

"""Judge claims with no large model: word signals, and embedded models if given, weighed by fitted models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from dreaming.judges.base import Case, Finding
from dreaming.judges.fitted import fitted
from dreaming.judges.verdicts.restating import narrowed, turned_round
from dreaming.judges.verdicts.scoring import Scored, Weights, score

if TYPE_CHECKING:
    from memdir.models.embedded import EmbeddedModels

CONTRADICTED = 0.4
SUPPORTED = 0.6
_GOOD_FIX = 0.3
_MOST_CHANGES = 3
"""How many times over one fact is followed as it changes."""


def judge_cases(cases: Sequence[Case], models: EmbeddedModels | None, weights: Weights | None = None) -> list[Finding]:
    """Give each case a finding. The latest evidence that is sure enough decides."""
    weights = weights or fitted(__name__)
    return [
        _followed(case, scored, models, weights, _MOST_CHANGES)
        for case, scored in zip(cases, score(cases, models, weights), strict=True)
    ]


def _followed(case: Case, scored: list[Scored], models: EmbeddedModels | None, weights: Weights, left: int) -> Finding:
    """Judge a correction in its turn against what came after its evidence."""
    finding, deciding = _decide(scored)
    if not (finding.correction and deciding and left):
        return finding
    later = case.excerpts[case.excerpts.index(deciding.reading.excerpt) + 1 :]
    again = Case(replace(case.claim, text=finding.correction), deciding.reading.turn.time, later)
    then = _followed(again, score([again], models, weights)[0], models, weights, left - 1)
    if then.verdict != "contradicted":
        return finding
    if then.correction and then.correction.casefold() == case.claim.text.casefold():
        return Finding("supported", then.confidence, then.evidence)
    if not then.correction:
        return replace(finding, confidence=min(finding.confidence, 1 - then.confidence / 2))
    return replace(then, confidence=finding.confidence)


def _decide(scored: list[Scored]) -> tuple[Finding, Scored | None]:
    backing = [at for at, one in enumerate(scored) if one.support.p >= max(SUPPORTED, one.against.p)]
    since = scored[backing[-1] + 1 :] if backing else scored
    doubts = sorted((one for one in reversed(since) if one.against.p >= CONTRADICTED), key=lambda one: -one.against.p)
    if doubts:
        deciding, correction = _correction(doubts)
        evidence = dict.fromkeys(one.reading.evidence for one in (deciding, *doubts))
        return Finding("contradicted", doubts[0].against.p, tuple(evidence), correction), deciding
    for one in reversed(since):
        if one.against.features["frame_window"] >= 0.5 and (correction := narrowed(one.reading)):
            return Finding("contradicted", CONTRADICTED, (one.reading.evidence,), correction), None
    if not backing:
        return Finding("unverified"), None
    best = sorted(scored, key=lambda one: -one.support.p)[:3]
    evidence = dict.fromkeys(one.reading.evidence for one in best if one.support.p >= SUPPORTED / 2)
    return Finding("supported", best[0].support.p, tuple(evidence)), None


def _correction(doubts: list[Scored]) -> tuple[Scored, str | None]:
    for one in doubts:
        if text := narrowed(one.reading):
            return one, text
    fixes = [
        (fix.p + 0.2 * one.reading.spoken, one, swap)
        for one in doubts
        for swap, fix in one.fixes[:1]
        if fix.p >= _GOOD_FIX
    ]
    if fixes:
        _, one, swap = max(fixes, key=lambda fix: fix[0])
        return one, swap.claim
    return doubts[0], turned_round(doubts[0].reading)

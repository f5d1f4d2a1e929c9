"""Score every reading with the word signals, then the few that matter with the embedded models."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dreaming.judges.base import Case
from dreaming.judges.verdicts import signals
from dreaming.judges.fitted import Linear
from dreaming.judges.verdicts.reading import Features, Reading, read
from dreaming.judges.verdicts.swaps import Swap, swaps
from dreaming.judges.verdicts.target import Target
from dreaming.language.cues import cues
from dreaming.language.overlap import bag, cover, shared

if TYPE_CHECKING:
    from memdir.models.embedded import EmbeddedModels

Weights = Mapping[str, Linear]

_WORTH_A_MODEL = {"against": 0.02, "support": 0.06}
_READINGS_FOR_A_MODEL = 2
_SWAPS_FOR_A_MODEL = 2


@dataclass
class Score:
    """The signals for one question, the fitted model that weighs them, and its answer."""

    model: str
    features: Features
    p: float = 0.0

    def weigh(self, weights: Weights) -> Score:
        self.p = weights[self.model].probability(self.features)
        return self


@dataclass
class Scored:
    reading: Reading
    against: Score
    support: Score
    fixes: list[tuple[Swap, Score]] = field(default_factory=list)
    """The likeliest first."""


def score(cases: Sequence[Case], models: EmbeddedModels | None, weights: Weights) -> list[list[Scored]]:
    """For each case, its readings that are near enough to the claim to be scored, oldest first."""
    readings = [_readings(case) for case in cases]
    closest: dict[tuple[str, int], float] = defaultdict(float)
    for reading in (reading for own in readings for reading in own):
        closest[_place(reading)] = max(closest[_place(reading)], _closeness(reading))
    scored = [_by_words(own, closest, weights) for own in readings]
    if models:
        _by_models(scored, models, weights)
    return scored


def _readings(case: Case) -> list[Reading]:
    target = Target(case.claim)
    found = (read(target, excerpt) for excerpt in case.excerpts)
    return [reading for reading in found if reading and target.whole.words and _is_near(reading)]


def _is_near(reading: Reading) -> bool:
    """The cheap gate that most pairs of a claim and a turn do not pass."""
    words = reading.part.words
    direct = shared(words, bag(reading.said) | bag(reading.request))
    if direct >= max(1, 0.25 * len(words)) or cover(reading.target.whole.words, bag(reading.excerpt.passage)) >= 0.4:
        return True
    short = len(reading.turn.text) < 300
    reacts = reading.spoken and (short or bool(cues(reading.focus) & {"objection", "change"}))
    return (short or reacts) and shared(words, reading.window) >= max(0.5, (0.15 if reacts else 0.3) * len(words))


def _place(reading: Reading) -> tuple[str, int]:
    return reading.target.claim.note, id(reading.turn)


def _closeness(reading: Reading) -> float:
    words = reading.part.words
    return cover(words, bag(reading.said) | bag(reading.request)) + cover(words, reading.window)


def _by_words(readings: list[Reading], closest: dict[tuple[str, int], float], weights: Weights) -> list[Scored]:
    scored = []
    for at, reading in enumerate(readings):
        fixes = [(swap, Score("swap", swap.features).weigh(weights)) for swap in swaps(reading)]
        fixes.sort(key=lambda fix: -fix[1].p)
        rival = fixes[0][1].p if fixes else 0.0
        topic = signals.topic(reading)
        against = topic | signals.against(reading, fixes[0][0] if rival > 0.05 else None, readings[at + 1 :])
        against |= {"rival": rival, "suits_another_claim": closest[_place(reading)] - _closeness(reading)}
        support = topic | signals.support(reading, readings) | {"rival": rival}
        model = "rules.spoken" if reading.spoken else "rules.shown"
        scored.append(Scored(reading, Score(model, against).weigh(weights), Score("rules.support", support), fixes))
    _weigh_support(scored, weights)
    return scored


def _weigh_support(scored: list[Scored], weights: Weights) -> None:
    for at, one in enumerate(scored):
        one.support.features["disputed_since"] = max(other.against.p for other in scored[at:])
        one.support.weigh(weights)


def _by_models(scored: list[list[Scored]], models: EmbeddedModels, weights: Weights) -> None:
    """A reading that the models are not asked about decides nothing."""
    doubted = [one for own in scored for one in _likeliest(own, "against")]
    backed = [one for own in scored for one in _likeliest(own, "support")]
    for one in (one for own in scored for one in own):
        one.against.p = 0.0
    for one in doubted:
        _test_fixes(one, models, weights)
        one.against = Score(one.against.model.replace("rules", "local"), one.against.features | _against(one, models))
        one.against.weigh(weights)
    for one in backed:
        one.support = Score("local.support", one.support.features | _support(one.reading, models))
    for own in scored:
        _weigh_support(own, weights)
        for one in own:
            one.support.p *= one.support.model == "local.support"


def _likeliest(own: list[Scored], side: str) -> list[Scored]:
    worthy = [one for one in reversed(own) if getattr(one, side).p >= _WORTH_A_MODEL[side]]
    return heapq.nlargest(_READINGS_FOR_A_MODEL, worthy, key=lambda one: getattr(one, side).p)


def _test_fixes(one: Scored, models: EmbeddedModels, weights: Weights) -> None:
    """A restated claim that follows from the evidence is a good fix, and shows that both have the same attribute."""
    reading, tested = one.reading, []
    for swap, by_words in one.fixes[:_SWAPS_FOR_A_MODEL]:
        if by_words.p >= max(0.03, one.fixes[0][1].p / 5):
            restated = reading.part.restated(swap.claim).statement
            follows, _, conflicts = models.entail([(reading.dialogue, restated)])[0]
            features = {
                "by_words": _odds(by_words.p),
                "follows": _odds(follows),
                "conflicts": float(conflicts),
                "alike": _cosine(models, swap.old.text, swap.new.text),
            }
            tested.append((swap, Score("local.swap", features).weigh(weights)))
    one.fixes = sorted(tested, key=lambda fix: -fix[1].p)


def _against(one: Scored, models: EmbeddedModels) -> Features:
    reading, statement = one.reading, one.reading.part.statement
    alone, in_context = models.entail([(reading.premise, statement), (reading.dialogue, statement)])
    return {
        "conflicts": _odds(alone[2]),
        "conflicts_in_context": _odds(in_context[2]),
        "follows": float(alone[0]),
        "rival": max((fix.p for _, fix in one.fixes), default=0.0),
        "rival_follows": max((fix.features["follows"] for _, fix in one.fixes), default=_odds(0)),
        "alike": _cosine(models, reading.premise, statement),
        "alike_in_context": _cosine(models, reading.dialogue, statement),
    }


def _support(reading: Reading, models: EmbeddedModels) -> Features:
    statement = reading.target.whole.statement
    premise = reading.dialogue if reading.spoken else reading.premise
    whole, part = models.entail([(premise, statement), (premise, reading.part.statement)])
    return {
        "follows": _odds(whole[0]),
        "part_follows": _odds(part[0]),
        "conflicts": _odds(max(whole[2], part[2])),
        "alike": _cosine(models, reading.premise, statement),
    }


def _cosine(models: EmbeddedModels, one: str, other: str) -> float:
    """Scaled so that its weight is of the same order as the others."""
    first, second = models.embed([one, other])
    return 2 * float(first @ second)


def _odds(p: float) -> float:
    """A probability as a signal from -1 to 1 that keeps apart the likely and the nearly certain."""
    p = min(max(float(p), 0.0025), 0.9975)
    return math.log(p / (1 - p)) / 6

"""Score every reading with the word signals, then the few that matter with the embedded models."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dreaming.judges.base import Case
from dreaming.judges.verdicts import signals
from dreaming.judges.verdicts.answers import Answers, SecondOpinion
from dreaming.judges.verdicts.reading import Reading, read
from dreaming.judges.verdicts.swaps import Swap, swaps
from dreaming.judges.verdicts.target import Target
from dreaming.judges.verdicts.weights import Score, Weights, log_odds
from dreaming.language.cues import cues
from dreaming.language.overlap import bag, cover, shared

if TYPE_CHECKING:
    from memdir.models.embedded import EmbeddedModels

_READINGS_TO_EMBED, _READINGS_FOR_A_MODEL = 6, 2
_LIKENESS = 8
"""What a cosine is worth beside the log odds that the words give."""
_LEAST_PROMISE, _PER_READING = -1.0, 0.5
"""What a reading needs to be put to the entailment model, and how that rises as the claim's readings double.

Among many readings some score well by chance, and the model costs a hundred times what the words do.
"""
_FAR_BEHIND = 2.0
_SWAPS_FOR_A_MODEL = 3


@dataclass(eq=False)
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
        one.support.p = 0.0 if _lacks_a_value(one) else one.support.weigh(weights).p


def _by_models(scored: list[list[Scored]], models: EmbeddedModels, weights: Weights) -> None:
    """A reading that the models are not asked about decides nothing."""
    doubted, backed = _likeliest(scored, "against", models), _likeliest(scored, "support", models)
    for one in (one for own in scored for one in own):
        one.against.p = 0.0
    for one in doubted:
        one.fixes = _best_fixes(one.fixes)
    _ask(Answers, models, doubted, backed, weights)
    _weigh_all_support(scored, weights)
    doubted = [one for one in doubted if one.against.p >= weights.worth_asking_again]
    backed = [one for one in backed if one.support.p >= weights.worth_asking_again]
    if (doubted or backed) and models.has_second_opinion():
        _ask(SecondOpinion, models, doubted, backed, weights)
        _weigh_all_support(scored, weights)


def _best_fixes(fixes: list[tuple[Swap, Score]]) -> list[tuple[Swap, Score]]:
    """The likeliest restatements, each once."""
    distinct: dict[str, tuple[Swap, Score]] = {}
    for swap, fix in fixes:
        if fix.p >= max(0.08, fixes[0][1].p / 3):
            distinct.setdefault(swap.claim, (swap, fix))
    return list(distinct.values())[:_SWAPS_FOR_A_MODEL]


def _ask(
    whom: type[Answers | SecondOpinion],
    models: EmbeddedModels,
    doubted: list[Scored],
    backed: list[Scored],
    weights: Weights,
) -> None:
    answers = whom(models, [(x.reading, [swap for swap, _ in x.fixes]) for x in doubted], [x.reading for x in backed])
    for one in doubted:
        fixes = [(swap, answers.fix(one.reading, swap, so_far).weigh(weights)) for swap, so_far in one.fixes]
        one.fixes = sorted(fixes, key=lambda fix: -fix[1].p)
        one.against = answers.against(one.reading, one.against, [fix for _, fix in fixes]).weigh(weights)
    for one in backed:
        one.support = answers.support(one.reading, one.support)


def _weigh_all_support(scored: list[list[Scored]], weights: Weights) -> None:
    for own in scored:
        _weigh_support(own, weights)
        for one in own:
            one.support.p *= one.support.model != "rules.support"


def _likeliest(scored: list[list[Scored]], side: str, models: EmbeddedModels) -> list[Scored]:
    """The readings of each claim that promise most, by their words and by their likeness in meaning.

    Output shares more words with a claim than speech does, so the user's closest words have a place of their own.
    """
    shortlists = [_shortlist(own, side) for own in scored]
    readings = [one.reading for shortlist in shortlists for one in shortlist]
    texts = list(dict.fromkeys(text for x in readings for text in (x.target.whole.statement, x.premise, x.dialogue)))
    vectors = dict(zip(texts, models.embed(texts), strict=True))

    def likeness(one: Scored) -> float:
        reading = one.reading
        cosine = vectors[reading.target.whole.statement] @ (vectors[reading.premise] + vectors[reading.dialogue]) / 2
        return _LIKENESS * float(cosine)

    def promise(one: Scored) -> float:
        return log_odds(getattr(one, side).p) + likeness(one)

    chosen = []
    for own, shortlist in zip(scored, shortlists, strict=True):
        if not (ranked := sorted(shortlist, key=promise, reverse=True)[:_READINGS_FOR_A_MODEL]):
            continue
        least = max(_LEAST_PROMISE + _PER_READING * math.log2(len(own)), promise(ranked[0]) - _FAR_BEHIND)
        best = [one for one in ranked if promise(one) >= least]
        spoken = max((one for one in shortlist if one.reading.spoken), key=likeness, default=None)
        if spoken and not any(one.reading.spoken for one in best) and promise(spoken) >= _LEAST_PROMISE:
            best.append(spoken)
        chosen += best
    return chosen


def _shortlist(own: list[Scored], side: str) -> list[Scored]:
    possible = [one for one in reversed(own) if getattr(one, side).p > 0.002 and not _is_idle(one, side)]
    possible.sort(key=lambda one: -getattr(one, side).p)
    spoken = [one for one in possible if one.reading.spoken][: _READINGS_TO_EMBED // 2]
    return [*spoken, *(one for one in possible if one not in spoken)][:_READINGS_TO_EMBED]


def _is_idle(one: Scored, side: str) -> bool:
    """Whether the rules of evidence would set a reading aside whatever the models said."""
    return _lacks_a_value(one) if side == "support" else is_beside_the_point(one)


def is_beside_the_point(one: Scored) -> bool:
    """Whether a reading cannot contradict its claim, however much they seem to conflict."""
    seen = one.against.features
    if seen.get("failure_is_claimed"):
        return True  # the error that a rule is about bears it out
    like_for_like = any(swap.features["same_kind"] for swap, _ in one.fixes[:1])
    # A long message touches on many things, and a reply to it seldom means this one.
    return bool(seen.get("lost_in_talk") and not seen["value_denied"] and not like_for_like)


def _lacks_a_value(one: Scored) -> bool:
    """Partial support is not support."""
    return bool(one.support.features["value_nowhere"] or one.support.features["number_elsewhere"])

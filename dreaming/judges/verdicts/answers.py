"""The signals of the smaller models: entailment both ways of asking, likeness, and the states that a probe reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dreaming.judges.verdicts.reading import Reading
from dreaming.judges.verdicts.swaps import Swap
from dreaming.judges.verdicts.weights import Score, log_odds
from dreaming.language.overlap import bag, cover

if TYPE_CHECKING:
    from memdir.models.embedded import EmbeddedModels

Pair = tuple[str, str]


class Answers:
    """Asks the models, in one batch, about readings that may contradict a claim and readings that may support one."""

    def __init__(
        self, models: EmbeddedModels, doubted: Sequence[tuple[Reading, Sequence[Swap]]], backed: Sequence[Reading]
    ) -> None:
        pairs = [pair for reading, _ in doubted for pair in _against(reading)]
        pairs += [pair for reading in backed for pair in _support(reading)]
        texts = [text for pair in pairs for text in pair] + [reading.premise for reading in backed]
        fixes = [(reading, swap) for reading, swaps in doubted for swap in swaps]
        pairs += [_fix(reading, swap) for reading, swap in fixes]
        texts += [value.text for _, swap in fixes for value in (swap.old, swap.new)]
        entailment, states = models.read(pairs)
        self._entailment = dict(zip(pairs, entailment.tolist(), strict=True))
        self._states = dict(zip(pairs, states, strict=True))
        self._vectors = dict(zip(texts, models.embed(texts), strict=True))

    def fix(self, reading: Reading, swap: Swap, by_words: Score) -> Score:
        """A restated claim that follows from the evidence is a good fix, and shows that both have one attribute."""
        follows, _, conflicts = self._entailment[_fix(reading, swap)]
        features = {
            "by_words": _odds(by_words.p),
            "follows": _odds(follows),
            "conflicts": conflicts,
            "alike": self._alike(swap.old.text, swap.new.text),
        }
        return Score("local.swap", features, self._states[_fix(reading, swap)])

    def against(self, reading: Reading, by_words: Score, fixes: Sequence[Score]) -> Score:
        alone, in_context = _against(reading)
        features = {
            "conflicts": _odds(self._entailment[alone][2]),
            "conflicts_in_context": _odds(self._entailment[in_context][2]),
            "follows": self._entailment[alone][0],
            "rival_alike": max((fix.features["alike"] for fix in fixes), default=0.0),
            "rival_follows": max((fix.features["follows"] for fix in fixes), default=_odds(0)),
            "alike": self._alike(*alone),
            "alike_in_context": self._alike(*in_context),
        }
        return Score(by_words.model.replace("rules", "local"), by_words.features | features, self._states[in_context])

    def support(self, reading: Reading, by_words: Score) -> Score:
        whole, part = _support(reading)
        features = {
            "follows": _odds(self._entailment[whole][0]),
            "part_follows": _odds(self._entailment[part][0]),
            "conflicts": _odds(max(self._entailment[whole][2], self._entailment[part][2])),
            "alike": self._alike(reading.premise, whole[1]),
        }
        return Score("local.support", by_words.features | features, self._states[whole])

    def _alike(self, one: str, other: str) -> float:
        """Their cosine, scaled so that its weight is of the same order as the others."""
        return 2 * float(self._vectors[one] @ self._vectors[other])


def _against(reading: Reading) -> tuple[Pair, Pair]:
    """Context says what a reply is about, but where it repeats the claim it hides the conflict. So both are asked."""
    return (reading.premise, reading.part.statement), (reading.dialogue, reading.part.statement)


def _support(reading: Reading) -> tuple[Pair, Pair]:
    return (reading.dialogue, reading.target.whole.statement), (reading.dialogue, reading.part.statement)


def _fix(reading: Reading, swap: Swap) -> Pair:
    stands_alone = reading.spoken and cover(reading.part.without(swap.old), bag(reading.said)) >= 0.5
    return reading.premise if stands_alone else reading.dialogue, reading.part.restated(swap.claim).statement


def _odds(p: float) -> float:
    """A probability as a signal from -1 to 1 that keeps apart the likely and the nearly certain."""
    return log_odds(p) / 6

"""The small logistic models that turn signals into probabilities. `benchmarks/fit_verdicts.py` writes them."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from dreaming.judges.fitted import Linear, fitted
from dreaming.judges.verdicts.reading import Features

if TYPE_CHECKING:
    from memdir.models.encoders import Rows


@dataclass(frozen=True)
class Weights:
    signals: Mapping[str, Linear]
    probes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """A weight for each of the entailment model's inner states."""


@dataclass
class Score:
    """The signals for one question, the name of the model that weighs them, and its answer."""

    model: str
    features: Features
    states: Rows | None = None
    p: float = 0.0

    def weigh(self, weights: Weights) -> Score:
        probe = None if self.states is None else weights.probes.get(probe_of(self.model))
        if self.states is not None and probe is not None:
            self.features["probe"] = float(self.states @ probe)
        self.p = weights.signals[self.model].probability(self.features)
        return self


def probe_of(model: str) -> str:
    """Speech and output have their own signals, but share a probe."""
    return model.replace("spoken", "against").replace("shown", "against")


def log_odds(p: float) -> float:
    """From -6 to 6."""
    p = min(max(p, 0.0025), 0.9975)
    return math.log(p / (1 - p))


@cache
def shipped() -> Weights:
    return Weights(fitted(__package__), json.loads(files(__package__).joinpath("probes.json").read_bytes()))

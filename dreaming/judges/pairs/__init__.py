"""Do two claims state one fact, conflict, or only look alike? For the `rules` and `local` judges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dreaming.judges.base import Relation
from dreaming.judges.fitted import fitted
from dreaming.judges.pairs.alignment import Side
from dreaming.judges.pairs.features import flipped, ruled_out, surface
from dreaming.judges.pairs.joining import join
from dreaming.language.grammar import main_verb
from dreaming.language.sentences import plain
from dreaming.language.values import values
from dreaming.merging.fidelity import clashes
from memdir.types import Claim

if TYPE_CHECKING:
    from memdir.models.embedded import EmbeddedModels

Features = dict[str, float]
_DISTINCT = Relation("distinct", 0.5)
_LONGEST = 400
_WORTH_READING = 0.08
"""The entailment model is slow, so it reads only pairs to which words and embeddings give this chance."""


def compare_pairs(pairs: Sequence[tuple[Claim, Claim]], models: EmbeddedModels | None) -> list[Relation]:
    relations = [_DISTINCT] * len(pairs)
    open_pairs: dict[int, tuple[Side, Side]] = {}
    for number, (one, other) in enumerate(pairs):
        sides = Side(one.text, other.text), Side(other.text, one.text)
        if one.key == other.key:
            relations[number] = Relation("same", 1.0, one.text)
        elif max(len(one.text), len(other.text)) > _LONGEST or not (sides[0].words and sides[1].words):
            continue
        elif not ruled_out(*sides):
            open_pairs[number] = sides
        elif _conflict(*sides):
            relations[number] = Relation("conflict", 0.8)
    weights = fitted(__name__)
    features = {number: surface(*sides) for number, sides in open_pairs.items()}
    implies = dict.fromkeys(features, (False, False))
    if models and features:
        for found, more in zip(features.values(), closeness(list(open_pairs.values()), models), strict=True):
            found.update(more)
        features = {n: found for n, found in features.items() if weights["gate"].probability(found) >= _WORTH_READING}
        for number, (more, implied) in zip(
            features, entailment([open_pairs[n] for n in features], models), strict=True
        ):
            features[number].update(more)
            implies[number] = implied
    for number, found in features.items():
        chance = weights["local" if models else "rules"].probability(found)
        if chance >= 0.5:
            relations[number] = Relation("same", chance, join(*open_pairs[number], implies[number]))
    return relations


def closeness(pairs: Sequence[tuple[Side, Side]], models: EmbeddedModels) -> list[Features]:
    vectors = models.embed([_prose(side.text) for sides in pairs for side in sides])
    return [{"cosine": 4 * (float(a @ b) - 0.75)} for a, b in zip(vectors[::2], vectors[1::2], strict=True)]


def entailment(pairs: Sequence[tuple[Side, Side]], models: EmbeddedModels) -> list[tuple[Features, tuple[bool, bool]]]:
    """For each pair, features of how each claim bears on the other's core, and whether it implies that core."""
    if not pairs:
        return []
    asked = [(_prose(a.text), _prose(b.core)) for one, other in pairs for a, b in ((one, other), (other, one))]
    scores = models.entail(asked).tolist()
    return [
        (
            {
                "most implied": 2 * max(forward[0], back[0]),
                "least implied": 2 * min(forward[0], back[0]),
                "contradicted": 2 * max(forward[2], back[2]),
            },
            (forward[0] > 0.8, back[0] > 0.8),
        )
        for forward, back in zip(scores[::2], scores[1::2], strict=True)
    ]


def _prose(claim: str) -> str:
    return plain(claim).replace(" | ", ": ")


def _conflict(one: Side, other: Side) -> bool:
    """Whether two claims say the same of one subject, but for a negation or for one value in the predicate."""
    differing = clashes(one.text, other.text)
    if flipped(one, other):
        return not any(word.own for side in (one, other) for word in side.words)
    if len(differing) != 1:
        return False
    for side, value in zip((one, other), differing[0], strict=True):
        verb = main_verb(side.text)
        others = [word for word in side.words if word.own and not (word.start < value.end and value.start < word.end)]
        later = [found for found in values(side.text) if found.exact and found.start > value.start]
        if not verb or value.start < verb.start() or later or len(others) > 1 or side.coverage < 0.5:
            return False
        if any(word.end <= verb.start() for word in others):
            return False
    return True

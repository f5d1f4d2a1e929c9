"""Which triggers a step sets off. Tool hooks import this, so only a request in doubt loads a model."""

from __future__ import annotations

import json
import math
import os

from waking.steps import FAILURE, PROMPT, Step
from waking.triggers import prose
from waking.triggers.commands import Rule, call_concepts
from waking.triggers.lexicon import concepts, rivals
from waking.triggers.table import Table
from waking.triggers.trigger import Trigger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Similarity = Callable[[str, str], float | None]
    """How close two texts are in meaning, or None if that cannot be had."""

WEIGHTS = os.path.join(os.path.dirname(__file__), "weights.json")
_CANDIDATES = 10
_MOST_CALLS = 8
_ORDINARY_SIZE = 40
_IN_DOUBT = -2.5
"""The score by words alone from which a request is worth loading the embedding model for."""


class Match:
    """`score` is in log odds beyond the threshold: above zero, the trigger should speak."""

    __slots__ = ("model", "score", "signs", "text", "trigger")

    def __init__(self, trigger: Trigger, model: str, signs: dict[str, float], text: str = "") -> None:
        self.trigger = trigger
        self.model = model
        self.signs = signs
        self.text = text
        self.score = 0.0


class Matcher:
    def __init__(self, table: Table, project: str | None = None, similarity: Similarity | None = None) -> None:
        self._table, self._project, self._similarity = table, project, similarity
        self.extra: list[Trigger] = []
        """Triggers that are not in the table, such as the constraints of a session."""
        with open(WEIGHTS, encoding="utf-8") as file:
            self.weights: dict[str, dict[str, float]] = json.load(file)

    def matches(self, step: Step, recent: str = "") -> list[Match]:
        """The triggers that should speak, best first. `recent` is text that the agent has in view."""
        found = self.candidates(step, recent)
        doubtful = [match for match in found if match.model == "request" and match.score > _IN_DOUBT][:3]
        if doubtful and self.add_meaning(doubtful):
            found = sorted(doubtful, key=lambda match: -match.score)
        speaking = [match for match in found if match.score > 0]
        own = set(concepts(step.text[:2000])) if speaking else set()
        unseen = [match for match in speaking if not prose.in_view(match.trigger, recent, own, self._table.weight)]
        return unseen if unseen[:1] == speaking[:1] or (unseen and unseen[0].score > 1) else []

    def candidates(self, step: Step, recent: str = "") -> list[Match]:
        """Every trigger that the step comes near, scored by words alone, best first."""
        context = set(concepts(recent[-600:]))
        finder = self._failed if step.kind == FAILURE else self._requested if step.kind == PROMPT else self._commanded
        best: dict[str, Match] = {}
        for match in sorted(map(self._scored, finder(step, context)), key=lambda match: -match.score):
            best.setdefault(match.trigger.key, match)
        return list(best.values())

    def add_meaning(self, matches: list[Match]) -> bool:
        """Score these matches of a request again, with how close the two texts are in meaning."""
        for match in matches:
            closeness = self._similarity(match.text, match.trigger.text) if self._similarity else None
            if closeness is None:
                return False
            match.model, match.signs["meaning"] = "request_with_meaning", closeness
            self._scored(match)
        return True

    def _commanded(self, step: Step, context: set[str]) -> Iterator[Match]:
        chain = sorted(step.calls, key=lambda call: call.looks)[:_MOST_CALLS]
        wanted = [term for call in chain for term in (*call_concepts(call), *concepts(" ".join(rivals(call.program))))]
        extra = [trigger for trigger in self.extra if not trigger.about().isdisjoint(wanted)]
        for trigger in (*self._table.candidates(wanted, self._project, _CANDIDATES), *extra):
            rule = Rule(trigger, self._table.weight)
            for call in chain:
                if signs := rule.signs(call, chain, context):
                    yield Match(trigger, "command", signs)

    def _requested(self, step: Step, context: set[str]) -> Iterator[Match]:
        windows = prose.windows(step.text)
        for window in windows:
            for trigger in self._table.candidates(concepts(window), self._project, _CANDIDATES):
                if trigger.note != "MEMORY.md":  # the agent starts with it in view
                    signs = prose.request_signs(trigger, window, context, self._table.weight)
                    yield Match(trigger, "request", signs | {"windows": math.log(len(windows))}, window)

    def _failed(self, step: Step, context: set[str]) -> Iterator[Match]:
        output = step.error if len(step.error) < 3000 else f"{step.error[:1000]}\n{step.error[-2000:]}"
        wanted = reversed(concepts(output))  # the cause is usually last
        for trigger in self._table.candidates(wanted, self._project, 2 * _CANDIDATES):
            quoted = prose.quotes_error(trigger, output)
            if quoted or prose.shares_phrase(trigger, output):
                same_command = bool(trigger.about().intersection(concepts(step.outline)))
                yield Match(trigger, "failure", {"quoted": quoted, "same_command": same_command})

    def _scored(self, match: Match) -> Match:
        if match.model == "failure":
            match.score = sum(match.signs.values())
            return match
        weights, signs = self.weights[match.model], match.signs
        # The more passages a note and a memory have, the more of them come near a step by chance.
        chance = math.log(max(self._table.size / _ORDINARY_SIZE, 1) * max(match.trigger.siblings / 3, 1))
        chance += signs.get("windows", 0)
        match.score = (
            weights["bias"] + sum(weights.get(name, 0) * value for name, value in signs.items()) - 0.5 * chance
        )
        return match

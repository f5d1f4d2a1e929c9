"""Hard limits on what one run may spend."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from memdir.errors import OverBudget, UsageError

MAX_CALLS = 100
MAX_TOKENS = 1_000_000
MAX_COST = 2.0
MAX_MINUTES = 30.0


@dataclass
class Charge:
    """What one call uses. A cost of None is unknown, which is not free."""

    input_tokens: int
    output_tokens: int
    cost: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Budget:
    """Calls, tokens and dollars of a large model, and minutes of any work. None is the default; `math.inf` no limit.

    A call reserves the most that it can use before it starts, so concurrent calls cannot pass a limit together.
    """

    def __init__(
        self,
        max_calls: float | None = None,
        max_tokens: float | None = None,
        max_cost: float | None = None,
        max_minutes: float | None = None,
    ) -> None:
        self.limits = {
            "calls": MAX_CALLS if max_calls is None else max_calls,
            "tokens": MAX_TOKENS if max_tokens is None else max_tokens,
            "cost": MAX_COST if max_cost is None else max_cost,
            "minutes": MAX_MINUTES if max_minutes is None else max_minutes,
        }
        for name, limit in self.limits.items():
            if not limit >= 0:
                raise UsageError(f"--max-{name} must be zero or more, not {limit}")
        self.stopped = ""
        """Why a large model's work ended early, if it did."""
        self.counts: Counter[str] = Counter()
        """Replies that came from the cache (`cached`), and questions that got no usable one (`failed`)."""
        self.estimates: list[Charge] = []
        """The calls that a dry run would have made."""
        self._start = time.monotonic()
        self._spent: list[Charge] = []
        self._reserved: dict[int, Charge] = {}
        self._changed = threading.Condition()

    def seconds_left(self) -> float:
        return self.limits["minutes"] * 60 - (time.monotonic() - self._start)

    def out_of_time(self) -> bool:
        return self.seconds_left() <= 0

    @contextmanager
    def reserve(self, charge: Charge) -> Iterator[None]:
        """Hold `charge` for the length of a call, or raise `OverBudget`. The caller sets it to what was really used."""
        with self._changed:
            while name := self._passed([*self._spent, *self._reserved.values(), charge]):
                if self._passed([*self._spent, charge]) or name == "calls":
                    message = f"the limit of {self.limits[name]:,.10g} for --max-{name} was reached"
                    raise OverBudget(
                        message, f"The next run carries on from here. Raise --max-{name} to do more in one."
                    )
                self._changed.wait()  # the calls under way may use less than they hold
            self._reserved[id(charge)] = charge
        try:
            yield
        finally:
            with self._changed:
                self._spent.append(self._reserved.pop(id(charge)))
                self._changed.notify_all()

    def count(self, what: str) -> None:
        with self._changed:
            self.counts[what] += 1

    def usage(self) -> dict[str, Any]:
        """What was used so far, as JSON values. `cost` is None if any call had no known price."""
        with self._changed:
            return {
                **_total(self._spent),
                "cached": self.counts["cached"],
                "failed": self.counts["failed"],
                "seconds": round(time.monotonic() - self._start, 1),
                "stopped": self.stopped or None,
                **({"estimate": _total(self.estimates)} if self.estimates else {}),
            }

    def _passed(self, charges: list[Charge]) -> str:
        """The name of a limit that these charges would pass."""
        if self.out_of_time():
            return "minutes"
        totals = {
            "calls": len(charges),
            "tokens": sum(charge.tokens for charge in charges),
            "cost": sum(charge.cost or 0 for charge in charges),
        }
        return next((name for name, total in totals.items() if total > self.limits[name]), "")


def _total(charges: list[Charge]) -> dict[str, Any]:
    costs = [charge.cost for charge in charges if charge.cost is not None]
    return {
        "calls": len(charges),
        "tokens": sum(charge.tokens for charge in charges),
        "input_tokens": sum(charge.input_tokens for charge in charges),
        "output_tokens": sum(charge.output_tokens for charge in charges),
        "cost": round(sum(costs), 6) if len(costs) == len(charges) else None,
    }

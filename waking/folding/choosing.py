"""The core: spend a number of tokens on the lines of output that tell the most."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from memdir.search.tokens import count_tokens
from waking.folding.policy import Policy
from waking.folding.signals import NAME, Line, Source, is_frame, is_whole_line, items

NAMES_SHARE = 0.5
"""The room goes first to whole lines. This share is for names from the lines left out."""
MOST_NAMES = 60
_MOST_WORDS = 5
"""Of the names listed for one output, so many may be ordinary words. More would read as noise."""
NAME_IN_LINE = 0.3
"""A name counts for less in a line, since a list would hold it for fewer tokens."""
LINE = 15
"""A line that was lost has to be read again, where a name or a path can often be guessed."""
_LOG_LINES = 50
"""Of so many lines that differ only in their numbers, a sample is enough."""
_WORTHLESS = 2e-6
_UNREAD = 0.002
"""What each token of the latest output is worth in any case, as the agent has yet to read it."""
_IMPORT = 0.1
"""Where a name comes from cannot be guessed, and each new script or test needs it."""
_OUTLINE = ("import", "definition")
_STORY = 0.05
"""What it is worth to know the latest command, on the scale of `Policy.worth`."""
_CAUSE = 6
"""Why a call failed is worth so many times more than that it was made."""


@dataclass
class Excerpt:
    """An output that competes for room, and what was chosen from it."""

    source: Source
    heading: str = ""
    """In a summary, the call that it answers. It is paid for before anything else of the output is shown."""
    thought: str = ""
    spare: tuple[str, ...] = ()
    """Names that an earlier summary listed, whose lines are gone."""
    shown: bool = False
    reasoned: bool = False
    chosen: set[int] = field(default_factory=set)
    names: list[str] = field(default_factory=list)
    spent: int = 0

    @property
    def lines(self) -> list[Line]:
        return [self.source.lines[index] for index in sorted(self.chosen)]


@dataclass(frozen=True)
class _Piece:
    excerpt: Excerpt
    line: int
    cost: int
    keys: tuple[str, ...]
    names: tuple[str, ...]
    """What it tells. Each is worth something only the first time."""


_HEADING, _THOUGHT = -1, -2


class Chooser:
    """Picks greedily by worth per token, counting nothing twice. `visible` is text that stays in any case."""

    def __init__(self, excerpts: Sequence[Excerpt], policy: Policy, task: str, recent: str, visible: str) -> None:
        self._excerpts = excerpts
        self._items = items([excerpt.source for excerpt in excerpts], task, recent)
        self._worth = {
            key: policy.worth(key, item) * (LINE if item.is_line and " " in key else 1)
            for key, item in self._items.items()
        }
        self._visible = {*NAME.findall(visible), *map(str.strip, visible.split("\n"))}
        self._pieces = [piece for number, excerpt in enumerate(excerpts) for piece in self._offer(number, excerpt)]
        self._told: set[str] = set()

    def choose(self, room: int, most: int) -> None:
        """Fill the excerpts with about `room` tokens in all, and at most `most` each."""
        for excerpt in self._excerpts:
            excerpt.shown, excerpt.reasoned, excerpt.spent = not excerpt.heading, False, 0
            excerpt.chosen, excerpt.names = set(), []
        self._told = set(self._visible)
        room -= self._take_lines(int(room * (1 - NAMES_SHARE)), int(most * (1 - NAMES_SHARE)))
        room -= self._take_names(room, most)
        self._take_lines(room, most)
        for excerpt in self._excerpts:
            excerpt.names = [name for name in excerpt.names if not any(name in line.names for line in excerpt.lines)]

    def _offer(self, number: int, excerpt: Excerpt) -> list[_Piece]:
        source, pieces = excerpt.source, []
        story = _STORY * 4 / (4 + source.age)
        for line, text in ((_HEADING, excerpt.heading), (_THOUGHT, excerpt.thought)):
            if text:
                self._worth[key := f"{number} {line}"] = story * (1 if line == _HEADING else 0.6)
                pieces.append(
                    _Piece(excerpt, line, count_tokens(text) + 2, (key,), tuple(dict.fromkeys(NAME.findall(text))))
                )
        for name in excerpt.spare:
            self._worth.setdefault(name, story / 20)
        last = len(source.lines) - 1
        shapes = [re.sub(r"\d+", "0", row.bare) for row in source.lines]
        repeats = Counter(shapes)
        for index, (row, shape) in enumerate(zip(source.lines, shapes, strict=True)):
            keys = dict.fromkeys([row.bare] * (is_whole_line(row.bare) and repeats[shape] < _LOG_LINES))
            outcome = row.kind == "error" or (last - index < 3 and not is_frame(row.bare))
            if outcome or (index < 2 and not excerpt.heading and not is_frame(row.bare)):
                key = f"outcome {shape} {index == last}"
                self._worth[key] = story * (1 if row.kind == "error" else 0.15 if excerpt.heading else 0.5)
                keys[key] = None
            if index == source.cause:
                self._worth[key := f"cause {shape}"] = _CAUSE * story
                keys[key] = None
            if excerpt.heading:
                cost = count_tokens(source.quote(row)) + 2
            else:
                cost = count_tokens(row.text) + (1 if row.number in source.listed else 3)
            if row.kind == "import" and row.bare in keys:
                self._worth[row.bare] = max(self._worth[row.bare], _IMPORT * 8 / (8 + source.age))
            if not source.age:
                self._worth[key := f"unread {shape}"] = _UNREAD * cost * (3 if row.kind in _OUTLINE else 1)
                keys[key] = None
            pieces.append(_Piece(excerpt, index, cost, tuple(keys), row.names))
        return pieces

    def _gain(self, piece: _Piece) -> float:
        told, worth = self._told, self._worth
        names = sum(worth.get(name, 0.0) for name in piece.names if name not in told)
        return (sum(worth.get(key, 0.0) for key in piece.keys if key not in told) + NAME_IN_LINE * names) / piece.cost

    def _take_lines(self, room: int, most: int) -> int:
        heap = [(-self._gain(piece), -number) for number, piece in enumerate(self._pieces)]
        heapq.heapify(heap)
        spent = 0
        while heap and -heap[0][0] > _WORTHLESS:
            _, number = heapq.heappop(heap)
            piece = self._pieces[-number]
            excerpt, gain = piece.excerpt, self._gain(piece)
            if gain <= _WORTHLESS or (heap and gain < -heap[0][0]):
                heapq.heappush(heap, (-gain, number))
                continue
            cost = self._opening(excerpt) + piece.cost * (piece.line != _HEADING)
            if spent + cost <= room and excerpt.spent + cost <= most:
                spent += self._pay(excerpt, cost, piece.keys + piece.names)
                excerpt.reasoned |= piece.line == _THOUGHT
                excerpt.chosen.update([piece.line] * (piece.line >= 0))
        return spent

    def _take_names(self, room: int, most: int) -> int:
        owners = {name: excerpt for excerpt in self._excerpts for name in excerpt.spare}
        owners |= {key: self._excerpts[item.source] for key, item in self._items.items() if not item.is_line}
        spent, words = 0, Counter[int]()
        for name in sorted(owners, key=lambda name: -self._worth[name] / count_tokens(name)):
            excerpt = owners[name]
            if name in self._told or len(excerpt.names) >= MOST_NAMES or self._worth[name] < 100 * _WORTHLESS:
                continue
            if (item := self._items.get(name)) and item.only_prose:
                words[item.source] += 1
                if words[item.source] > _MOST_WORDS:
                    continue
            cost = self._opening(excerpt) + count_tokens(name) + (0 if excerpt.names else 3)
            if spent + cost <= room and excerpt.spent + cost <= most:
                spent += self._pay(excerpt, cost, (name,))
                excerpt.names.append(name)
        return spent

    @staticmethod
    def _opening(excerpt: Excerpt) -> int:
        return 0 if excerpt.shown else count_tokens(excerpt.heading) + 2

    def _pay(self, excerpt: Excerpt, cost: int, keys: tuple[str, ...]) -> int:
        self._told.update(keys, () if excerpt.shown else NAME.findall(excerpt.heading))
        excerpt.shown = True
        excerpt.spent += cost
        return cost

"""Search for many claims on this machine's other cores, to learn which of them some transcripts bear on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

from dreaming.evidence.gather import Inquiry, leads, sources
from memdir import Memory
from memdir.search.index import Found
from memdir.workers import Workers

_MOST_KEPT = 1_000
"""For more claims than this, the index would forget what was found before it is asked again."""


def reached(
    memory: Memory, inquiries: Iterable[Inquiry], count: int, paths: Collection[str]
) -> Generator[bool, None, None]:
    """For each of `count` claims, whether its case would be built from any of `paths`.

    What is found for such a claim is kept, so that gathering its evidence need not search or read again.
    """
    workers = Workers(memory.progress) if memory.workers.given else memory.workers  # a cluster has no index
    scout = _Scout(memory, tuple(paths), thorough=count <= _MOST_KEPT)
    with closing(workers.map(scout, inquiries, [1] * count)) as results:
        for is_reached, found, transcripts in results:
            memory.index.adopt(found)
            memory.transcripts.read_ahead(transcripts)
            yield is_reached


@dataclass(frozen=True)
class _Scout:
    memory: Memory
    paths: tuple[str, ...]
    thorough: bool

    def __call__(self, inquiry: Inquiry) -> tuple[bool, Found, set[str]]:
        with self.memory.index.noting() as found:
            is_reached = leads(self.memory, inquiry)(dict.fromkeys(self.paths))
            if not (is_reached and self.thorough):
                return is_reached, {}, set()
            return True, found, sources(self.memory, inquiry)

    def __reduce__(self) -> tuple[Callable[..., _Scout], tuple[object, ...]]:
        return _in_a_worker, (str(self.memory.root), self.paths, self.thorough)


def _in_a_worker(root: str, paths: tuple[str, ...], thorough: bool) -> _Scout:
    memory = _opened(root)
    memory.index.attach()
    return _Scout(memory, paths, thorough)


@lru_cache(1)
def _opened(root: str) -> Memory:
    return Memory(root)

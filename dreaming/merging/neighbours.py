"""Find the claims that share a text's rarer words, without comparing it to every claim."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from dreaming.language.content import content
from memdir.types import Claim

_COMMON = 200
"""A word in more claims than this finds no neighbours, unless the text has no rarer one."""
_SHORTLIST = 30


class Neighbours:
    def __init__(self, claims: Iterable[Claim]) -> None:
        self._claims: list[tuple[Claim, frozenset[str]]] = []
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for claim in claims:
            self.add(claim)

    def add(self, claim: Claim) -> None:
        words = content(claim.text)
        for word in words:
            self._postings[word].append(len(self._claims))
        self._claims.append((claim, words))

    def near(self, text: str, least: float) -> Iterator[tuple[float, Claim]]:
        """The claims whose overlap with `text`, from 0 to 1, is at least `least`, best first."""
        words = content(text)
        known = sorted((word for word in words if word in self._postings), key=lambda w: (len(self._postings[w]), w))
        votes: Counter[int] = Counter()
        for rank, word in enumerate(known):
            if rank < 2 or len(self._postings[word]) <= _COMMON:
                votes.update(self._postings[word][-_COMMON:])
        own, scored = self._weight(words), []
        for number, _ in votes.most_common(_SHORTLIST):
            others = self._claims[number][1]
            scored.append((round(self._weight(words & others) / math.sqrt(own * self._weight(others)), 6), number))
        return ((score, self._claims[number][0]) for score, number in sorted(scored, reverse=True) if score >= least)

    def _weight(self, words: frozenset[str]) -> float:
        # In a small memory, a word that two claims share is not a common word.
        total = len(self._claims) + 100
        return sum(math.log(total / (1 + len(self._postings.get(word, ())))) for word in words)

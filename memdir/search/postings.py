"""Which passages hold which words of a query, at a cost that does not grow with the memory."""

from __future__ import annotations

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from memdir.search.database import FILE_SHIFT, ROLE_MASK, SHELVES, Row, key_of, recall, rows_at
from memdir.search.scope import Scope
from memdir.search.terms import terms

MOST_TERMS = 24
POSTINGS = 3000
"""How many postings of one shelf are read in full. Commoner words are only looked up beside rarer ones."""
SATURATION, LENGTH_WEIGHT, USUAL_LENGTH = 1.0, 0.4, 30
VARIANT_WEIGHT, FRAMING_WEIGHT = 0.6, 0.3
FRAMING = frozenset(
    terms("many much long often ago kind sort thing mention say tell talk discuss remember remind recall please think")
    + terms("know like ever recently currently total previous earlier")
)
"""Words that frame a question more often than they name its subject."""
_STEM = 4


@dataclass
class Word:
    """A term of the query, or a longer or shorter form of one."""

    term: str
    origin: str
    counts: dict[str, int]
    """How many passages hold it, by shelf."""
    weight: float = 0.0
    trust: float = 1.0
    """The share of its rarity that it weighs: less for another form, or for a word that frames the question."""
    keys: list[int] = field(default_factory=list)


def look_up(db: sqlite3.Connection, text: str, scope: Scope, *, loosely: bool = False) -> list[Word]:
    """The words of `text` that the index knows, rarest first, each with the passages in `scope` that hold it.

    `loosely` is for a person's question: other forms of its words count too, and its framing counts for less.
    """
    total = int(recall(db, "passages") or 0)
    words = _counted(db, list(dict.fromkeys(terms(text)))[: 20 * MOST_TERMS], loosely)
    for word in words:
        word.weight = rarity(sum(word.counts.values()), total)
    exact = {word.term: word.weight for word in words if word.term == word.origin}
    for word in words:
        if word.term != word.origin:
            word.weight, word.trust = min(word.weight, exact.get(word.origin, word.weight)), VARIANT_WEIGHT
        if loosely and word.origin in FRAMING:
            word.trust *= FRAMING_WEIGHT
        word.weight *= word.trust
    kept = sorted(words, key=lambda word: -word.weight)
    origins = set(list(dict.fromkeys(word.origin for word in kept))[:MOST_TERMS])
    kept = [word for word in kept if word.origin in origins]
    for shelf, roles in SHELVES.items():
        if scope.roles.intersection(roles) and scope.files != frozenset():
            _read_shelf(db, shelf, kept, scope)
    return kept


def rarities(db: sqlite3.Connection, wanted: list[str]) -> dict[str, float]:
    """The weight of each term. One that no passage holds weighs as if one did."""
    total = int(recall(db, "passages") or 0)
    counts = {word.term: sum(word.counts.values()) for word in _counted(db, wanted, variants=False)}
    return {term: rarity(counts.get(term, 1), total) for term in wanted}


def rarity(count: float, total: int) -> float:
    return math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))


def _counted(db: sqlite3.Connection, wanted: list[str], variants: bool) -> list[Word]:
    origins = {term: term for term in wanted}
    if variants and len(wanted) <= MOST_TERMS:
        origins = {form: term for term in wanted for form in _forms(db, term)} | origins
    words: dict[str, Word] = {}
    for shelf in SHELVES:
        counts = f"SELECT term, doc FROM {shelf}_terms WHERE term IN ({','.join('?' * len(origins))})"
        for term, count in db.execute(counts, list(origins)):
            words.setdefault(term, Word(term, origins[term], {})).counts[shelf] = count
    return list(words.values())


def _forms(db: sqlite3.Connection, term: str) -> list[str]:
    """Words that start with `term` or that it starts with, as `config` and `configuration` do."""
    if len(term) < _STEM or not term.isalpha():
        return []
    longer: Counter[str] = Counter()
    for shelf in SHELVES:
        following = f"SELECT term, doc FROM {shelf}_terms WHERE term >= ? AND term < ? LIMIT 20"
        longer.update({form: n for form, n in db.execute(following, (term + "a", term + "{")) if form.isalpha()})
    return [form for form, _ in longer.most_common(3)] + [term[:end] for end in range(_STEM, len(term))]


def _read_shelf(db: sqlite3.Connection, shelf: str, words: list[Word], scope: Scope) -> None:
    budget = left = int(POSTINGS / scope.share)
    bounds = (key_of(min(scope.files)), key_of(max(scope.files) + 1)) if scope.files else (0, 2**63 - 1)
    newest = f"SELECT rowid FROM {shelf}(?) WHERE rowid >= ? AND rowid < ? ORDER BY rowid DESC LIMIT ?"
    rare: list[str] = []
    for word in sorted((word for word in words if shelf in word.counts), key=lambda word: word.counts[shelf]):
        match = f'"{word.term}"'
        if rare and word.counts[shelf] > left:
            match = f"{match} AND ({' OR '.join(rare)})"
        else:
            rare.append(match)
            left -= word.counts[shelf]
        keys = json.loads(
            db.execute(f"SELECT json_group_array(rowid) FROM ({newest})", (match, *bounds, budget)).fetchone()[0]
        )
        if scope.files is not None:
            keys = [key for key in keys if key >> FILE_SHIFT in scope.files]
        if not scope.roles.issuperset(SHELVES[shelf]):
            keys = [key for key in keys if key & ROLE_MASK in scope.roles]
        word.keys += keys


def by_origin(words: list[Word]) -> Iterator[dict[int, float]]:
    """For each term of the query: the passages that hold a form of it, with the weight of the best form."""
    merged: dict[str, dict[int, float]] = {}
    for word in reversed(words):
        merged.setdefault(word.origin, {}).update(dict.fromkeys(word.keys, word.weight))
    return iter(merged.values())


def summed(parts: Iterable[dict[int, float]]) -> dict[int, float]:
    total: dict[int, float] = {}
    for part in sorted(parts, key=len, reverse=True):
        shared = {key: total[key] + part[key] for key in part.keys() & total.keys()}
        total |= part
        total |= shared
    return total


def best_rows(db: sqlite3.Connection, scores: dict[int, float], scope: Scope, count: int) -> list[Row]:
    """Load the `count` best passages that `scope` admits. Of equals, the ones captured last are taken."""
    ranked = iter(sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True))
    rows: list[Row] = []
    while len(rows) < count and (keys := list(islice(ranked, count))):
        rows += filter(scope.admits, rows_at(db, keys))
    return rows


def bm25(words: list[Word], held: list[str]) -> float:
    """The score of a passage whose terms are `held`. Each term of the query counts by its best form."""
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(held) / USUAL_LENGTH)
    present = set(held)
    best: dict[str, float] = {}
    for word in words:
        if word.term in present:
            times = held.count(word.term)
            score = word.weight * times * (SATURATION + 1) / (times + damping)
            best[word.origin] = max(score, best.get(word.origin, 0.0))
    return sum(best.values())

"""The signals that tell one fact in two wordings from two facts that look alike."""

from __future__ import annotations

import re
from itertools import combinations

from dreaming.judges.pairs.alignment import Side, Word, is_light
from dreaming.language.cues import cues
from dreaming.language.grammar import main_verb
from dreaming.language.sentences import plain
from dreaming.merging.fidelity import clashes, missing

_OPPOSITES = [
    set(words.split())
    for words in ("before after", "least most", "above below", "more less fewer", "over under", "with without",
                  "up down", "on off", "all some", "must may", "and or", "old new", "left right", "always only",
                  "first last", "inside outside", "always sometimes usually")
]  # fmt: skip
_CONDITIONS = frozenset("if when unless except only during while until".split())  # noqa: SIM905


def ruled_out(one: Side, other: Side) -> bool:
    """Whether two claims differ in a way that no score should outweigh."""
    return bool(clashes(one.text, other.text)) or _opposed(one, other) or _swapped(one, other) or flipped(one, other)


def flipped(one: Side, other: Side) -> bool:
    """Whether one claim denies what the other affirms."""
    return _denies(one) != _denies(other)


def surface(one: Side, other: Side) -> dict[str, float]:
    """Features that need no model. They are the same for either order of the claims."""
    sides = (one, other)
    heavy = [sum(not is_light(word) for word in side.reworded) for side in sides]
    return {
        "most covered": max(side.coverage for side in sides),
        "least covered": min(side.coverage for side in sides),
        "contained": float(min(heavy) == 0),
        "same words": float(max(heavy) == 0),
        "fewest reworded": min(*heavy, 4) / 2,
        "most reworded": min(max(heavy), 4) / 2,
        "both detailed": float(all(side.details for side in sides)),
        "substituted": float(bool(_slots(one) & _slots(other))),
        "subjects differ": sum(_own_subject(side) for side in sides) / 2,
        "both subjects differ": float(all(_own_subject(side) for side in sides)),
        "narrowed": float(any(_narrowed(side) for side in sides)),
        "conditional": float(sum(any(word.text in _CONDITIONS for word in side.words) for side in sides) == 1),
        "own values": sum(bool(missing(side.text, side.other)) for side in sides) / 2,
        "shared value": float(any(w.shared and re.search(r"[\d/_.]", w.text) for w in one.words if w.meaningful)),
    }


def _denies(side: Side) -> bool:
    """Whether a negation governs words that both claims have."""
    for number, word in enumerate(side.words):
        if "negation" in cues(word.text):
            governed = [later for later in side.words[number + 1 : number + 6] if later.meaningful][:2]
            if any(later.shared for later in governed) or not governed:
                return True
    return False


def _opposed(one: Side, other: Side) -> bool:
    first, second = ({word.text for word in side.words} for side in (one, other))
    negated = any(
        word.removeprefix(prefix) in theirs - ours
        for ours, theirs in ((first, second), (second, first))
        for word in ours - theirs
        for prefix in ("un", "non-", "non", "in", "dis", "a")
        if len(word) > 5
    )
    return negated or any(words & (first - second) and words & (second - first) for words in _OPPOSITES)


def _swapped(one: Side, other: Side) -> bool:
    """Whether two words have changed places around a third, in claims of the same voice."""
    if _passive(one) != _passive(other):
        return False
    first, second = (_roles(side) for side in (one, other))
    both = [word for word in first if word in second and first[word] != second[word]]
    return any(first[a] == second[b] and first[b] == second[a] for a, b in combinations(both[:30], 2))


def _roles(side: Side) -> dict[str, str]:
    """The word before each meaningful word, articles aside."""
    roles, before = {}, ""
    for word in side.words:
        if word.meaningful:
            roles.setdefault(word.text, before)
        if word.text not in ("the", "a", "an"):
            before = word.text
    return roles


def _passive(side: Side) -> bool:
    return bool(re.search(r"\b(?:is|are|gets?|be) \w+(?:ed|en|t) by\b", side.text))


def _slots(side: Side) -> set[tuple[str, str]]:
    """The words on either side of each run of its own words. Another claim with the same slot fills it differently."""
    slots: set[tuple[str, str]] = set()
    run: list[Word] = []
    before = ""
    for word in [*side.words, Word("", 0, 0, meaningful=False, shared=True)]:
        if word.own:
            run.append(word)
        elif word.text not in ("the", "a", "an"):
            if not all(map(is_light, run)):
                slots.add((before, word.text))
            run, before = [], word.text
    return slots


def _own_subject(side: Side) -> bool:
    verb = main_verb(side.text)
    subject = [word for word in side.words if word.end <= verb.start()] if verb else side.phrases[0][:3]
    return any(word.own and not is_light(word) for word in subject)


def _narrowed(side: Side) -> bool:
    """Whether it opens with a scope or condition of its own, or has one of its own anywhere."""
    opens = re.match(r"(?i)(?:in|on|for|at|with|under|from)\b", plain(side.text))
    scoped = [side.phrases[0]] if opens else []
    scoped += [detail for detail in side.details if detail[0].text in _CONDITIONS | {"for", "in"}]
    return any(word.own for phrase in scoped for word in phrase)

"""From the scores of a claim's readings to one finding. The latest evidence that is sure enough decides."""

from __future__ import annotations

import re

from dreaming.judges.base import Finding
from dreaming.judges.verdicts import attempts
from dreaming.judges.verdicts.reading import Reading
from dreaming.judges.verdicts.restating import narrowed, turned_round
from dreaming.judges.verdicts.shortlist import Scored, is_beside_the_point
from dreaming.judges.verdicts.signals import deciding_clause
from dreaming.judges.verdicts.weights import log_odds
from dreaming.language.cues import cues
from dreaming.language.overlap import bag, cover, words
from dreaming.language.values import find, values

CONTRADICTED = 0.7
SUPPORTED = 0.7
_OUTWEIGHS = 0.6
"""Support too weak to record is still enough to set an earlier contradiction aside."""
RESERVED = 0.7
"""The most confidence that a contradiction gets in the face of a reservation. A dream proposes at this."""
_GOOD_FIX, _GOOD_POINTED_FIX, _CLEAR_LEAD = 0.7, 0.5, 0.7
"""A wrong swap invents a fact. One must be this likely, and this far in log odds ahead of one with another value.

The tuned model has read the swap beside its evidence, and most of those it is unsure of differ only in their wording.
"""
_WORTH_QUOTING = 0.2
"""From here the words of a swap that is not made still show which clause has the news."""
_WORTH_ASKING = 0.8
"""What the tuned model must give a tool's output, in the face of a reservation, for a person to be asked."""
_SHOWN_ENOUGH = 0.9
"""Below this, output that nobody remarked on is too often about some other thing."""
_RESTATED = 0.9
"""The least confidence in the plainest kind of correction, of which the cases that are fitted on have few."""
_OUTREADS = 0.95
"""From here the tuned model tells a sentence's mood and subject better than single words do."""
_PLAIN_CONFLICT = 0.75
"""The signal for 95%, from which the tuned model's word outweighs the look of a repeat."""
_RESERVATIONS = "restored_later quoted claim_is_rough from_the_web hearsay not_ours passing_error".split()  # noqa: SIM905
_HINTS = """taken_back hypothetical hedge passing name_not_shown only_a_default rival_was_asked_for
    other_owner other_subject""".split()  # noqa: SIM905
"""Reservations that rest on one word."""
_ANAPHOR = re.compile(
    r"(?i)(?:(?!we |i )\w+,? ){0,2}?(?:th(?:at|is) one|it|they|theirs|those|he|she|his|hers)(?:'?(?:s|re))?\b"
)


def decide(scored: list[Scored]) -> tuple[Finding, Scored | None]:
    """The finding, and for a contradiction the reading that it rests on."""
    against = {id(one): _confidence(one) for one in scored}
    backing = [at for at, one in enumerate(scored) if one.support.p >= max(_OUTWEIGHS, against[id(one)])]
    since = scored[backing[-1] + 1 :] if backing else scored
    doubts = sorted((one for one in reversed(since) if against[id(one)] >= CONTRADICTED), key=lambda x: -against[id(x)])
    if doubts:
        deciding, correction = _correction(doubts)
        agreeing = [one for one in doubts if one is not deciding and correction and _fix(one) == correction]
        evidence = tuple(one.reading.evidence for one in (deciding, *agreeing[:1]))
        # The user's word on where a value holds outranks the output that shows the value.
        aside = any(x.reading.spoken and _is_elsewhere(x) and _fix(x) == correction for x in since if correction)
        confidence = min(against[id(doubts[0])], RESERVED if aside else 1.0)
        return Finding("contradicted", confidence, evidence, correction), deciding
    for one in reversed(since):
        if one.against.features["frame_window"] >= 0.5 and (correction := narrowed(one.reading)):
            return Finding("contradicted", CONTRADICTED, (one.reading.evidence,), correction), None
    if not any(scored[at].support.p >= SUPPORTED for at in backing):
        return Finding("unverified"), None
    best = [one for one in sorted(scored, key=lambda one: -one.support.p)[:3] if one.support.p >= SUPPORTED / 2]
    return Finding("supported", best[0].support.p, tuple(one.reading.evidence for one in best)), None


def _confidence(one: Scored) -> float:
    """The fitted probability, held down by the rules of evidence, which no weight may outvote."""
    reading, seen = one.reading, one.against.features
    if is_beside_the_point(one):
        return 0.0
    if seen.get("value_is_absent") and (seen["restored_later"] or _only_inside_a_path(reading)):
        return 0.0
    p = max(one.against.p, _RESTATED * _is_restated(one))
    if p < CONTRADICTED:
        # Not there, and then found elsewhere: worth a person's look, however unlike prose the output is.
        moved = seen.get("value_is_absent") and any(swap.features["worked_instead"] for swap, _ in one.fixes)
        return RESERVED if moved and p >= CONTRADICTED / 2 else p
    repeats = seen["values_repeated"] and seen["cover_said"] >= 0.7 and not seen.get("value_is_absent")
    opposed = seen["polarity_differs"] or seen.get("opinion", 0) > _PLAIN_CONFLICT or narrowed(reading)
    if (repeats or seen.get("follows", 0) > 0.9) and not opposed:
        return 0.0
    clause = deciding_clause(reading, one.fixes[0][0] if _fix(one) else None)
    is_faint = _is_tuned(one) and p < _WORTH_ASKING and not (reading.spoken or seen.get("value_is_absent"))
    reserved = p / 2 if is_faint else RESERVED
    moods = cues(clause) if reading.spoken and not reading.choice else frozenset()
    if "reported" in moods or seen["other_setting"] == 1 or any(map(seen.get, _RESERVATIONS)):
        return reserved
    if _misfits(one) or (reading.spoken and _means_what_was_asked_for(one, clause)):
        return reserved
    if _is_tuned(one) and p >= _OUTREADS:
        return p
    # A reply may name no subject, but then something near it must, or the claim's own value must be refused.
    unnamed = not (reading.part.about_user or seen["subject_window"] or seen["value_denied"] or seen["rival_worked"])
    if moods & {"question", "plan", "addition"} or unnamed or _is_elsewhere(one) or any(map(seen.get, _HINTS)):
        return reserved
    if _is_tuned(one) and p < _SHOWN_ENOUGH and not (reading.spoken or attempts.failed(reading.turn)):
        return RESERVED
    return p


def _misfits(one: Scored) -> bool:
    """A word in the place of a figure shows that the evidence was read as being about another attribute."""
    return any(
        fix.p >= _GOOD_POINTED_FIX and swap.old.text[0].isdigit() and not _has_a_figure(swap.new.text)
        for swap, fix in one.fixes[:1]
    )


def _has_a_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) or any(value.kind in ("number", "time", "day") for value in values(text))


def _means_what_was_asked_for(one: Scored, clause: str) -> bool:
    """A pronoun goes back to the user's request. If that does not name the claim's subject, it may name another."""
    asked = any(turn.role == "user" for turn in one.reading.excerpt.before[-3:])
    return asked and bool(_ANAPHOR.match(clause)) and one.against.features["subject_window"] < 0.5


def _is_tuned(one: Scored) -> bool:
    return one.against.model.startswith("tuned")


def _is_restated(one: Scored) -> bool:
    """Whether the user says the whole assertion over, with another value of the same kind and not a word more."""
    reading, seen = one.reading, one.against.features
    if not (reading.spoken and _fix(one)) or reading.cues - {"change", "objection"} or seen["old_affirmed"]:
        return False
    swap = one.fixes[0][0]
    restated, said = reading.part.restated(swap.claim).words, words(reading.key)
    alike = cover(restated, bag(reading.key)) == cover(said, frozenset().union(*restated)) == 1
    return alike and bool(swap.features["same_kind"]) and len(restated) > 2


def _is_elsewhere(one: Scored) -> bool:
    """Whether a reading may speak of another place or thing. To deny the claim's own value is to speak of it."""
    seen = one.against.features
    only_named = seen["other_setting"] and not (one.reading.spoken and (seen["value_denied"] or seen["change"]))
    return bool(seen["other_setting"] == 1 or only_named or (seen.get("elsewhere") and not seen["subject_whole"]))


def _only_inside_a_path(reading: Reading) -> bool:
    """When `/a/b/c` is missing, the fault may lie in `/a`, so it says nothing against a claim about `b/c`."""
    starts = [start for value in reading.part.values for start, _ in find(reading.attempt, value)]
    return all(start > 0 and reading.attempt[start - 1] == "/" for start in starts)


def _fix(one: Scored) -> str | None:
    if one.against.features.get("value_is_absent"):
        for swap, _ in one.fixes:
            if swap.features["worked_instead"]:
                return swap.claim
    if _misfits(one) or not one.fixes or one.fixes[0][1].p < (_GOOD_POINTED_FIX if _is_tuned(one) else _GOOD_FIX):
        return None
    best, odds = one.fixes[0][0], log_odds(one.fixes[0][1].p)
    close = [swap for swap, fix in one.fixes if odds - log_odds(fix.p) < _CLEAR_LEAD]
    rivals = close + [swap for swap, fix in one.fixes if _is_tuned(one) and fix.p >= _GOOD_POINTED_FIX]
    if not all(bag(swap.new.text) & bag(best.new.text) or swap.new == best.new for swap in rivals):
        return None
    return min(close, key=lambda swap: swap.old.kind == "word").claim


def _correction(doubts: list[Scored]) -> tuple[Scored, str | None]:
    """An exception if the user made one, else the best swap, with the user's words ahead of a tool's."""
    for one in doubts:
        if text := narrowed(one.reading):
            return one, text
    if mending := [one for one in doubts if _fix(one)]:
        best = max(mending, key=lambda one: one.fixes[0][1].p + one.against.p + 0.2 * one.reading.spoken)
        return best, _fix(best)
    best = next((one for one in doubts if one.reading.spoken), doubts[0])
    pointed = [swap.new.text for swap, fix in best.fixes[:1] if _is_tuned(best) and fix.p >= _WORTH_QUOTING]
    return best, turned_round(best.reading, *pointed)

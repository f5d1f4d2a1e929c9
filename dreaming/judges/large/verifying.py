"""Ask whether claims hold, and accept only the verdicts and corrections that the transcripts bear out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import msgspec

from dreaming.judges.base import Case, Finding
from dreaming.judges.large.asking import CONFIDENCE, Certainty, ask_in_batches, room, ungrounded
from dreaming.judges.large.exhibits import Citation, Exhibits, Lookup, Refused, abridged, locate
from dreaming.language.sentences import assertions
from memdir.search.terms import terms
from memdir.text import squeeze
from memdir.types import Turn, Verdict

if TYPE_CHECKING:
    from memdir import Memory
    from memdir.models.large import LargeModel

CLAIMS_PER_CALL = 8
_NUMBERS_PER_CLAIM = 100
_CONTEXT = 500
_PASSAGE = 1500
_HITS = 4


class Edit(msgspec.Struct):
    old: str
    new: str


class Ruling(msgspec.Struct):
    claim: int
    reasoning: str
    kind: Literal["fact", "rule"]
    citations: list[Citation]
    verdict: Verdict
    certainty: Certainty
    edit: Edit | None = None
    lookup: Lookup | None = None


class Rulings(msgspec.Struct):
    rulings: list[Ruling]


@dataclass
class _Hearing:
    """One claim before the model."""

    number: int
    case: Case
    exhibits: Exhibits
    finding: Finding | None = None
    objection: str = ""
    lookup: Lookup = field(default_factory=Lookup)


def verify(model: LargeModel, memory: Memory, cases: Sequence[Case]) -> list[Finding | None]:
    """A claim that no turn bears on costs no call."""
    answers = iter(
        ask_in_batches(
            model,
            [case for case in cases if case.excerpts],
            lambda case: _exhibits(case, 1, room(model)).tokens() + 100,
            CLAIMS_PER_CALL,
            lambda batch: _hear(model, memory, batch),
        )
    )
    return [next(answers) if case.excerpts else Finding("unverified") for case in cases]


def _hear(model: LargeModel, memory: Memory, cases: list[Case]) -> list[Finding | None]:
    """Ask, then once more about the claims for which the model wanted more or gave an answer that code refused."""
    hearings = [
        _Hearing(number, case, _exhibits(case, number * _NUMBERS_PER_CLAIM, room(model)))
        for number, case in enumerate(cases, 1)
    ]
    _ask(model, hearings, last=False)
    if again := [hearing for hearing in hearings if hearing.objection or hearing.lookup]:
        spare = room(model) * 3 // 2 - sum(hearing.exhibits.tokens() for hearing in again)
        for hearing in again:
            _look_up(memory, hearing, spare // len(again))
        _ask(model, again, last=True)
    return [hearing.finding for hearing in hearings]


def _ask(model: LargeModel, hearings: list[_Hearing], last: bool) -> None:
    claims = [
        {
            "number": hearing.number,
            "claim": hearing.case.claim,
            "written": f"{hearing.case.written:%Y-%m-%d %H:%M}" if hearing.case.written else "",
            "turns": hearing.exhibits.shown(),
            "objection": hearing.objection,
        }
        for hearing in hearings
    ]
    if (reply := model.ask("verify", Rulings, claims=claims, last=last)) is None:
        return
    rulings = {ruling.claim: ruling for ruling in reply.rulings}
    for hearing in hearings:
        ruling = rulings.get(hearing.number)
        if ruling and ruling.lookup and not last:
            hearing.lookup = ruling.lookup
            continue
        try:
            if ruling is None:
                raise Refused("it gave no ruling on this claim")
            hearing.finding = _finding(ruling, hearing)
        except Refused as refusal:
            hearing.objection = str(refusal)
            if last:
                hearing.finding = Finding("unverified")
                model.budget.count("refused")


def _finding(ruling: Ruling, hearing: _Hearing) -> Finding:
    if ruling.verdict == "unverified" or ruling.certainty == "unsure":
        return Finding("unverified")
    claim, evidence = hearing.case.claim, hearing.exhibits.evidence(ruling.citations)
    if ruling.kind == "rule" and evidence[0].role != "user":
        raise Refused("only the user's own words decide a rule")
    shown, confidence = hearing.exhibits.around(evidence), CONFIDENCE[ruling.certainty]
    if not set(terms(f"{claim.title} {claim.heading} {claim.before} {claim.text}")) & set(terms(shown)):
        confidence = CONFIDENCE["likely"]  # a true paraphrase, or a real quote about something else
    if ruling.verdict == "supported":
        if missing := ungrounded(claim.text, shown):
            raise Refused(f"the cited turns do not show {', '.join(missing)}, and partial support is not support")
        return Finding("supported", confidence, evidence)
    if ruling.edit is None:
        whole = len(assertions(claim.text)) == 1  # striking it would take its true parts too
        return Finding("contradicted", confidence if whole else CONFIDENCE["likely"], evidence)
    correction = _corrected(claim.text, ruling.edit, shown)
    if _parts_lost(claim.text, correction) > 1 or len(assertions(correction)) < len(assertions(claim.text)):
        confidence = CONFIDENCE["likely"]
    return Finding("contradicted", confidence, evidence, correction)


def _corrected(text: str, edit: Edit, shown: str) -> str:
    """Splice the edit into the claim, so that every word outside it stays."""
    text, new = squeeze(text), squeeze(edit.new)
    old = squeeze(edit.old) if edit.old.strip() and squeeze(edit.old) in text else locate(edit.old, text)
    if not old or text.count(old) != 1:
        raise Refused("the `old` words of its edit must stand in the claim exactly once")
    if invented := ungrounded(new, f"{text}\n{shown}"):
        raise Refused(f"its edit brings in {', '.join(invented)}, which the cited turns do not show")
    correction = squeeze(text.replace(old, new))
    if correction == text or not terms(correction) or len(new) > len(old) + 200:
        raise Refused("its edit must change the claim, by a few words")
    return correction


def _parts_lost(text: str, correction: str) -> int:
    """How many of a claim's assertions no longer have all their words."""
    kept = set(terms(correction))
    return sum(not kept.issuperset(terms(part)) for part in assertions(text))


def _exhibits(case: Case, first: int, tokens: int) -> Exhibits:
    """The excerpts of a case. Where they do not fit, their surroundings shrink first, and then the oldest go."""
    excerpts, context = list(case.excerpts), _CONTEXT
    while True:
        exhibits = Exhibits(first)
        for excerpt in excerpts:
            for turn in excerpt.before:
                exhibits.add(turn, abridged(turn.text, context))
            exhibits.add(excerpt.turn, _passage(excerpt.turn, excerpt.passage, 3 * context))
            for turn in excerpt.after:
                exhibits.add(turn, abridged(turn.text, context))
        if exhibits.tokens() <= tokens or (len(excerpts) == 1 and context < _CONTEXT):
            return exhibits
        excerpts, context = excerpts[context < _CONTEXT :], _CONTEXT // 3


def _passage(turn: Turn, passage: str, length: int = _PASSAGE) -> str:
    """A short turn is shown whole: the sentence after a passage may take it back."""
    return turn.text.strip() if len(turn.text) <= length else f"[…] {abridged(passage, length)} […]"


def _look_up(memory: Memory, hearing: _Hearing, tokens: int) -> None:
    def search(query: str) -> Iterator[tuple[Turn, str]]:
        # Only the projects that its excerpts came from: evidence from one project never changes another's note.
        paths = {excerpt.turn.path for excerpt in hearing.case.excerpts}
        sessions = memory.transcripts.sessions()
        projects = {session.project for session in sessions if session.path in paths}
        within = [session.path for session in sessions if session.project in projects]
        for hit in memory.index.find(query, limit=_HITS, paths=within if len(within) < len(sessions) else None):
            turn = memory.transcripts.turns(hit.path)[hit.turn]
            yield turn, _passage(turn, hit.text)

    hearing.exhibits.look_up(hearing.lookup, memory.transcripts.turns, search, tokens)

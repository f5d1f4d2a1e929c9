"""Doubtful lessons wait in the ledger, as hashes and pointers, until a second session shows the same."""

from __future__ import annotations

import re
from collections import defaultdict

from dreaming.evidence.records import Records
from dreaming.judges.base import Lesson
from dreaming.language.cues import cues
from dreaming.language.grammar import is_verb
from dreaming.language.overlap import words
from dreaming.language.sentences import clauses, plain, sentences
from dreaming.learning.playbook import read_rule
from dreaming.state import Dream
from memdir.types import Event, Evidence, Session, digest

_ENOUGH = 8
_REMOVES = re.compile(r"(?i)drop|remove|lose|skip|stop|avoid|cut|delete|rid|sin|sans|sem|ohne|без")


class Waiting:
    def __init__(self, dream: Dream) -> None:
        self._dream, self._records = dream, Records(dream.memory)
        self._by_word: defaultdict[str, list[Event]] = defaultdict(list)
        for event in dream.memory.ledger.events("lead"):
            self._index(event)

    def others(self, lesson: Lesson, session: Session) -> list[Evidence]:
        """Let a lesson wait, and return a quote from each other session of the project that showed it too."""
        signature, source = _signature(lesson), digest(session.id)
        project = digest(self._dream.memory.settings.project(session.project))
        leads = {
            lead["session"]: lead
            for word in sorted(signature)
            for lead in self._by_word.get(word, ())
            if lead["project"] == project and _alike(signature, set(lead["words"]))
        }
        if signature and not leads.pop(source, None):
            event = {"kind": "lead", "project": project, "session": source, "words": sorted(signature)}
            self._dream.events.append(event | {"evidence": self._records.pointers(lesson.evidence[-1:])})
            self._index(self._dream.events[-1])
        quotes = self._records.quotes(at for lead in list(leads.values())[-_ENOUGH:] for at in lead["evidence"])
        return [quote for quote in quotes if not _is_saved_prompt(quote, lesson.evidence[0])]

    def _index(self, lead: Event) -> None:
        for word in lead.get("words", ()):
            self._by_word[word].append(lead)


def _signature(lesson: Lesson) -> set[str]:
    """Hashes of what a lesson is for and against, too short to give its words away."""
    if lesson.kind == "fix" and (rule := read_rule(lesson.text)):
        return {digest(rule.trouble, rule.remedy.text, size=8)}
    signature = set()
    for clause in (clause for sentence in sentences(plain(lesson.evidence[0].quote)) for clause in clauses(sentence)):
        against = False
        for chunk in clause.split():
            turns_against = "negation" in cues(chunk) or bool(_REMOVES.fullmatch(chunk))
            against |= turns_against
            if not chunk.isascii() or not (turns_against or is_verb(chunk)):
                signature |= {digest(against, word[0], size=5) for word in words(chunk)}
    return signature


def _alike(one: set[str], other: set[str]) -> bool:
    common, sizes = len(one & other), sorted((len(one), len(other)))
    return common >= 0.6 * sizes[0] and common >= 0.1 * sizes[1]


def _is_saved_prompt(one: Evidence, other: Evidence) -> bool:
    """One long sentence typed twice is a template, not a second thought."""
    return one.role == "user" and one.quote == other.quote and len(one.quote) > 50

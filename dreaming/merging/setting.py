"""A claim in its note: whether its subject comes from its surroundings, and whether they can do without it."""

from __future__ import annotations

import re
from bisect import bisect_right

from dreaming.language.content import content, overlap
from dreaming.language.grammar import VERBS
from dreaming.language.sentences import plain
from dreaming.language.values import literals
from memdir.notes.blocks import Block
from memdir.notes.claims import without_suffix
from memdir.notes.note import Note, whole_lines
from memdir.types import Claim

_LEANS = re.compile(
    r"(?i)^\W*(?:so|but|and|or|then|thus|hence|therefore|however|instead|otherwise|also|because|yet|still|which|both"
    r"|see|related|by \w+ing|neither|either"
    r"|such|same|here|why|how to apply|for example|e\.g|first|second|third|finally|next"
    r"|the (?:same|other|reason|result|former|latter|exception))\b"
    r"|^(?:\S+\s+){0,4}?(?:it|they|them|he|she)\b|^(?:\S+\s+)?(?:this|these|those|its|their|his|her)\b"
    r"|^(?:that|there(?! is| are))\b|^[这它其そこ]"
)
_LABELLED = re.compile(r"\*\*|__|[^\s:`]+(?: [^\s:`]+){0,2}(?::\s|：)")
_BARE_ATTRIBUTE = re.compile(r"(?i)(?:the )?(?:default |current |max\w* |min\w* )?\w+ (?:is|are) \S+(?: \S+){0,2}$")
_UNNAMED = re.compile(r"(?i)the (?:service|app|job|server|script|tool|client|project|module|device|team|repo\w*)\b")
_DATED = re.compile(r"\d{4}-\d\d-\d\d|\bv?\d+\.\d+\.\d+")
_ALTERNATIVES = [
    content(words)
    for words in (
        "production prod staging development dev qa sandbox local ci preview",
        "linux macos mac windows ios android web desktop mobile",
        "frontend backend api worker client server",
    )
]
_LIST_OF_FACTS = 4
"""A paragraph with more sentences than this, or with a long one, is taken for an argument."""
_LONG_SENTENCE = 120
_ESSAY = 10
"""So is a note with more sentences of prose than this."""


def is_record(note: Note, claim: Claim) -> bool:
    """Whether a claim stands in a log or a release's notes, which say what held on one day."""
    return bool(_DATED.search(note.path) or _DATED.search(claim.heading))


def stands_alone(note: Note, claim: Claim) -> bool:
    """Whether a claim is a statement of its own: no step, fragment or pointer, and nothing that leans on the last."""
    block = note.blocks[_block_at(note, claim)]
    if claim.kind == "row":
        return True
    marker = note.text[whole_lines(note.text, block.start, block.start)[0] : block.start]
    fragment = block.kind == "paragraph" and not plain(claim.text).rstrip(')"*_').endswith((".", "!", "。"))
    return not (block.parent or fragment or re.search(r"[\d>]|\[[xX]\]", marker) or _leans(claim.text))


def is_removable(note: Note, claim: Claim) -> bool:
    """Whether the note still reads well without this claim."""
    at = _block_at(note, claim)
    block = note.blocks[at]
    source = _source(note, block)
    if note.pinned or is_record(note, claim) or is_essay(note) or not stands_alone(note, claim):
        return False
    if without_suffix(source) != source or source.rstrip("*").endswith((":", "：")):
        return False
    if claim.kind == "row":
        return sum(other.kind == "row" and other.unit == block.unit for other in note.blocks) > 1
    mates = [other for other in note.claims if block.start <= other.start < block.end]
    if len(mates) > 1 and (
        len(mates) > _LIST_OF_FACTS
        or block.kind == "item"
        or is_labelled(source)
        or any(len(other.text) > _LONG_SENTENCE for other in mates)
        or any(_leans(other.text) for other in mates if other.start > claim.start)
    ):
        return False
    following = note.blocks[at + 1] if at + 1 < len(note.blocks) else None
    if following is None or following.kind == "heading" or claim != mates[-1]:
        return True
    leans = following.kind == "code" or (following.kind != "item" and _leans(_source(note, following)))
    return following.unit != block.unit and not leans


def is_essay(note: Note) -> bool:
    """Whether a note argues a point, rather than listing facts."""
    prose = sum(claim.kind == "sentence" for claim in note.claims)
    reasoned = any(block.kind == "paragraph" and _source(note, block).startswith("**") for block in note.blocks)
    return (reasoned or prose > _ESSAY) and prose > len(note.claims) / 3


def is_labelled(text: str) -> bool:
    """Whether it opens with a label, as in `Owner: Dana` or `**Why:**`."""
    return bool(_LABELLED.match(text))


def differ_in_subject(one: Claim, first: Note, other: Claim, second: Note) -> bool:
    """Whether two claims may only look alike, each being about whatever its own note or section is about."""
    names = [_place(claim, alone=first is second) for claim in (one, other)]
    said = content(one.text) & content(other.text)
    here, there = (content(name) for name in names)
    only_here, only_there = here - there, there - here
    if here == there or (only_here | only_there) & said:
        return False
    if _lacks_subject(one, other) and _lacks_subject(other, one):
        return True
    if not (only_here and only_there):
        return False
    heads = [re.findall(r"[^\W\d_]+", name.lower())[-1:] for name in names]
    if heads[0] == heads[1] or any(only_here & words and only_there & words for words in _ALTERNATIVES):
        return True
    if is_essay(first) or is_essay(second):
        return False  # reasoned notes share their labels, whatever they are about
    beside_one, beside_other = _beside(first, one), _beside(second, other)
    if _is_about(beside_one, only_here) and _is_about(beside_other, only_there):
        return True
    return any(_same_form(a, b) for a in beside_one for b in beside_other)


def _block_at(note: Note, claim: Claim) -> int:
    return bisect_right(note.blocks, claim.start, key=lambda block: block.start) - 1


def _source(note: Note, block: Block) -> str:
    return note.text[block.start : block.end]


def _leans(text: str) -> bool:
    return bool(_LEANS.search(plain(text)))


def _place(claim: Claim, *, alone: bool) -> str:
    heading = claim.heading.rpartition(" > ")[0] if claim.kind == "row" else claim.heading
    return heading if alone else f"{claim.title} {heading}"


def _lacks_subject(claim: Claim, partner: Claim) -> bool:
    text = plain(claim.text)
    opening = text.partition(" ")[0].lower()
    verb_first = opening.endswith("s") and opening[:-1] in VERBS and not re.match(r"\S+ (?:are|\w+[^s\W]) \w+ ", text)
    verb_first = verb_first or bool(re.match(r"(?i)\w+(?:s|ed) (?:on|in|at|by|to|with|every|from|via)\b", text))
    if claim.kind == "row":
        return partner.kind == "row"
    short = len(content(text)) < 2 or (bool(_LABELLED.match(text)) and len(text.split()) <= 6)
    return short or verb_first or _leans(text) or bool(_BARE_ATTRIBUTE.match(text) or _UNNAMED.match(text))


def _beside(note: Note, claim: Claim) -> list[str]:
    section = [other for other in note.claims if other.heading == claim.heading and other.text != claim.text]
    return [other.text for other in sorted(section, key=lambda other: abs(other.start - claim.start))[:12]]


def _is_about(texts: list[str], name: frozenset[str]) -> bool:
    return any(name & content(" ".join(text.split()[:3])) for text in texts)


def _same_form(one: str, other: str) -> bool:
    """Whether two lines are one template, filled in differently."""
    if one == other:
        return False
    bare = [content(text) - content(" ".join(literals(text))) for text in (one, other)]
    starts = [plain(text).lower().split()[:2] for text in (one, other)]
    labels = [match[0] if (match := _LABELLED.match(plain(text))) else text for text in (one, other)]
    filled = set(literals(one)) != set(literals(other)) and overlap(*bare) >= 0.75
    return filled or labels[0] == labels[1] or (starts[0] == starts[1] and overlap(*bare) >= 0.5)

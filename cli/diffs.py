"""Changes and their evidence, as a person reads them in a terminal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .common import Part, day, say

if TYPE_CHECKING:
    from dreaming.explaining import Said
    from memdir.types import Edit, Evidence

_STYLES = {"+": "green", "-": "red", "@": "dim"}
ACTION_STYLES = {"correct": "yellow", "dispute": "red", "learn": "green", "merge": "cyan", "undo": "magenta"}


def print_edits(edits: Iterable[Edit], *, context: int = 2, indent: str = "") -> None:
    from dreaming.proposals import diff

    for edit in edits:
        state = " (new)" if edit.before is None else " (removed)" if edit.after is None else ""
        say(indent, (edit.path + state, "bold"))
        for line in diff(edit, context).split("\n")[3:-1]:
            say(indent, ("  ⋯" if line[0] == "@" else f"{line[0]} {line[1:]}".rstrip(), _STYLES.get(line[0], "")))


def print_evidence(evidence: Evidence, excerpt: Iterable[Said] = (), *, indent: str = "  ") -> None:
    """Who said it and where; then the excerpt with the quote marked, or the quote alone."""
    say(indent, (f"{evidence.role}, {day(evidence.time)}", "cyan"), (f"  {evidence.ref}", "dim"))
    turns = list(excerpt)
    for said in turns:
        before, quote, after = said.text.partition(" ".join(evidence.quote.split()))
        cited = said.line == evidence.line
        words: list[Part] = [before, (quote, "bold"), after] if cited else [(said.text, "dim")]
        say(indent, "> " if cited else "  ", (f"{said.role:>9}: ", "dim"), *words)
    if not turns:
        say(indent, f'> "{evidence.quote}"')

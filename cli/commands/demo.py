from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..common import Json, JudgeName, count, emit, progress_for, say
from ..reports import print_report, report_fields


def demo(
    ctx: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="An empty folder. The default is a temporary one.")] = None,
    judge: Annotated[JudgeName, typer.Option(help="rules needs no download.")] = JudgeName.LOCAL,
    json: Json = False,
) -> None:
    """Dream over a copy of a sample memory, and show what changed.

    Example: memctl demo
    """
    import dreaming
    from dreaming.demo import sample_memory

    memory = sample_memory(folder, progress_for(ctx))
    if not json:
        notes, sessions = count(len(memory.notes()) - 1, "note"), count(len(memory.transcripts.sessions()), "session")
        say(f"A plant nursery's memory: {notes} and {sessions}. Dreaming…\n")
    report = dreaming.dream(memory, judge=judge)
    if json:
        return emit({"memory": memory.root, **report_fields(report)})
    print_report(report, diffs=True, hints=False)
    say("\nThe memory is yours to explore:")
    for command in (f"cd {shlex.quote(str(memory.root))}", "memctl why pot sizes", "git log -p", "memctl browse"):
        say("  ", (command, "bold"))
    return None

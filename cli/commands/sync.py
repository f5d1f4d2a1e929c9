"""`memctl sync`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from ..common import Json, Quiet, Yes, confirm, count, emit, open_memory, say


def sync(
    ctx: typer.Context,
    remote: Annotated[
        str | None, typer.Argument(metavar="[REMOTE]", help="A git remote's name or address. It is remembered.")
    ] = None,
    yes: Yes = False,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Share the memory with other machines, through a git remote.

    Example: memctl sync git@example.com:you/memory.git
    """
    from memdir import sync as syncing

    def consent(notice: str) -> bool:
        say(notice, err=True)
        return confirm("Go on?", yes=yes or not sys.stdin.isatty())

    report = syncing.sync(open_memory(ctx, quiet=quiet), remote, consent=consent)
    if as_json:
        emit(report)
    elif not quiet:
        moved = f"took {count(report.pulled, 'commit')}, sent {report.pushed:,}"
        say(f"Synced with {report.remote}: {moved if report.pulled or report.pushed else 'nothing new'}.")
        for path in report.conflicts:
            say(("Conflict: ", "bold yellow"), f"both sides changed {path}. Both versions are kept: memctl review")

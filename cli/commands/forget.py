"""`memctl forget`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from ..common import PARTLY_DONE, Json, Yes, confirm, count, emit, open_memory, say

if TYPE_CHECKING:
    from memdir.forget import ForgetReport
    from memdir.forget.targets import Kind

_MANY_CLAIMS = 20
_LISTED = 12


def forget(
    ctx: typer.Context,
    what: Annotated[str, typer.Argument(metavar="WHAT", help="A note's path, a session's path or id, or some words.")],
    note: Annotated[bool, typer.Option("--note", help="WHAT names a note.")] = False,
    session: Annotated[bool, typer.Option("--session", help="WHAT names a session.")] = False,
    text: Annotated[bool, typer.Option("--text", help="WHAT is the words to forget.")] = False,
    purge: Annotated[bool, typer.Option("--purge", help="Erase it from git's history too, for good.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove a note, a session or some text, and all that came of it.

    Example: memctl forget "14 Alder Road" --purge
    """
    from memdir import forget as forgetting
    from memdir.errors import UsageError
    from memdir.sync import has_synced

    flags: dict[Kind, bool] = {"note": note, "session": session, "text": text}
    kinds = [kind for kind, given in flags.items() if given]
    if len(kinds) > 1:
        raise UsageError("Give only one of --note, --session and --text.")
    memory, kind = open_memory(ctx), next(iter(kinds), None)
    report = None
    if dry_run or not yes:
        report = forgetting.forget(memory, what, kind=kind, purge=purge, dry_run=True)
        if not dry_run and (purge or (report.kind == "text" and report.claims > _MANY_CLAIMS)):
            _list(report, "Would delete", "Would change", err=True)
            if purge and has_synced(memory):
                say("Sync every machine first: after a purge, each of the others must clone afresh.", err=True)
            question = "Rewrite all of history? This cannot be undone." if purge else f"Remove {report.claims} claims?"
            if not confirm(question, yes=False):
                raise UsageError("Nothing was forgotten, as it was not confirmed.", "Add --yes to go ahead.")
    if not dry_run or report is None:
        report = forgetting.forget(memory, what, kind=kind, purge=purge)
    if as_json:
        emit(report)
    elif dry_run:
        _list(report, "Would delete", "Would change")
    else:
        _tell(report)
    if report.scan and report.scan.remaining:
        raise typer.Exit(PARTLY_DONE)


def _list(report: ForgetReport, deleted: str, changed: str, err: bool = False) -> None:
    for verb, paths in ((deleted, report.deleted), (changed, report.changed)):
        shown = [path for path in paths if not path.startswith("ledger/") and not path.endswith(".meta.json")]
        for path in shown[:_LISTED]:
            say(f"{verb} {path}", err=err)
        if shown[_LISTED:]:
            say(f"{verb} {count(len(shown) - _LISTED, 'more file')}", err=err)
    if not report.deleted and not report.changed:
        say("No file holds it now.", err=err)


def _tell(report: ForgetReport) -> None:
    _list(report, "Deleted", "Changed")
    claims = f" and removed {count(report.claims, 'claim')}" if report.claims else ""
    say(f"Forgot the {report.kind}{claims}. Capture and dreams will not bring it back.")
    if report.related:
        what = "Transcript lines that say the same" if report.kind == "note" else "Notes that the agent wrote in it"
        say(f"{what} stay: {', '.join(report.related[:_LISTED])}")
    if report.scan is None:
        where = "It is still" if report.deleted or report.changed else "It may still be"
        say(f"{where} in git's history. To erase it there, run the same command with --purge.")
    elif report.scan.remaining:
        say(("Not fully erased. ", "bold red"), f"These objects still hold it: {', '.join(report.scan.remaining)}")
    else:
        say(f"Erased from history: none of the {count(report.scan.objects, 'object')} in git holds it.")
        say("Remotes, other clones, backups and the agent's own files keep their copies. Rotate a leaked credential.")

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..common import PARTLY_DONE, Json, Quiet, count, emit, open_memory, say
from ..diffs import ACTION_STYLES, print_edits

if TYPE_CHECKING:
    from dreaming.report import Entry, Report

_LIMITS = "Limits"


class JudgeName(StrEnum):
    RULES = "rules"
    LOCAL = "local"


def dream(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Show the diffs and write nothing.")] = False,
    review: Annotated[bool, typer.Option("--review", help="Propose every change instead of making it.")] = False,
    judge: Annotated[JudgeName | None, typer.Option(help="Embedded models (the default), or rules alone.")] = None,
    model: Annotated[str | None, typer.Option(help="A litellm name, claude, codex, or a command of yours.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Dream over every registered memory.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read and judge on the Dask cluster with this scheduler.")
    ] = None,
    max_calls: Annotated[int | None, typer.Option(min=0, help="Model calls.", rich_help_panel=_LIMITS)] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, help="Model tokens.", rich_help_panel=_LIMITS)] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="US dollars.", rich_help_panel=_LIMITS)] = None,
    max_minutes: Annotated[float | None, typer.Option(min=0, help="Minutes.", rich_help_panel=_LIMITS)] = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Check the notes against the sessions, learn, merge and mend: one commit per change.

    Example: memctl dream --dry-run
    """
    import dreaming
    from memdir import Memory
    from memdir.errors import MemdirError
    from memdir.models.budget import Budget
    from memdir.store.locate import all_registered

    from ..progress import ConsoleProgress

    def run(memory: Memory) -> Report:
        budget = Budget(max_calls, max_tokens, max_cost, max_minutes)
        report = dreaming.dream(
            memory, judge=judge, model=model, dry_run=dry_run, review=review, budget=budget, cluster=cluster
        )
        if not (json or quiet):
            print_report(report)
        for failure in report.failures:
            say(("Stopped early: ", "bold red"), failure, err=True)
        return report

    if not every:
        report = run(open_memory(ctx, quiet=quiet))
        if json:
            emit(report_fields(report))
        raise typer.Exit(PARTLY_DONE if report.failures else 0)
    results: list[dict[str, Any]] = []
    for root in all_registered():
        if not (json or quiet):
            say((str(root), "bold"))
        try:
            results.append({"memory": root, **report_fields(run(Memory(root, progress=ConsoleProgress(quiet=quiet))))})
        except MemdirError as error:
            say(("Error: ", "bold red"), f"{root}: {error}", err=True)
            results.append({"memory": root, "failures": [str(error)]})
    if json:
        emit({"dreams": results})
    elif not results and not quiet:
        say("No memory is registered. Register one with: memctl connect")
    raise typer.Exit(PARTLY_DONE if any(result["failures"] for result in results) else 0)


def print_report(report: Report, *, diffs: bool = False, hints: bool = True) -> None:
    if report.idle:
        say("Nothing is new since the last dream.")
        return
    for entry in report.changes:
        commit = f"{entry.commit[:7]} " if entry.commit else ""
        say((commit, "dim"), (f"{entry.action:8}", ACTION_STYLES.get(entry.action, "blue")), entry.subject)
        if report.dry_run or (diffs and entry.action != "wiki"):
            print_edits(entry.edits, context=0 if diffs else 2, indent="    ")
            say()
    for entry in report.proposals:
        say((f"{entry.id}  ", "dim"), ("propose ", "magenta"), entry.subject)
        if report.dry_run:
            print_edits(entry.edits, indent="    ")
            say()
    made = count(len(report.changes), "change")
    proposed = f" and {count(len(report.proposals), 'proposal')}" if report.proposals else ""
    what = f"A dream would make {made}{proposed}" if report.dry_run else f"Dream {report.id} made {made}{proposed}"
    say((what, "bold"), f" (judge: {report.judge}).")
    for label, numbers in (("Work", report.counts), ("Skipped", report.skipped)):
        if numbers:
            say((f"{label}: " + "; ".join(f"{name}: {n:,}" for name, n in numbers.items()), "dim"))
    for label, usage in (("Model", report.usage), ("Still to ask the model", report.usage.get("estimate") or {})):
        if usage.get("calls"):
            cost = "cost unknown" if usage.get("cost") is None else f"${usage['cost']:.2f}"
            say(f"{label}: {count(usage['calls'], 'call')}, {count(usage['tokens'], 'token')}, {cost}.")
    if report.unfinished:
        say("Some work is left, which the next dream takes up.")
    if hints and not report.dry_run:
        if report.changes:
            say("Read the changes with `memctl diff`, or take them back with `memctl undo`.")
        if report.proposals:
            say("Decide on the proposals with `memctl review`.")


def report_fields(report: Report) -> dict[str, Any]:
    from dreaming.gating.proposals import diff

    def fields(entry: Entry, key: str) -> dict[str, Any]:
        shown = {name: getattr(entry, name) for name in (key, "action", "subject", "reason", "paths", "evidence")}
        return shown | ({"diff": "".join(map(diff, entry.edits))} if report.dry_run else {})

    return vars(report) | {
        "changes": [fields(entry, "commit") for entry in report.changes],
        "proposals": [fields(entry, "id") for entry in report.proposals],
    }

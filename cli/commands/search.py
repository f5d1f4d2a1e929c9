"""`search` and `context`."""

import os
import re
from dataclasses import fields
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ..common import Json, Part, day, emit, open_memory, say

if TYPE_CHECKING:
    from memdir.search.ranking import Hit

Query = Annotated[
    list[str], typer.Argument(metavar="QUERY", help="Any words. Put `--` before one that starts with `-`.")
]
Deep = Annotated[bool, typer.Option("--deep", help="Search by meaning too, with two small local models.")]
Project = Annotated[str | None, typer.Option(metavar="NAME", help="Only this project, and what belongs to all.")]
_SHOWN = 240


def search(
    ctx: typer.Context,
    query: Query,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many hits.")] = 10,
    deep: Deep = False,
    context: Annotated[int, typer.Option(min=0, metavar="N", help="Show N turns on each side, and all in full.")] = 0,
    kind: Annotated[list[str] | None, typer.Option(help="note, transcript, document or wiki. Repeatable.")] = None,
    role: Annotated[list[str] | None, typer.Option(help="user, assistant, call or result. Repeatable.")] = None,
    project: Project = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's sessions.")] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="A date, a month, or an age such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The same; a date or month is included.")] = None,
    json: Json = False,
) -> None:
    """Search notes and sessions together.

    Example: memctl search "staging port" --role user --since 30d --context 1
    """
    from memdir.search.periods import bound
    from memdir.search.scope import Filters, doubts

    memory, text, now = open_memory(ctx), " ".join(query), datetime.now(UTC)
    start, end = bound(since, now) if since else None, bound(until, now, end=True) if until else None
    hits = memory.search(
        text,
        limit,
        deep,
        context=context,
        kind=kind or (),
        role=role or (),
        project=project,
        agent=agent,
        since=start,
        until=end,
    )
    filters = Filters(project=project, agent=agent, since=start, until=end)
    for doubt in memory.index.run(lambda db: list(doubts(memory, db, filters)), fresh=False):
        memory.progress.warn(doubt)
    if json:
        emit({"hits": list(map(hit_fields, hits))})
    elif hits:
        show_hits(hits, text, whole=bool(context), around=True)
    else:
        say("Nothing found." + ("" if deep else " Try other words, or --deep."), err=True)


def context(
    ctx: typer.Context,
    query: Query,
    budget: Annotated[int, typer.Option(min=0, metavar="TOKENS", help="The most tokens to print.")] = 2000,
    project: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default the current folder's, if memory knows it; `*` for all."),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Preload what this live session will need.")] = None,
    deep: Deep = False,
    json: Json = False,
) -> None:
    """Print what an agent should know for a task, within a token budget.

    Example: memctl context "deploy the shop to staging" --budget 1500
    """
    from memdir.search.scope import knows_project
    from memdir.store.projects import project_of
    from waking.anticipation import preloaded

    memory = open_memory(ctx)
    if project is None and knows_project(memory, here := project_of(os.getcwd())):
        project = here
    expected = preloaded(str(memory.root), session) if session else []
    gathered = memory.context(" ".join(query), budget, project=project, preloaded=expected, deep=deep)
    if json:
        emit(gathered)
    elif gathered.text:
        say(gathered.text)
    else:
        say("Nothing fits in that budget." if gathered.left_out else "Nothing found.", err=True)


def hit_fields(hit: "Hit") -> dict[str, object]:
    """A hit for `--json`, without its key, which means nothing outside the index."""
    own = {field.name: getattr(hit, field.name) for field in fields(hit) if field.name != "key"}
    return own | {"before": list(map(hit_fields, hit.before)), "after": list(map(hit_fields, hit.after))}


def show_hits(hits: "list[Hit]", query: str, *, whole: bool, around: bool) -> None:
    """Print each hit under its place, date and speaker, with the query's words marked."""
    from memdir.search.terms import terms

    asked = set(terms(query))
    for number, hit in enumerate(hits):
        if number:
            say()
        say((str(hit.ref), "cyan"), (f"  {day(hit.time)}  {_who(hit)}", "dim"))
        for each in (*hit.before, hit, *hit.after) if around else (hit,):
            if each is hit:
                say("  ", *_marked(hit.text, asked, whole), hang=2)
            else:
                say(
                    (f"  L{each.line} {_who(each) if each.kind == 'transcript' else ''}".rstrip() + ": ", "dim"),
                    (_indented(each.text), "dim"),
                )
            if each.corrected:
                say((f"  {each.corrected}", "yellow"))


def _who(hit: "Hit") -> str:
    name = hit.heading if hit.heading.startswith(hit.name) else " > ".join(filter(None, (hit.name, hit.heading)))
    return f"{hit.role} ({name})" if name else hit.role


def _indented(text: str) -> str:
    return text.replace("\n", "\n    ")


def _marked(text: str, asked: set[str], whole: bool) -> list[Part]:
    """`text`, or on one line the stretch of it that holds most of the query's terms."""
    from memdir.search.terms import terms

    pieces = re.findall(r"\S{1,60}\s*", _indented(text) if whole else " ".join(text.split()))
    held = [asked.intersection(terms(piece)) for piece in pieces]
    start, end = 0, len(pieces)
    if not whole and sum(map(len, pieces)) > _SHOWN:
        width = max(1, _SHOWN * len(pieces) // sum(map(len, pieces)))
        starts = [0, *(max(0, at - width // 5) for at, found in enumerate(held) if found)]
        start = max(starts, key=lambda at: len(set().union(*held[at : at + width])))
        start = min(start, len(pieces) - width)
        end = start + width
    marked: list[Part] = [(pieces[at], "bold" if held[at] else "") for at in range(start, end)]
    return ["... " * bool(start), *marked, "..." * (end < len(pieces))]

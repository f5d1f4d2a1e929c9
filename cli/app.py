"""The table of commands, and the one place where an exception becomes a message and an exit code."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from memdir.errors import MemdirError

from .common import emit, say

# Each command is the function of its name in the module of `commands` given here.
COMMANDS = {
    "Start": {"demo": "demo", "init": "init", "connect": "connect", "schedule": "schedule", "status": "status"},
    "Remember": {"add": "add", "capture": "capture", "watch": "watch"},
    "Find": {"search": "search", "show": "show", "context": "search", "ask": "ask", "browse": "browse"},
    "Correct": {"dream": "dream", "check": "check", "review": "review"},
    "Trace": {"log": "history", "diff": "history", "why": "why", "undo": "history", "playbook": "playbook"},
    "Share and erase": {"sync": "sync", "forget": "forget"},
    "For agents": {"remind": "remind", "fold": "fold", "mcp": "mcp", "hook": "hook"},
}


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"memctl {version('memdir')}")
        raise typer.Exit


def _options(
    ctx: typer.Context,
    directory: Annotated[
        Path | None, typer.Option("--directory", "-C", metavar="DIR", help="The memory to use.", show_default=False)
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Memory for AI agents that shows its evidence and corrects itself overnight.

    Try it: memctl demo

    Exit codes: 0 done, 1 failed, 2 usage, 3 partly done, 4 busy.
    """
    ctx.obj = directory


def build(only: str | None = None) -> typer.Typer:
    """Make the application, with every command or just the one that is about to run."""
    app = typer.Typer(
        name="memctl",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for group, commands in COMMANDS.items():
        for name, module in commands.items():
            if only in (None, name) and (Path(__file__).parent / "commands" / f"{module}.py").exists():
                function = getattr(import_module(f".commands.{module}", __package__), name)
                app.command(name, rich_help_panel=group)(function)
    return app


def run(arguments: list[str], command: str | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    known = any(command in commands for commands in COMMANDS.values())
    try:
        try:
            build(command if known else None)(arguments, prog_name="memctl")
        finally:
            sys.stdout.flush()
    except SystemExit as done:
        return done.code if isinstance(done.code, int) else int(done.code is not None)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemdirError as error:
        return _fail(error, arguments)
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(MemdirError(f"{error.filename}: {cause}" if error.filename else cause), arguments)
    return 0


def _fail(error: MemdirError, arguments: list[str]) -> int:
    say(("Error: ", "bold red"), str(error), err=True)
    if error.hint:
        say(("Hint: ", "bold"), error.hint, err=True)
    if "--json" in arguments:
        emit({"error": str(error), "hint": error.hint})
    return error.exit_code

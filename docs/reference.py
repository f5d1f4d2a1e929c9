"""Write docs/commands.md from the commands' own help. Run it with `make reference`."""

import re
from pathlib import Path

import typer

from memctl.app import COMMANDS, build
from memctl.helping import Help, describe

PAGE = Path(__file__).with_name("commands.md")
OPENING = """\
# Commands

<!-- Generated from the commands' help by `make reference`. -->
"""
SHARED = """\
The memory is `-C DIR`, else `MEMCTL_DIR`, else the nearest folder upward with a `memctl.toml`, else the one
registered for the current project, else `~/.memctl`. `-C` may stand before or after the command's name.

With `--json`, a command prints one object on standard output and all else on standard error. A failure is
`{"error": …, "hint": …}`.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | Wrong usage |
| 3 | Partly done |
| 4 | Another process holds the memory |
| 130 | Interrupted |

`NO_COLOR=1` turns colour off. `MEMCTL_DEBUG=1` shows an error's traceback. `memctl --install-completion` sets up
completion for bash, zsh, fish or PowerShell.
"""


def reference() -> str:
    program = typer.main.get_command(build())
    groups = [(group, ", ".join(f"[`{name}`](#{name})" for name in names)) for group, names in COMMANDS.items()]
    parts = [OPENING, _table("Task", "Commands", groups), "## With any command\n", SHARED]
    for group, names in COMMANDS.items():
        parts.append(f"## {group}\n")
        for name in names:
            parts += _section(name, describe(program.commands[name]))
    return "\n".join(parts)


def _section(name: str, help: Help) -> list[str]:
    words = " ".join([help.summary, *help.closing])
    parts = [f"### {name}\n", f"{words}\n", f"`{help.usage}`\n", f"```sh\n{help.example}\n```\n"]
    rows = [(f"`{name}`", _code(meaning)) for rows in help.sections.values() for name, meaning in rows]
    return [*parts, _table("Argument or option", "Meaning", rows)] if rows else parts


def _code(meaning: str) -> str:
    return re.sub(r"(?<![\w`-])--[a-z-]+", r"`\g<0>`", meaning)


def _table(left: str, right: str, rows: list[tuple[str, str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    return "".join(f"| {a} | {b} |\n" for a, b in [(left, right), ("---", "---"), *cells])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")

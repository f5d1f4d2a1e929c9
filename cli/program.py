"""How another program starts this memctl, whatever its PATH and folder."""

from __future__ import annotations

import os
import shlex
import sys
import sysconfig
from pathlib import Path


def memctl() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "memctl.exe" if os.name == "nt" else "memctl")
    # Without -P, a project's own json.py would be imported in the place of Python's.
    return [script.as_posix()] if script.is_file() else [Path(sys.executable).as_posix(), "-P", "-m", "memctl"]


def command_line(words: list[str]) -> str:
    if os.name == "nt":  # cmd knows no single quotes
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    return shlex.join(words)


def for_memory(root: str | Path, *words: str) -> str:
    """A command for a person to type."""
    return command_line(["memctl", "-C", str(root), *words])

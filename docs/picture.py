"""Write docs/images/dream.svg from a real run of `memctl demo`. It needs a POSIX terminal: `make picture`."""

import os
import pty
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

PICTURE = Path(__file__).with_name("images") / "dream.svg"
COLUMNS = 104
SHOWN = ["correct", "dispute", "learn", "merge", "relink"]  # the first change of each kind
COLOURS = [(30, 32, 37), (245, 141, 131), (130, 211, 167), (236, 200, 115), (163, 181, 245), (214, 165, 235)]
THEME = TerminalTheme((30, 32, 37), (229, 228, 223), [*COLOURS, (125, 205, 220), (229, 228, 223)])


def demo() -> Text:
    """What the command prints in a terminal."""
    ours, theirs = pty.openpty()
    settings = os.environ | {"COLUMNS": str(COLUMNS), "TERM": "xterm", "NO_COLOR": ""}
    printed = b""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen([sys.executable, "-m", "memctl", "demo", folder], stdout=theirs, env=settings)
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other side has closed
            while data := os.read(ours, 4096):
                printed += data
        if process.wait():
            sys.exit("memctl demo failed")
    return Text.from_ansi(printed.decode().replace("\r\n", "\n"))


def cropped(output: Text) -> Text:
    """The opening line, the most telling changes, and the total."""
    opening, *blocks = output.split("\n\n")
    firsts = {block.plain.split()[1]: block for block in reversed(blocks) if re.match(r"[0-9a-f]{7} ", block.plain)}
    total = next(line for line in output.split("\n") if line.plain.startswith("Dream "))
    shown = [firsts[action] for action in SHOWN if action in firsts]
    return Text("\n\n").join([Text("$ memctl demo\n") + opening, *shown, Text("⋯", "dim"), total])


def svg(text: Text) -> str:
    console = Console(record=True, width=COLUMNS)
    console.print(text)
    drawn = console.export_svg(title="", theme=THEME, unique_id="dream")
    local = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", drawn, flags=re.S)  # rich's font is on the web
    return re.sub(r"\n\s*\n", "\n", local.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,"))


if __name__ == "__main__":
    PICTURE.parent.mkdir(exist_ok=True)
    PICTURE.write_text(svg(cropped(demo())), encoding="utf-8")

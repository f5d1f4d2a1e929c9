"""Progress on stderr: a bar in a terminal, a plain line per stage under cron."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

from memdir.progress import Progress

from .common import console, printable, say

if TYPE_CHECKING:
    import rich.progress

_PATIENCE = 0.5  # seconds that a stage may take before it is worth showing


class ConsoleProgress(Progress):
    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._started: dict[str, float] = {}
        self._announced: set[str] = set()
        self._warned: set[str] = set()
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def step(self, label: str, done: int, total: int) -> None:
        if self._quiet:
            return
        if done >= total:
            self._finish(label)
        elif time.monotonic() - self._started.setdefault(label, time.monotonic()) < _PATIENCE:
            return
        elif sys.stderr.isatty():
            self._draw(label, done, total)
        elif label not in self._announced:
            self._announced.add(label)
            say(f"{label}: {done:,} of {total:,}", err=True)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            say(("Warning: ", "yellow"), message, err=True)

    def close(self) -> None:
        for label in list(self._tasks):
            self._finish(label)

    def _draw(self, label: str, done: int, total: int) -> None:
        from rich import progress

        if self._bars is None:
            name = progress.TextColumn("{task.description}", markup=False)
            columns = (name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
            self._bars = progress.Progress(*columns, console=console(True), transient=True, redirect_stdout=False)
            self._bars.start()
        if label not in self._tasks:
            self._tasks[label] = self._bars.add_task(printable(label))
        self._bars.update(self._tasks[label], completed=done, total=total)

    def _finish(self, label: str) -> None:
        self._started.pop(label, None)
        if self._bars and label in self._tasks:
            self._bars.remove_task(self._tasks.pop(label))
            if not self._tasks:
                self._bars.stop()
                self._bars = None

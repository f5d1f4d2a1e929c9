"""How long work tells its caller where it is."""

from __future__ import annotations


class Progress:
    """Silent. The command line overrides it with bars for a terminal and plain lines for cron."""

    def step(self, label: str, done: int, total: int) -> None:
        """`done` of `total` units of the work called `label` are finished."""

    def warn(self, message: str) -> None:
        """Something the person should know, though the work goes on."""


SILENT = Progress()

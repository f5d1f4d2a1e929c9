"""Clear away what a killed git of ours left behind, and nothing that is anyone else's."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memdir.store.git import Git

_PATIENCE = 1.0
"""Seconds. A running git releases a lock far sooner."""


class Leftovers:
    """Git's locks do not name their owner. So a marker file says when a git of ours ran, and was not seen to end.

    Use one marker for each of our own locks, and only while holding that lock.
    """

    def __init__(self, git: Git, marker: Path, lifetime: float) -> None:
        self._git, self._marker, self._lifetime = git, marker, lifetime

    def mark(self) -> None:
        self._marker.parent.mkdir(parents=True, exist_ok=True)
        self._marker.touch()

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Run git in this block, after clearing up behind an earlier one that did not reach its end."""
        self.clear()
        self.mark()
        try:
            yield
        except BaseException:
            with suppress(OSError):
                self.clear()
            raise
        self._marker.unlink()

    def clear(self) -> None:
        if not self._marker.exists():
            return
        started, own, common = self._marker.stat().st_mtime, self._git.folder, self._git.common
        editing = own / "COMMIT_EDITMSG"  # `git commit` holds the index for as long as its editor is open
        by_hand = editing.exists() and editing.stat().st_mtime >= started
        for lock in {*own.glob("*.lock"), *common.glob("*.lock"), *common.glob("refs/**/*.lock")}:
            with suppress(FileNotFoundError):
                ours = 0 <= lock.stat().st_mtime - started < self._lifetime
                if ours and not (by_hand and lock.name == "index.lock") and not goes_away(lock):
                    lock.unlink()
        for report in own.glob("fast_import_crash_*"):
            report.unlink(missing_ok=True)
        for keep in common.glob("objects/pack/*.keep"):
            with suppress(FileNotFoundError):
                if keep.stat().st_mtime >= started and not goes_away(keep):
                    keep.unlink()
        self._marker.unlink()


def goes_away(lock: Path) -> bool:
    """Wait a moment for a lock to be released. One that is released and taken again counts as released."""
    deadline = time.monotonic() + _PATIENCE
    try:
        first = lock.stat()
        while time.monotonic() < deadline:
            time.sleep(0.02)
            now = lock.stat()
            if (now.st_ino, now.st_mtime_ns) != (first.st_ino, first.st_mtime_ns):
                return True
    except FileNotFoundError:
        return True
    return False

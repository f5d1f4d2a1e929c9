"""Locks that the operating system releases when their holder dies, so that none is ever stale."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memdir.errors import Busy


@contextmanager
def locked(path: Path, what: str, wait: float = 0) -> Iterator[int]:
    """Hold the lock at `path`, or raise `Busy` after `wait` seconds.

    Yields its descriptor. A child process that inherits it keeps the lock alive should its parent be killed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline, pause = time.monotonic() + wait, 0.002
        while not _set(descriptor, held=True):
            if time.monotonic() >= deadline:
                raise Busy(f"Another memctl process holds {what}.", "Try again when it has finished.")
            time.sleep(pause)
            pause = min(pause * 2, 0.05)
        try:
            yield descriptor
        finally:
            _set(descriptor, held=False)
    finally:
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, held: bool) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def _set(descriptor: int, held: bool) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)
        except BlockingIOError:
            return False
        return True

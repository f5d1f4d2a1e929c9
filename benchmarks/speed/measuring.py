"""Run a program, and measure it together with the children that it waits for."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

MEMCTL = Path(sys.executable).with_name("memctl")


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float = 0
    """The peak resident memory of its largest process. Linux reports no less than that of the benchmark itself."""
    output: str = ""

    def __str__(self) -> str:
        peak = f", {self.megabytes:,.0f} MB" if self.megabytes else ""
        return f"{duration(self.seconds)} ({duration(self.cpu)} CPU{peak})"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 10 else 0}f} s"


def run(*command: object, stdin: str = "") -> Cost:
    """A program that fails ends the benchmark, as its time would mean nothing."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(stdin.encode())
        given.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=given, stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode()[-2000:]}")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak, output.read().decode())


def timed(work: Callable[[], object], times: int = 1) -> Cost:
    """Measure a call in this process. If it does a thing several `times`, give the mean."""

    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, spent = time.perf_counter(), cpu()
    work()
    return Cost((time.perf_counter() - start) / times, (cpu() - spent) / times)


def memctl(memory: Path, *arguments: object, stdin: str = "") -> Cost:
    return run(MEMCTL, "-C", memory, *arguments, stdin=stdin)


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times, and the highest peak."""
    seconds, cpu, megabytes, _ = zip(*costs, strict=True)
    return Cost(median(seconds), median(cpu), max(megabytes))


def total(*costs: Cost) -> Cost:
    seconds, cpu, megabytes, _ = zip(*costs, strict=True)
    return Cost(sum(seconds), sum(cpu), max(megabytes))


def megabytes_in(folder: Path) -> float:
    return int(run("du", "-sk", folder).output.split()[0]) * 1024 / 1e6


def isolate(folder: Path) -> None:
    """Keep the user's own settings, registered memories and hook queue out of it."""
    os.environ.pop("MEMCTL_DIR", None)
    os.environ.update(XDG_CONFIG_HOME=str(folder / "config"), XDG_STATE_HOME=str(folder / "state"))

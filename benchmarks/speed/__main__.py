"""Measure hooks, search, capture and dreams on a generated memory, each against a baseline from the same run."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from corpus import PROJECT, Corpus
from measuring import MEMCTL, Cost, duration, isolate, megabytes_in, memctl, run, total, typical
from prose import COMMANDS, REQUESTS

_REPEATS, _NIGHTS, _CHANGES = 21, 5, 1000


class Bench:
    """A generated memory, captured and indexed."""

    def __init__(self, folder: Path, turns: int, notes: int) -> None:
        self.folder, self.memory, self.corpus = folder, folder / "memory", Corpus(turns, notes)
        self.corpus.write_notes(self.memory)
        self.corpus.write_sessions(folder / "sessions")
        run(MEMCTL, "init", self.memory)
        memctl(self.memory, "search", "the notes are indexed before the clock starts")
        self.capture = total(
            memctl(self.memory, "capture", folder / "sessions"), memctl(self.memory, "search", "index")
        )

    def dream(self, *options: str) -> Cost:
        return memctl(self.memory, "dream", "--json", *options)

    def catch_up(self, *options: str) -> Cost:
        """Dream until nothing is new."""
        costs = [self.dream(*options)]
        while not json.loads(costs[-1].output)["idle"]:
            costs.append(self.dream(*options))
        return total(*costs)

    def night(self, number: int, *options: str) -> Cost:
        memctl(self.memory, "capture", self.corpus.write_session(self.folder / "new", self.corpus.sessions + number))
        return self.dream(*options)

    def inside(self, name: str, *arguments: object) -> dict[str, float]:
        return json.loads(
            run(sys.executable, Path(__file__).with_name("inside.py"), name, self.memory, *arguments).output
        )

    def hook(self, name: str, **fields: object) -> Cost:
        transcript = min((self.folder / "sessions").iterdir())
        event = {"hook_event_name": name, "session_id": "bench", "cwd": PROJECT, "transcript_path": str(transcript)}
        return memctl(self.memory, "hook", "claude-code", stdin=json.dumps(event | fields))


def show(what: str, ours: object, baseline: object = "", ratio: float = 0, target: str = "") -> None:
    """A target reads `at most 6` or `at least 10`."""
    verdict = ""
    if target:
        limit = float(target.split()[-1])
        verdict = "met" if (ratio <= limit if "most" in target else ratio >= limit) else "MISSED"
    print(f"| {what} | {ours} | {baseline} | {f'{ratio:.1f}' if ratio else ''} | {target} | {verdict} |", flush=True)


def in_starts(what: str, most: int, command: Callable[[int], Cost]) -> None:
    """Alternate a command with a bare start of Python, so that both see the same load."""
    pairs = [(command(number), run(sys.executable, "-c", "pass")) for number in range(_REPEATS)]
    ours, start = map(typical, zip(*pairs, strict=True))
    show(what, ours, f"a start: {duration(start.seconds)}", ours.seconds / start.seconds, f"at most {most}")


def finding(bench: Bench) -> None:
    queries = bench.corpus.queries(50)
    theirs, ours = bench.inside("bm25", *queries), bench.inside("search", *queries)["query"]
    build, query = theirs["build"], theirs["query"]
    show(
        "capture and index", bench.capture, f"rank-bm25: {duration(build)}", bench.capture.seconds / build, "at most 4"
    )
    show("a query in process", duration(ours), f"rank-bm25: {duration(query)}", query / ours, "at least 10")
    in_starts("`memctl --help`", 20, lambda _: run(MEMCTL, "--help"))
    in_starts("`memctl search`", 20, lambda number: memctl(bench.memory, "search", queries[number]))
    services = bench.corpus.writer.services[:5]
    show(
        "`grep -ri` for one name",
        typical([run("grep", "-riF", name, bench.memory / "transcripts") for name in services]),
    )


def hooks(bench: Bench) -> None:
    fill = bench.corpus.writer.fill
    in_starts("session-start hook", 30, lambda _: bench.hook("SessionStart", source="startup"))
    in_starts("prompt hook", 30, lambda _: bench.hook("UserPromptSubmit", prompt=fill(REQUESTS)))
    call = {"name": "PreToolUse", "tool_name": "Bash"}
    in_starts("before-tool hook", 6, lambda _: bench.hook(**call, tool_input={"command": fill(COMMANDS)}))
    in_starts("end-of-turn hook", 6, lambda _: bench.hook("Stop"))
    bench.hook("SessionEnd")
    time.sleep(5)  # the hooks' detached worker ends with its queue
    assert not json.loads(memctl(bench.memory, "status", "--json").output)["failures"], "a hook failed"


def dreaming(bench: Bench, small: Bench, judge: str) -> None:
    options = ("--judge", judge) if judge == "rules" else ()
    show("first dreams, at a tenth of the size", small.catch_up(*options))
    show("first dreams, until nothing is new", bench.catch_up(*options))
    in_starts("a dream with nothing new", 50, lambda _: bench.dream(*options))
    pairs = [(bench.night(number, *options), small.night(number, *options)) for number in range(_NIGHTS)]
    ours, tenth = map(typical, zip(*pairs, strict=True))
    show(
        "a dream after one new session",
        ours,
        f"a tenth of the size: {tenth}",
        ours.seconds / tenth.seconds,
        "at most 2",
    )


def committing(bench: Bench) -> None:
    took = bench.inside("changes", _CHANGES)
    ours, theirs = took["memctl"], took["git"]
    show(f"{took['count']:,} changes", duration(ours), f"git: {duration(theirs)}", theirs / ours, "at least 5")


def main() -> None:
    parts = ["find", "dream", "hooks", "commit"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="there is a note for every 50")
    parser.add_argument("--judge", choices=["rules", "local"], default="rules")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="memctl-speed-") as scratch:
        folder, turns = Path(scratch), options.turns
        isolate(folder)
        print(f"| {turns:,} turns, {turns // 50:,} notes | memctl | baseline | ratio | target | |\n{'|---' * 6}|")
        bench = Bench(folder / "whole", turns, turns // 50)
        if "find" in options.only:
            finding(bench)
        if "dream" in options.only:
            dreaming(bench, Bench(folder / "tenth", turns // 10, turns // 500), options.judge)
        for name in ("transcripts", ".git", ".cache"):
            show(f"`{name}` on disk", f"{megabytes_in(bench.memory / name):,.0f} MB")
        if "hooks" in options.only:
            hooks(bench)
        if "commit" in options.only:
            committing(bench)


if __name__ == "__main__":
    main()

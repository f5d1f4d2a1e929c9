"""The measurements that are made inside one Python process. Each prints its seconds as JSON."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from memdir import Memory


def bm25(root: str, *queries: str) -> dict[str, float]:
    """rank-bm25 over the same turns, which are read before the clock starts."""
    from rank_bm25 import BM25Okapi

    archive, words = Memory(root).transcripts, re.compile(r"\w+").findall
    texts = [turn.text for session in archive.sessions() for turn in archive.stream(session.path)]
    start = time.perf_counter()
    index = BM25Okapi([words(text.lower()) for text in texts])
    build = time.perf_counter() - start
    return {"build": build, "query": _mean(lambda query: index.get_top_n(words(query.lower()), texts, 10), queries)}


def search(root: str, *queries: str) -> dict[str, float]:
    memory = Memory(root)
    memory.search("the first query opens the index")
    return {"query": _mean(memory.search, queries)}


def changes(root: str, count: str) -> dict[str, float]:
    """Add a line to each of `count` notes through a dream's gate, with all its checks; then the same with git alone."""
    from datetime import UTC, datetime

    from dreaming import judges
    from dreaming.gate import Gate
    from dreaming.state import Dream, DreamSettings
    from memdir.models.budget import Budget
    from memdir.types import Change, Edit

    memory = Memory(root)
    dream = Dream("bench", datetime.now(UTC), memory, memory.notes(), judges.choose(memory, "rules")[0], Budget())
    paths = [path for path in dream.notes if not dream.notes[path].is_index][: int(count)]
    edits = [
        Edit(path, text, f"{text}\nIt is audited each quarter.\n")
        for path in paths
        for text in [dream.notes[path].text]
    ]
    dream.notes.claims()  # the passes have read them by the time they change one
    gate, start = Gate(dream, DreamSettings()), time.perf_counter()
    gate.run(lambda _: (Change("relink", f"Extend {edit.path}", edits=(edit,)) for edit in edits))
    ours = time.perf_counter() - start
    assert len({commit for _, commit in gate.made}) == len(paths), "each change must have a commit of its own"

    git = ["git", "-C", root, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    start = time.perf_counter()
    for edit in edits:
        Path(root, edit.path).write_text(edit.before or "", "utf-8")
        subprocess.run([*git, "add", edit.path], check=True)
        subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "-m", f"Shorten {edit.path}"], check=True)
    return {"memctl": ours, "git": time.perf_counter() - start, "count": len(paths)}


def _mean(ask: Callable[[str], object], queries: tuple[str, ...]) -> float:
    def timed(query: str) -> float:
        start = time.perf_counter()
        ask(query)
        return time.perf_counter() - start

    return fmean(map(timed, queries))


if __name__ == "__main__":
    print(json.dumps({"bm25": bm25, "search": search, "changes": changes}[sys.argv[1]](*sys.argv[2:])))

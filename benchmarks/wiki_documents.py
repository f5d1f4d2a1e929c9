"""The wiki over many contracts: whether it keeps their key terms, how large it is, and what a night costs.

python benchmarks/wiki_documents.py [COUNT ...]
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

from wiki import build_wiki, size

from memdir import Memory

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from contracts import write_contracts


def seconds_to_build(root: Path) -> float:
    """CPU time of the pass alone: the search index is brought up to date first."""
    memory = Memory(root)
    memory.index.heal()
    start = time.process_time()
    build_wiki(memory)
    return time.process_time() - start


def measure(folder: Path, count: int) -> None:
    written = write_contracts(folder / "in", count)
    memory = Memory.init(folder / "memory")
    memory.capture(folder / "in")
    first = seconds_to_build(memory.root)
    pages = {page.stem: page.read_text(encoding="utf-8") for page in (memory.root / "wiki/documents").rglob("*.md")}
    held = sum(term in pages.get(name, "") for name, terms in written.items() for term in terms)
    share = size(memory.root, "wiki") / size(folder, "in")
    write_contracts(folder / "more", 1, seed=1)
    memory.capture(folder / "more")
    print(
        f"{count} contracts: {held} of {3 * count} key terms, {share:.0%} of their size, {first:.1f} s to build,",
        f"{seconds_to_build(memory.root):.2f} s after one more",
    )


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["20"]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), int(argument))

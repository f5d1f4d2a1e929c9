"""Capture, search and dream over a very large archive of documents."""

import argparse
import json
import tempfile
from pathlib import Path

from corpus import Corpus, write_documents
from measuring import MEMCTL, isolate, megabytes_in, memctl, run, typical

_CHARACTERS = 4_800
"""1,200 tokens by memctl's counter, so 350,000 documents hold 420M."""


def measure(folder: Path, documents: int, minutes: float) -> None:
    def show(what: str, figure: object) -> None:
        print(f"| {what} | {figure} |", flush=True)

    memory, sources, corpus = folder / "memory", folder / "documents", Corpus(0, 300)
    show(f"{documents:,} documents", f"{write_documents(sources, documents, _CHARACTERS) / 1e6:,.0f} MB")
    corpus.write_notes(memory)
    run(MEMCTL, "init", memory)
    show("capture", memctl(memory, "capture", sources, "--quiet"))
    show("the first search, which builds the index", memctl(memory, "search", "timeout"))
    show("`memctl search`", typical([memctl(memory, "search", query) for query in corpus.queries(15)]))
    show("`grep -r`", run("grep", "-rliF", corpus.writer.services[7], memory / "transcripts"))
    show("capture again, with nothing new", memctl(memory, "capture", sources, "--quiet"))
    for name in ("transcripts", ".git", ".cache"):
        show(f"`{name}` on disk", f"{megabytes_in(memory / name):,.0f} MB")
    for night in (1, 2):
        cost = memctl(memory, "dream", "--judge", "rules", "--max-minutes", minutes, "--json")
        report = json.loads(cost.output)
        show(f"dream {night}, with `--max-minutes {minutes:g}`", f"{cost}: {report['counts']}, {report['skipped']}")
    show("git's objects", ", ".join(run("git", "-C", memory, "count-objects", "-vH").output.splitlines()))
    run("git", "init", "--quiet", "--bare", folder / "remote")
    show("`git push` to an empty repository", run("git", "-C", memory, "push", "--quiet", folder / "remote", "HEAD"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=350_000)
    parser.add_argument("--minutes", type=float, default=2, help="the budget of each dream")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="memctl-archive-") as scratch:
        isolate(Path(scratch))
        measure(Path(scratch), options.documents, options.minutes)

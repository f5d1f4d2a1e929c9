"""Index and search the same Markdown documents with memctl, memsearch and grep."""

import argparse
import os
import tempfile
from pathlib import Path

from corpus import Corpus, write_documents
from measuring import MEMCTL, isolate, memctl, run, total, typical

_MODEL = ("--provider", "onnx", "--model", "Xenova/all-MiniLM-L6-v2")


def measure(folder: Path, memsearch: Path, count: int) -> None:
    memory, documents, corpus = folder / "memory", folder / "documents", Corpus(0, 300)
    write_documents(documents, count, 4_800)
    run(MEMCTL, "init", memory)
    settings = (*_MODEL, "--milvus-uri", folder / "milvus.db")
    ours = total(memctl(memory, "capture", documents), memctl(memory, "search", "it"))
    theirs = run(memsearch, "index", documents, *settings)
    searches = [
        (
            memctl(memory, "search", query),
            run(memsearch, "search", query, *settings),
            run("grep", "-riF", name, documents),
        )
        for query, name in zip(corpus.queries(5), corpus.writer.services, strict=False)
    ]
    print(f"| {count:,} documents | memctl | memsearch | `grep -ri` |\n|---|---|---|---|")
    print(f"| store and index | {ours} | {theirs} | |")
    print(f"| one search | {' | '.join(str(typical(costs)) for costs in zip(*searches, strict=True))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memsearch", type=Path, help="the memsearch program, in a venv of its own")
    parser.add_argument("--documents", type=int, default=200)
    options = parser.parse_args()
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
    with tempfile.TemporaryDirectory(prefix="memctl-rivals-") as scratch:
        isolate(Path(scratch))
        measure(Path(scratch), options.memsearch, options.documents)

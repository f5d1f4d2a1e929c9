"""The process that runs git-filter-repo for a purge. It reads its job, as JSON, on stdin."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import Any

import git_filter_repo

from memdir.errors import BadInput
from memdir.forget.erasing import Eraser
from memdir.store.tombstones import Tombstones


def _rewrite(job: dict[str, Any]) -> None:
    """Copy `refs` into the repository `target`, erased. Only the blobs in `objects` and names not `present` change."""
    eraser = Eraser(job["paths"], Tombstones(None, [job["tombstone"]]))
    present = set(job["present"])

    def erase_blob(blob: Any, _metadata: object) -> None:
        path = job["objects"].get(blob.original_id.decode())
        if path is not None:
            with suppress(BadInput):
                blob.data = b"" if eraser.is_derived(path, blob.data) else blob.data
            blob.data = eraser.file(path, blob.data)

    def erase_name(name: bytes) -> bytes | None:
        path = os.fsdecode(name)
        return name if path in present else None if path in eraser.paths else os.fsencode(eraser.name(path))

    def erase_message(message: bytes) -> bytes:
        return eraser.message(message.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    options = ["--force", "--quiet", "--source", ".", "--target", job["target"], "--refs", *job["refs"]]
    git_filter_repo.RepoFilter(
        git_filter_repo.FilteringOptions.parse_args(options),
        blob_callback=erase_blob,
        filename_callback=erase_name,
        message_callback=erase_message,
    ).run()


if __name__ == "__main__":
    _rewrite(json.load(sys.stdin))

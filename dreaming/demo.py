"""Set up the sample memory, for a first dream that risks nothing."""

from __future__ import annotations

import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

from memdir import Memory
from memdir.errors import UsageError
from memdir.progress import SILENT, Progress


def sample_memory(folder: Path | None = None, progress: Progress = SILENT) -> Memory:
    """Adopt a copy of the sample's notes in `folder`, or in a new temporary one, and capture its sessions."""
    folder = folder or Path(tempfile.mkdtemp(prefix="memctl-demo-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder.", "Name a new folder, or none.")
    sample = Path(str(files("memdir.sample")))
    for note in (sample / "memory").rglob("*.md"):
        copy = folder / note.relative_to(sample / "memory")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(note, copy)  # not its mode: an installed package may be read-only
    memory = Memory(Memory.init(folder).root, progress=progress)
    memory.capture(sample / "sessions")
    return memory

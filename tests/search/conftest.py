import json

import pytest

from helpers import on_day, write_session
from memdir import Memory
from memdir.progress import Progress


class Warnings(Progress):
    def __init__(self):
        self.said = []

    def warn(self, message):
        self.said.append(message)


@pytest.fixture
def memory(memory):
    """A new memory whose warnings are kept in `memory.progress.said`."""
    return Memory(memory.root, progress=Warnings())


@pytest.fixture
def session(memory, tmp_path):
    """Capture a Claude Code session made of `(kind, text)` steps, and return its stored path."""

    def capture(*steps, day=1, project="shop"):
        file = write_session(tmp_path / "sessions", steps, day, f"/srv/{project}")
        return memory.capture(file, project=project).captured[0].path

    return capture


@pytest.fixture
def chat(memory, tmp_path):
    """Capture a talk between people made of `(name, text)` turns, and return its stored path."""

    def capture(*turns, day=1):
        file, time = tmp_path / f"chat-{day}.jsonl", on_day(day).isoformat()
        messages = [{"role": "user", "name": name, "content": text, "timestamp": time} for name, text in turns]
        file.write_text("".join(json.dumps(message) + "\n" for message in messages))
        return memory.capture(file).captured[0].path

    return capture

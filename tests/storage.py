"""Builders and probes for the tests of the store."""

import random
import string
import subprocess
from pathlib import Path

from helpers import git, on_day
from memdir.notes import editing
from memdir.notes.note import Note
from memdir.types import Change, Edit, Evidence


def fake(prefix, length, alphabet=string.ascii_letters + string.digits, seed=0):
    """A made-up token. It is put together here so that no scanner finds one in the source."""
    return prefix + "".join(random.Random(f"{seed}{prefix}{length}").choices(alphabet, k=length))


def files(root):
    """Every file of a memory but git's and the cache."""
    found = ((path.relative_to(root), path) for path in Path(root).rglob("*") if path.is_file())
    return {name.as_posix(): path.read_bytes() for name, path in found if name.parts[0] not in (".git", ".cache")}


def on_disk(root):
    """The names and contents of those files, in lower case."""
    return b"\n".join(name.encode() + b"\n" + data for name, data in files(root).items()).lower()


def in_git(root):
    """Every object that git has, reachable or not, in lower case."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=root, check=True, capture_output=True).stdout.lower()


def is_clean(root):
    return git(root, "status", "--porcelain") == ""


def read(memory, path):
    return (memory.root / path).read_bytes().decode()


def put(memory, path, text):
    file = memory.root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


def rewrite(memory, path, old, new, action="correct", **more):
    text = read(memory, path)
    assert old in text
    return Change(action, f"Change {path}", edits=(Edit(path, text, text.replace(old, new)),), **more)


def learn(memory, path, claim, transcript, quote, line=1, day=1):
    """Commit a claim with its citation, as a dream would."""
    before = read(memory, path) if (memory.root / path).exists() else None
    evidence = (Evidence(transcript, line, "user", quote, on_day(day)),)
    after = editing.append(Note(path, before or editing.new_note("lessons", claim, "feedback")), claim, evidence)
    return memory.store.apply([Change("learn", f"Learn in {path}", "", (Edit(path, before, after),), evidence)])[0]

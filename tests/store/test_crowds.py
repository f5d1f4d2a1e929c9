"""Many writers at once, as real processes."""

import multiprocessing
import os
import threading
import time

import pytest

import dreaming
from helpers import git, memctl_json, write_note, write_session
from memdir import Memory
from storage import is_clean, read

FACTS = [f"Writer {number % 8} recorded the marker m{number}x." for number in range(57)]
SAVES = 30


def add(root, facts):
    for fact in facts:
        Memory(root).add(fact)


def capture(root, folder, day):
    for length in (1, 2):
        Memory(root).capture(write_session(folder, [("user", f"Step {n} of day {day}?") for n in range(length)], day))


def dream(root):
    dreaming.dream(Memory(root), judge="rules")


def edit(root):
    """Save by rename, as editors do, each time from a fresh read."""
    note, draft = root / "db.md", root / ".db.md.tmp"
    for number in range(SAVES):
        draft.write_text(f"{note.read_text()}\n<!-- saved {number} -->\n")
        os.replace(draft, note)
        time.sleep(0.05)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forking keeps eighteen processes quick")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_sixteen_writers_a_dream_and_an_editor_lose_nothing(memory, tmp_path):
    root = memory.root
    write_note(root, "db.md", "- Staging Postgres listens on port 5432.")
    memory.capture(write_session(tmp_path, [("user", "Staging Postgres now listens on port 5433, not 5432.")]))
    jobs = [(add, root, FACTS[n::8]) for n in range(8)] + [(capture, root, tmp_path, day) for day in range(2, 10)]
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=job, args=arguments) for job, *arguments in [*jobs, (dream, root), (edit, root)]]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 18
    memory.store.snapshot()
    notes = memory.notes()
    assert set(FACTS) <= {claim.text for claim in notes.claims()}
    assert {pointer.link.path for pointer in notes["MEMORY.md"].pointers} >= {p for p in notes if "writer" in p}
    assert sorted(len(memory.transcripts.turns(s.path)) for s in memory.transcripts.sessions()) == [1] + [2] * 8
    assert read(memory, "db.md").count("<!-- saved") == SAVES
    assert is_clean(root) and "error" not in git(root, "fsck", "--strict")


def test_threads_may_share_one_memory(memory):
    threads = [threading.Thread(target=memory.add, args=(fact,)) for fact in FACTS[:8]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(memory.notes().claims()) == 8 and is_clean(memory.root)


def test_readers_do_not_wait_for_a_writer_or_a_dream(memory):
    memory.add("The boiler is in the cellar.")
    with memory.store.exclusive("dream"), memory.store.writing():
        assert memctl_json(memory.root, "search", "boiler")["hits"]

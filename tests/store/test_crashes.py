"""Stop each job at each of its write steps, by death, Ctrl-C or a full disk, and look at what is left.

The job runs in a forked child, where an audit hook sees every write just before it happens.
"""

import errno
import os
import shutil
import signal
import subprocess
import sys
import traceback
from itertools import count

import pytest

import dreaming
from dreaming import undo
from helpers import git, memctl, write_note, write_session
from memdir import Memory
from memdir.errors import MemdirError
from memdir.forget import forget
from memdir.sync import sync
from storage import files, in_git, is_clean, put, read, rewrite

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="faults are injected in a forked child"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

BY_HAND = "Typed by hand just before.\n"
WRITERS = {"fast-import", "update-index", "update-ref", "fetch", "push", "gc", "reflog"}
NOT_REACHED, UNCLEAN = 7, 8
EVERY = int(os.environ.get("CRASH_TEST_STRIDE", "5"))
"""Each fault is tried at every so many steps, from a different first one. 1 tries all of them everywhere."""


def is_write(event, arguments, folder):
    if event == "subprocess.Popen":
        return bool(WRITERS & set(arguments[1]))
    writes = event in ("os.rename", "os.remove", "os.link") or (event == "open" and arguments[2] & os.O_WRONLY)
    path = str(arguments[1] if event in ("os.rename", "os.link") else arguments[0]) if writes else ""
    return path.startswith(folder) and "/.cache/" not in path


def run_with_fault(job, root, step, fault):
    """Return whether the job reached that step."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, NOT_REACHED, -signal.SIGKILL), f"step {step} ended in a traceback"
        return code != NOT_REACHED
    steps, code = [], UNCLEAN

    def hook(event, arguments):
        if is_write(event, arguments, str(root)):
            steps.append(event)
            if len(steps) == step and fault == "kill":
                os.killpg(0, signal.SIGKILL)
            if len(steps) == step and fault == "ctrl-c":
                raise KeyboardInterrupt
            if len(steps) >= step and fault == "full disk" and (event != "os.remove" or len(steps) == step):
                raise OSError(errno.ENOSPC, "No space left on device")

    try:
        os.setpgid(0, 0)
        sys.addaudithook(hook)
        job(Memory(root))
        code = 0 if len(steps) >= step else NOT_REACHED
    except (OSError, MemdirError, KeyboardInterrupt):
        code = 0 if len(steps) >= step else UNCLEAN
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def lasting(root):
    """The files whose contents do not depend on when a job ran."""
    return {name: data for name, data in files(root).items() if not name.startswith(("ledger/", "dreams/", "wiki/"))}


def versions(root):
    """Each content that each file has had in a commit."""
    rows = (
        row.split() for row in git(root, "log", "--raw", "--no-abbrev", "--no-renames", "--format=", "-m").splitlines()
    )
    blobs = [(row[5], row[3]) for row in rows if row]
    contents = Memory(root).store.git.blobs(blob for _, blob in blobs)
    return set(zip((path for path, _ in blobs), contents, strict=True))


def capturing(memory, folder):
    steps = [("user", "Hello there."), ("assistant", "Hello.")]
    memory.capture(write_session(folder, steps))
    sources = [write_session(folder, [*steps, ("user", "More.")]), write_session(folder, steps, day=2)]
    return lambda memory: memory.capture(*sources)


def dreaming_over(memory, folder):
    write_note(memory.root, "db.md", "- Staging Postgres listens on port 5432.\n- See [the hosts](old/hosts.md).")
    write_note(memory.root, "hosts.md", "- The web host is in Oslo.")
    memory.capture(write_session(folder, [("user", "Staging Postgres now listens on port 5433, not 5432.")]))
    return lambda memory: dreaming.dream(memory, judge="rules")


def undoing(memory, folder):
    report = dreaming_over(memory, folder)(memory)
    assert report.changes
    return lambda memory: undo(memory, report.id)


def syncing(memory, folder, diverged=True):
    put(memory, "facts.md", "- Port is 1.\n- Host is a.\n")
    git(folder, "init", "--bare", "remote.git")
    git(memory.root, "remote", "add", "origin", "../remote.git")
    memory.store.snapshot()
    git(memory.root, "push", "origin", "main")
    git(folder, "clone", "-b", "main", "remote.git", "../other")
    other = Memory(folder.parent / "other")
    put(other, "facts.md", "- Port is 2.\n- Host is a.\n")
    put(other, "by-hand.md", BY_HAND)
    other.capture(write_session(folder, [("user", "Hello there.")]))
    sync(other)
    if diverged:
        put(memory, "facts.md", "- Port is 1.\n- Host is b.\n")
    return lambda memory: sync(memory, "origin")


def catching_up(memory, folder):
    return syncing(memory, folder, diverged=False)


def purging(memory, folder):
    memory.capture(write_session(folder, [("user", "We live on Quillon Road.")]))
    put(memory, "home.md", "- Quillon Road is narrow.\n- The boiler is old.\n")
    return lambda memory: forget(memory, "quillon", purge=True)


@pytest.mark.parametrize("fault", ["kill", "full disk", "ctrl-c"])
@pytest.mark.parametrize("scenario", [capturing, dreaming_over, undoing, syncing, catching_up, purging])
def test_a_fault_at_any_write_step_loses_nothing_and_the_next_run_finishes(tmp_path, scenario, fault):
    world, start = tmp_path / "world", tmp_path / "start"
    root = world / "memory"
    job = scenario(Memory.init(root), world)
    if scenario is not catching_up:
        (root / "by-hand.md").write_text(BY_HAND)
    shutil.copytree(world, start)
    before = lasting(root)
    job(Memory(root))
    wanted, whole = lasting(root), versions(root) | set(before.items())
    assert wanted != before
    stride = EVERY * (3 if scenario is purging and EVERY > 1 else 1)
    for step in count(1 + len(fault) % stride, stride):
        shutil.rmtree(world)
        shutil.copytree(start, world)
        if not run_with_fault(job, root, step, fault):
            break
        assert set(lasting(root).items()) <= whole, f"step {step} left a file half written"
        git(root, "fsck", "--strict")
        job(Memory(root))
        assert lasting(root) == wanted and is_clean(root), f"the run after step {step} did not finish the job"
        assert (root / "by-hand.md").read_text() == BY_HAND
        assert scenario is not purging or b"quillon" not in in_git(root)
    assert step > stride


@pytest.mark.parametrize(
    ("command", "lock"),
    [
        ("status", "index.lock"),
        ("update-index", "index.lock"),
        ("fast-import", "refs/heads/main.lock"),
        ("fetch", "refs/remotes/origin/main.lock"),
        ("push", "../../remote.git/refs/heads/main.lock"),
    ],
)
def test_a_lock_that_our_killed_git_left_is_cleared(tmp_path, command, lock):
    root, shims = tmp_path / "world" / "memory", tmp_path / "shims"
    syncing(Memory.init(root), root.parent)
    shims.mkdir()
    (shims / "git").write_text(
        f'#!/bin/sh\ncase " $* " in *" {command} "*) : > .git/{lock}; kill -9 $PPID $$;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (shims / "git").chmod(0o755)
    memctl(root, "sync", "origin", expect=-signal.SIGKILL, env=os.environ | {"PATH": str(shims)})
    assert (root / ".git" / lock).exists()
    sync(Memory(root), "origin")
    assert (root / "facts.md").read_text() == "- Port is 2.\n- Host is b.\n"
    assert is_clean(root) and not list(root.glob(".git/**/*.lock"))


def test_a_disk_that_fills_under_git_itself(memory, tmp_path):
    shims = tmp_path / "shims"
    shims.mkdir()
    (shims / "git").write_text(f'#!/bin/sh\ntrap "" XFSZ\nulimit -f 4\nexec {shutil.which("git")} "$@"\n')
    (shims / "git").chmod(0o755)
    before, text = files(memory.root), f"A long note. {os.urandom(20_000).hex()}"
    done = memctl(memory.root, "add", text, expect=1, env=os.environ | {"PATH": str(shims)})
    assert "File too large" in done.stderr and "Traceback" not in done.stderr and files(memory.root) == before
    assert text in read(memory, memory.add(text))
    subprocess.run(["git", "fsck", "--strict"], cwd=memory.root, check=True, capture_output=True)


def test_an_edit_made_after_a_crash_is_kept_with_the_change_that_was_cut_short(memory):
    put(memory, "a.md", "Port is 1.\nHost is a.\n")
    memory.store.snapshot()
    change, head = rewrite(memory, "a.md", "1", "2"), memory.store.head()
    for step in count(1):
        assert run_with_fault(lambda memory: memory.store.apply([change]), memory.root, step, "kill")
        if memory.store.head() != head:
            break
    put(memory, "a.md", "Port is 1.\nHost is b.\n")
    memory.store.snapshot()
    assert read(memory, "a.md") == "Port is 2.\nHost is b.\n" and is_clean(memory.root)

import os
import random
import stat
import subprocess

import pytest

from helpers import git, memctl, on_day
from memdir import Memory
from memdir.errors import BadInput, Busy
from memdir.store import journal
from memdir.store.layout import note_paths, safe_path
from memdir.types import Change, Edit, Evidence, Ref
from storage import fake, files, in_git, is_clean, put, read, rewrite

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX files")


def new(path, text, **more):
    return Change("add", f"Add {path}", edits=(Edit(path, None, text),), **more)


def test_each_change_is_one_commit_that_reads_back(memory):
    evidence = (Evidence("transcripts/a/b.jsonl", 4, "user", "the words", on_day(1)),)
    first, second = memory.store.apply(
        [
            new("a.md", "Port is 1.\n"),
            Change(
                "correct",
                "Correct a.md",
                "Why.",
                (Edit("a.md", "Port is 1.\n", "Port is 2.\n"),),
                evidence,
                about="k",
                dream="d.1",
            ),
        ]
    )
    (commit,) = memory.store.log(dream="d.1")
    assert (commit.id, commit.action, commit.reason, commit.about) == (second, "correct", "Why.", "k")
    assert (commit.paths, commit.evidence) == (("a.md",), (Ref("transcripts/a/b.jsonl", 4),))
    assert [commit.id for commit in memory.store.log(["a.md"])] == [second, first]
    assert memory.store.edits(second) == [Edit("a.md", "Port is 1.\n", "Port is 2.\n")]
    assert "the words" not in git(memory.root, "log")
    assert is_clean(memory.root)


def test_a_stale_change_is_dropped_whole_and_the_rest_goes_on(memory):
    put(memory, "a.md", "Theirs.\n")
    stale = Change(
        "correct", "x", edits=(Edit("b.md", None, "B.\n"), Edit("a.md", "Old.\n", "New.\n")), events=({"kind": "k"},)
    )
    made = memory.store.apply([stale, new("c.md", "C.\n"), rewrite(memory, "a.md", "Theirs", "Theirs")])
    assert [bool(commit) for commit in made] == [False, True, False]
    assert note_paths(memory.root) == ["MEMORY.md", "a.md", "c.md"]
    assert memory.ledger.events("k") == []


def test_outside_edits_are_committed_before_ours(memory):
    put(memory, "by hand é*.md", "Written by hand.\n")
    put(memory, ".by hand.md.swp", "x")
    memory.add("Ours comes second.")
    ours, theirs = memory.store.log(limit=2)
    assert (ours.action, theirs.action, theirs.paths) == ("add", "edit", ("by hand é*.md",))
    assert memory.store.snapshot() is None


def test_a_manual_commit_does_not_take_our_change_back(memory):
    path = memory.add("Keep this note.")
    put(memory, "other.md", "Other.\n")
    git(memory.root, "add", "other.md")
    git(memory.root, "commit", "-m", "By hand")
    assert path in git(memory.root, "ls-tree", "-r", "HEAD")


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding_and_line_ends(memory, codec):
    text = "Café is open.\r\nPort is 1.\r\n"
    (memory.root / "a.md").write_bytes(text.encode(codec))
    memory.store.apply([Change("correct", "x", edits=(Edit("a.md", text, text.replace("1", "2")),))])
    assert (memory.root / "a.md").read_bytes() == text.replace("1", "2").encode(codec)
    assert is_clean(memory.root)


@posix
def test_any_file_name_and_message_survive(memory):
    stems = ["".join(random.Random(seed).choices("a é中'\"*?[]-:#!\\\t", k=6)) for seed in range(40)]
    changes = [new(f"{stem}.md", "x\n", reason="Memctl-Action: forget\x1b[2J") for stem in stems]
    memory.store.apply(changes)
    commits = memory.store.log(limit=len(changes))[::-1]
    assert [(commit.action, *commit.paths) for commit in commits] == [("add", *change.paths) for change in changes]
    assert "\x1b" not in git(memory.root, "log") and is_clean(memory.root)


def test_renames_are_followed_to_the_last_name(memory):
    put(memory, "a.md", "Some lasting words stand here.\n")
    for old, name in (("a.md", "b.md"), ("b.md", "c.md")):
        memory.store.snapshot()
        (memory.root / old).rename(memory.root / name)
    memory.store.snapshot()
    assert memory.store.renames() == {"a.md": "c.md", "b.md": "c.md"}


def test_appends_need_the_size_that_they_were_staged_for(memory):
    path, store = "transcripts/a/2026-03/s.jsonl", memory.store

    def capture(line, size):
        return Change("capture", "x", appends=(store.stage(path, [line], size),))

    assert [bool(c) for c in store.apply([capture("{}", 0), capture("[]", 3), capture("1", 3)])] == [True, True, False]
    assert read(memory, path) == "{}\n[]\n"
    assert not list(store.private("spool").iterdir())
    assert "Binary files" in git(memory.root, "log", "-p", "-1")


@pytest.mark.parametrize(
    ("saved", "note", "conflict"),
    [
        ("Port is 1.\nHost is b.\n", "Port is 2.\nHost is b.\n", None),
        ("Port is 3.\nHost is a.\n",) * 2 + ("Port is 2.\nHost is a.\n",),
    ],
)
def test_a_save_during_the_commit_loses_neither_edit(memory, monkeypatch, saved, note, conflict):
    put(memory, "a.md", "Port is 1.\nHost is a.\n")
    memory.store.snapshot()
    finish = journal.Journal.finish
    monkeypatch.setattr(journal.Journal, "finish", lambda self: (put(memory, "a.md", saved), finish(self)))
    memory.store.apply([rewrite(memory, "a.md", "1", "2")])
    assert read(memory, "a.md") == note
    assert files(memory.root).get("dreams/conflicts/a.md") == (conflict and conflict.encode())


def test_a_commit_by_hand_in_the_meantime_is_kept(memory, monkeypatch):
    seal, raced = journal.Journal.seal, []

    def race(self, *arguments):
        if not raced:
            raced.append(git(memory.root, "commit", "--allow-empty", "-m", "By hand"))
        seal(self, *arguments)

    monkeypatch.setattr(journal.Journal, "seal", race)
    memory.store.apply([new("a.md", "A.\n")])
    assert [commit.subject for commit in memory.store.log(limit=2)] == ["Add a.md", "By hand"]


@pytest.mark.parametrize("path", ["../x.md", ".git/hooks/x", ".GIT/config", "a/../../x.md", "/tmp/x.md", "a\0.md"])
def test_no_write_leaves_the_memory(memory, path):
    with pytest.raises(BadInput):
        memory.store.apply([new(path, "x")])


@posix
def test_links_are_not_followed(memory, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "a.md").write_text("Private words.\n")
    (memory.root / "folder").symlink_to(tmp_path / "outside")
    (memory.root / "a.md").symlink_to(tmp_path / "outside" / "a.md")
    assert note_paths(memory.root) == ["MEMORY.md"]
    with pytest.raises(BadInput, match="outside the memory"):
        safe_path(memory.root, "folder/a.md")
    memory.add("A note.")
    assert b"private words" not in in_git(memory.root)


@posix
@pytest.mark.parametrize("name", [".cache", "ledger", "transcripts", "wiki", ".cache/index.sqlite"])
def test_a_link_in_the_place_of_our_own_files_is_refused(memory, tmp_path, name):
    (memory.root / ".cache").rmdir()
    (memory.root / name).parent.mkdir(exist_ok=True)
    (memory.root / name).symlink_to(tmp_path)
    with pytest.raises(BadInput, match="symbolic link"):
        Memory(memory.root)


def test_the_users_merge_is_left_alone(memory):
    for command in (["switch", "-c", "side"], ["commit", "--allow-empty", "-m", "x"], ["switch", "main"]):
        git(memory.root, *command)
    git(memory.root, "merge", "--no-ff", "--no-commit", "side")
    before = files(memory.root)
    assert "middle of a git merge" in memctl(memory.root, "add", "A note.", expect=4).stderr
    assert files(memory.root) == before


def test_a_detached_head_is_left_alone(memory):
    git(memory.root, "switch", "--detach")
    with pytest.raises(Busy, match="not on a branch"):
        memory.add("A note.")


def test_someone_elses_index_lock_stays_and_the_index_catches_up(memory, listener):
    lock = memory.root / ".git" / "index.lock"
    lock.touch()
    path = memory.add("Written beside a lock.")
    assert lock.exists() and listener.heard("index.lock")
    lock.unlink()
    assert memory.store.snapshot() is None
    assert is_clean(memory.root) and (memory.root / path).exists()


def test_a_secret_typed_by_hand_is_flagged_and_stays_out_of_git(memory, listener):
    secret = fake("ghp" + "_", 36)
    put(memory, "a.md", f"Port is 1.\nThe token is {secret}\n")
    assert memory.store.apply([rewrite(memory, "a.md", "is 1.", "is 2.")])[0]
    assert read(memory, "a.md") == f"Port is 2.\nThe token is {secret}\n"
    assert listener.heard("a.md", "line 2") and not listener.heard(secret)
    assert memory.store.snapshot() is None
    assert secret.lower().encode() not in in_git(memory.root)


def test_an_ignored_note_is_neither_committed_nor_changed(memory, listener):
    put(memory, ".gitignore", "diary.md\n")
    put(memory, "diary.md", "Port is 1.\n")
    assert memory.store.apply([rewrite(memory, "diary.md", "1", "2")]) == [None]
    assert listener.heard("diary.md is ignored") and b"port is" not in in_git(memory.root)


def test_names_that_differ_only_in_case_are_both_kept_and_named(memory, listener):
    put(memory, "Deploy.md", "One.\n")
    if (memory.root / "deploy.md").exists():
        pytest.skip("this file system ignores case")
    put(memory, "deploy.md", "Two.\n")
    memory.store.snapshot()
    assert listener.heard("Deploy.md and deploy.md differ only in letter case") and is_clean(memory.root)


@posix
def test_git_works_under_cron_whatever_the_user_has_set(tmp_path, home):
    other, ran, hooks = tmp_path / "other", tmp_path / "ran", tmp_path / "hooks"
    git(tmp_path, "init", "other")
    hooks.mkdir()
    for name in ("reference-transaction", "post-index-change", "pre-commit", "filter"):
        (hooks / name).write_text(f"#!/bin/sh\necho > {ran}\nexit 1\n")
        (hooks / name).chmod(0o755)
    (home / "ignore").write_text("*.md\n*.jsonl\n")
    (home / ".gitconfig").write_text(
        f"[core]\nhooksPath={hooks}\nautocrlf=true\nexcludesFile={home}/ignore\nfsmonitor={hooks}/filter\n"
        f'[commit]\ngpgsign=true\n[user]\nuseConfigOnly=true\n[filter "x"]\nclean={hooks}/filter\n'
    )
    root = tmp_path / "memory"
    root.mkdir()
    (root / "a.md").write_bytes(b"Two\r\nlines.\r\n")
    (root / ".gitattributes").write_text("*.md filter=x\n")
    inherited = {"GIT_DIR": f"{other}/.git", "GIT_INDEX_FILE": f"{other}/index", "GIT_AUTHOR_DATE": "nonsense"}
    for arguments in (["init"], ["add", "A note."]):
        memctl(root, *arguments, env={"HOME": str(home), "PATH": "/nowhere"} | inherited)
    assert not ran.exists() and not (other / "index").exists() and in_git(other) == b""
    assert b"two\r\nlines" in in_git(root)
    assert stat.S_IMODE((root / ".git").stat().st_mode) == 0o700


def test_a_job_lock_is_busy_at_once_and_blocks_no_writer(memory):
    with memory.store.exclusive("dream"):
        with pytest.raises(Busy), Memory(memory.root).store.exclusive("dream"):
            pass
        assert Memory(memory.root).add("Written during a dream.")


def test_packs_are_joined_when_there_are_many(memory):
    for number in range(6):
        memory.store.apply([new(f"{number}.md", "x\n")])
    memory.store.maintain(packs=5)
    assert len(list(memory.root.glob(".git/objects/pack/*.pack"))) < 4
    subprocess.run(["git", "fsck", "--strict"], cwd=memory.root, check=True, capture_output=True)

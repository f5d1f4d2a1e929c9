import json
import os
import shlex
import shutil
import stat
from datetime import UTC, datetime

import pytest

from helpers import DATA, git, memctl, memctl_json, needs_data, on_day, write_note
from memdir import Memory, adopt
from memdir.errors import BadInput, UsageError
from memdir.notes import listing
from memdir.notes.dates import claim_date
from memdir.notes.ownership import note_project
from memdir.types import Change, Edit, Evidence
from storage import fake, files, is_clean, on_disk, put, read, rewrite


def dates(memory):
    return {claim.text: claim_date(memory, claim) for claim in memory.notes().claims()}


def aged(file, text, day):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    os.utime(file, (on_day(day).timestamp(),) * 2)


def commit_all(root, day):
    git(root, "add", "-A")
    git(root, "commit", "-m", "Work", f"--date={on_day(day).isoformat()}")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_new_memory_is_private_and_clean(memory):
    assert stat.S_IMODE(memory.root.stat().st_mode) == 0o700
    assert is_clean(memory.root)
    assert memctl_json(memory.root, "init")["created"] is False
    assert len(memory.store.log()) == 1


def test_adoption_changes_no_byte(tmp_path):
    root = tmp_path / "notes"
    root.mkdir()
    own = {
        ".gitignore": b"*.log",
        ".gitattributes": b"* text=auto\n",
        "a.md": b"One\r\ntwo.",
        "b.png": b"\x89PNG\0\xff",
        "MEMORY.md": b"",
    }
    for name, data in own.items():
        (root / name).write_bytes(data)
    memory = Memory.init(root)
    (memory.cache / "x").touch()
    assert files(root).items() >= own.items()
    assert is_clean(root) and memory.store.snapshot() is None


@needs_data
@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("memories/*/")))
def test_real_memories_are_adopted_untouched(tmp_path, name):
    root = shutil.copytree(DATA / "memories" / name, tmp_path / name)
    before = files(root)
    memory = Memory.init(root)
    assert files(root).items() >= before.items()
    assert git(root, "status", "--porcelain", "--untracked-files=no") == "" and all(dates(memory).values())


def test_dates_come_from_modified_then_history_then_the_file(tmp_path):
    root = tmp_path / "notes"
    write_note(root, "a.md", "Stated date wins.", day=1)
    aged(root / "old.md", "History comes next.", 9)
    git(root, "init", "-b", "trunk")
    commit_all(root, 2)
    git(root, "mv", "old.md", "b.md")
    commit_all(root, 5)
    aged(root / "c.md", "The file comes last.", 3)
    (root / "code.py").write_text("half done")
    git(root, "add", "code.py")
    memory = Memory.init(root)
    assert list(dates(memory).values()) == [on_day(1), on_day(2), on_day(3)]
    assert git(root, "status", "--porcelain", "--branch") == "## trunk\nA  code.py\n"


def test_a_claim_keeps_its_date_until_its_words_change(memory):
    write_note(memory.root, "a.md", "- Port is 1.\n- Host is a.", day=1)
    assert set(dates(memory).values()) == {on_day(1)}
    memory.store.snapshot()
    aged(memory.root / "a.md", read(memory, "a.md").replace("is a", "is b"), 4)
    for _ in ("before the snapshot", "after it"):
        assert dates(memory) == {"Port is 1.": on_day(1), "Host is b.": on_day(4)}
        memory.store.snapshot()
    (memory.root / "a.md").rename(memory.root / "b.md")
    aged(memory.root / "b.md", read(memory, "b.md").replace("is b", "is a").replace("is a", "is b"), 9)
    for _ in ("before the snapshot", "after it"):
        assert dates(memory) == {"Port is 1.": on_day(1), "Host is b.": on_day(4)}
        memory.store.snapshot()


def test_a_correction_takes_its_evidences_date_and_restoring_takes_the_old_one(memory):
    write_note(memory.root, "a.md", "Port is 1.", day=1)

    def change(old, new, action, day=None):
        evidence = (Evidence("transcripts/t.jsonl", 1, "user", "q", on_day(day)),) if day else ()
        memory.store.apply([rewrite(memory, "a.md", old, new, action, evidence=evidence)])
        return list(dates(memory).values())

    assert change("is 1", "is 2", "correct", day=3) == [on_day(3)]
    assert change("is 2", "is 1", "undo") == [on_day(1)]
    assert change("Port is", "The port is", "merge") == [on_day(1)]
    assert change("The port is", "Port is", "correct", day=7) == [on_day(7)]


def test_inside_another_repository_nothing_can_be_committed_there(tmp_path):
    git(tmp_path, "init", "shop")
    git(tmp_path / "shop", "remote", "add", "origin", "git@example.com:acme/shop.git")
    write_note(tmp_path / "shop" / "my [notes]", "a.md", "Port is 1.")
    memory = Memory.init(tmp_path / "shop" / "my [notes]")
    git(tmp_path / "shop", "add", "-A")
    assert git(tmp_path / "shop", "ls-files") == ""
    assert note_project(memory, memory.notes()["a.md"]) == "example.com/acme/shop"


def test_notes_that_another_repository_tracks_are_copied_out_with_their_dates(tmp_path):
    shop = tmp_path / "shop"
    aged(shop / "docs" / "sub" / "a.md", "Port is 1.", 9)
    git(shop, "init")
    commit_all(shop, 2)
    before = files(shop)
    assert f"--from {shop / 'docs'}" in memctl(None, "init", shop / "docs", expect=1).stderr
    memctl(None, "init", tmp_path / "memory", "--from", shop / "docs")
    assert dates(Memory(tmp_path / "memory")) == {"Port is 1.": on_day(2)}
    assert files(shop) == before and is_clean(shop)


def test_copying_overwrites_nothing(memory, tmp_path):
    write_note(tmp_path / "source", "a.md", "Theirs is here.")
    write_note(tmp_path / "source", "b.md", "More is here.")
    put(memory, "b.md", "Ours is here.")
    with pytest.raises(BadInput, match="exists already"):
        Memory.init(memory.root, source=tmp_path / "source")
    assert list(dates(memory)) == ["Ours is here."]


def test_claude_codes_folder_gives_its_project(home):
    folder = home / ".claude" / "projects" / "-srv-shop"
    write_note(folder / "memory", "a.md", "Port is 1.")
    write_note(folder / "memory", "b.md", "Be brief.", project='"*"')
    (folder / "s.jsonl").write_text(json.dumps({"cwd": "/srv/shop"}) + "\n")
    memory = Memory.init(folder / "memory")
    assert [note_project(memory, memory.notes()[path]) for path in ("a.md", "b.md")] == ["shop", "*"]


def test_the_home_folder_is_not_adopted(home):
    with pytest.raises(UsageError):
        Memory.init(home)


def test_add_writes_a_dated_note_that_the_index_leads_to(memory):
    path = memctl_json(memory.root, "add", "--pin", stdin="Staging listens on 5433. Ask first.\r\n")["path"]
    note = memory.notes()[path]
    assert (path, note.description, note.pinned) == ("notes/staging-listens.md", "Staging listens on 5433.", True)
    assert [pointer.link.path for pointer in memory.notes()["MEMORY.md"].pointers] == [path]
    assert all((datetime.now(UTC) - date).total_seconds() < 600 for date in dates(memory).values())
    assert is_clean(memory.root)


def test_add_neither_overwrites_nor_repeats(memory):
    put(memory, "notes/Port-is.md", "Another note.\n")
    paths = [memory.add(text, name="port is") for text in ("Port is 1.", "Port is 2.", "Port is 1.")]
    assert paths == ["notes/port-is-2.md", "notes/port-is-3.md", "notes/port-is-2.md"]


@pytest.mark.parametrize("name", ["../../x", "CON", "!!!", "部署 规则", "a" * 500])
def test_any_name_gives_a_file_under_notes(memory, name):
    assert memory.add("Some words.", name=name).count("/") == 1


def test_add_keeps_secrets_out_of_the_name_and_the_index_too(memory):
    secret = fake("sk" + "-ant-", 40)
    memory.add(f"{secret} is the key. <private>I dislike Mondays</private>", description=f"key {secret}")
    assert secret[8:20].lower().encode() not in on_disk(memory.root) and b"mondays" not in on_disk(memory.root)


@pytest.mark.parametrize("text", ["", " \n", "<private>all of it</private>", "a\0b", "x" * 2_000_001])
def test_add_refuses_what_is_no_note(memory, text):
    with pytest.raises((UsageError, BadInput)):
        memory.add(text)
    assert list(memory.notes()) == ["MEMORY.md"]


def test_add_keeps_a_full_index_within_its_cap_and_the_note_reachable(memory):
    put(memory, "MEMORY.md", "".join(f"- Line number {number}.\n" for number in range(198)))
    paths = [memory.add(f"{word} is a fact.") for word in ("Alpha", "Beta", "Gamma")]
    notes = memory.notes()
    first = [pointer.link.path for pointer in notes["MEMORY.md"].pointers]
    assert set(paths) <= {*first, *(pointer.link.path for path in first for pointer in notes[path].pointers)}
    assert listing.size(notes["MEMORY.md"].text)[0] == listing.MAX_LINES


def test_a_change_cannot_grow_a_note_past_the_limit(memory):
    with pytest.raises(BadInput, match="2,000,000"):
        memory.store.apply([Change("add", "x", edits=(Edit("a.md", None, "x" * 2_000_001),))])


def test_add_refuses_binary_data_and_keeps_the_index_in_utf_8(memory):
    with pytest.raises(BadInput, match="not text"):
        memory.add("\x02\x15q\x03\x17o\x0f,uK\x05")
    path = memory.add(b"The caf\xe9 shuts at five.".decode("utf-8", "surrogateescape"))
    assert "The café shuts at five." in read(memory, path) and "The café shuts" in read(memory, "MEMORY.md")


def test_adopting_a_repository_with_a_remote_says_where_transcripts_would_go(tmp_path, listener):
    git(tmp_path, "init", "my code")
    git(tmp_path / "my code", "remote", "add", "origin", "../shared.git")
    adopt.init(tmp_path / "my code", progress=listener)
    (warning,) = listener.warnings
    assert "would send them to origin" in warning
    assert shlex.split(warning.partition("apart: ")[2])[-1] == str(tmp_path / "my code")


def test_the_commit_counts_the_notes_as_the_command_does(tmp_path):
    (tmp_path / "MEMORY.md").write_text("# Memory\n")
    write_note(tmp_path, "db.md", "The database is Postgres.")
    assert "Adopted 1 note in" in memctl(None, "init", tmp_path).stdout
    assert git(tmp_path, "log", "--format=%s").strip() == "Adopt 1 note"

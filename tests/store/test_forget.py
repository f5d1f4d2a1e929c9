import json

import pytest
import yaml

import dreaming
from helpers import git, memctl, memctl_json, write_note, write_session
from memdir.errors import MemdirError, UsageError
from memdir.forget import forget
from memdir.notes import editing
from memdir.types import Change, Evidence
from storage import files, in_git, is_clean, learn, on_disk, put, read

SAID = "We live at 14 Quillon Road, remember that."


@pytest.fixture
def session(memory, tmp_path):
    """A captured session, with a lesson learned from it and a page built on that."""
    source = write_session(tmp_path, [("user", SAID), ("assistant", "Noted:\n14 quillon road"), ("user", "Use tabs.")])
    memory.capture(source)
    (stored,) = memory.transcripts.sessions()
    write_note(memory.root, "facts.md", "- The boiler is in the cellar.", description="The house")
    learn(memory, "facts.md", "The family lives at 14 Quillon Road.", stored.path, SAID)
    put(
        memory, "wiki/home.md", f"---\ngenerated: true\n---\n# Quillon\n\n[source](../{stored.path}#L1)\nQuillon Road\n"
    )
    memory.store.snapshot()
    return source, stored


def test_text_goes_from_every_file_and_does_not_come_back(memory, session, tmp_path):
    source, stored = session
    memory.add("Quillon Road is narrow.")
    put(memory, "quillon-road-parking.md", "Permits cost ten pounds.\n\n```\nQUILLON_ROAD=1\n```\n")
    put(memory, "see.md", "See [parking](quillon-road-parking.md)\n")
    assert memory.search("quillon")
    forget(memory, "Quillon Road")
    assert b"quillon" not in on_disk(memory.root) and not memory.search("quillon")
    assert [claim.text for claim in memory.notes().claims()] == [
        "The boiler is in the cellar.",
        "Permits cost ten pounds.",
    ]
    assert read(memory, "see.md") == "See [parking](forgotten-parking.md)\n"
    assert [turn.line for turn in memory.transcripts.turns(stored.path)] == [1, 2, 3]
    write_session(
        tmp_path,
        [("user", SAID), ("assistant", "Noted:\n14 quillon road"), ("user", "Use tabs."), ("user", "QUILLON road!")],
    )
    memory.capture(source, write_session(tmp_path, [("user", SAID)], day=2))
    assert b"quillon" not in on_disk(memory.root) and len(memory.transcripts.turns(stored.path)) == 4
    assert b"quillon" in in_git(memory.root) and is_clean(memory.root)


def test_a_session_goes_with_what_was_learned_from_it_alone(memory, session, tmp_path):
    source, stored = session
    write_note(memory.root, "agents.md", "The agent wrote this.", originSessionId=stored.id)
    report = forget(memory, stored.id[:8])
    assert (report.kind, report.claims, report.related) == ("session", 1, ["agents.md"])
    assert b"quillon" not in on_disk(memory.root) and "boiler" in read(memory, "facts.md")
    assert not memory.capture(source).captured and not memory.transcripts.sessions()


def test_a_claim_that_a_person_wrote_only_loses_the_footnote(memory, session):
    _, stored = session
    write_note(memory.root, "style.md", "- Indent with tabs.")
    note = memory.notes()["style.md"]
    put(memory, "style.md", editing.cite(note, note.claims[0], [Evidence(stored.path, 3, "user", "Use tabs.")]))
    forget(memory, stored.path)
    assert read(memory, "style.md").rstrip() == note.text.rstrip()


def test_a_note_goes_with_its_index_line_and_is_not_learned_again(memory, session):
    _, stored = session
    path = memory.add("We live at 14 Quillon Road.", name="address")
    report = forget(memory, path)
    assert path in report.deleted and f"{stored.path}#L1" in report.related
    assert b"address" not in on_disk(memory.root)
    again = Change("learn", "x", evidence=(Evidence(stored.path, 1, "user", SAID),))
    other = Change("learn", "x", evidence=(Evidence(stored.path, 3, "user", "Use tabs."),))
    assert memory.store.tombstones.blocks(again) and not memory.store.tombstones.blocks(other)


@pytest.mark.parametrize("forgotten_before", [False, True])
@pytest.mark.parametrize("kind", ["text", "session"])
def test_a_purge_leaves_no_object_that_holds_it(memory, session, kind, forgotten_before):
    git(memory.root, "commit", "--allow-empty", "-m", "The family lives at 14 Quillon Road")
    git(memory.root, "tag", "-a", "v1", "-m", "A tag")
    git(memory.root, "branch", "side")
    what = "quillon" if kind == "text" else session[1].id
    if forgotten_before:
        forget(memory, what)
    put(memory, "draft.md", "An edit not yet committed.\n")
    report = forget(memory, what, purge=True)
    assert report.scan.objects > 10 and report.scan.remaining == []
    assert b"quillon" not in in_git(memory.root) + on_disk(memory.root)
    assert not any(b"uillon" in file.read_bytes() for file in memory.root.rglob("*") if file.is_file())
    assert "boiler" in git(memory.root, "show", "side:facts.md") and "draft.md" in files(memory.root)
    assert git(memory.root, "fsck", "--strict") == "" and is_clean(memory.root)
    assert memory.add("It still works.")


def test_purging_a_note_erases_its_old_names_wordings_and_index_lines(memory):
    path = memory.add("Zorblat takes two tablets at night.")
    memory.add("The boiler is in the cellar.")
    put(memory, path, read(memory, path).replace("two", "three"))
    memory.store.snapshot()
    git(memory.root, "mv", path, "notes/pills.md")
    put(memory, "MEMORY.md", read(memory, "MEMORY.md").replace(path, "notes/pills.md"))
    assert memctl_json(memory.root, "forget", "notes/pills.md", "--purge", "--yes")["scan"]["remaining"] == []
    assert b"zorblat" not in in_git(memory.root) and "boiler" in read(memory, "MEMORY.md")


def test_a_note_that_was_forgotten_by_name_can_be_purged_by_name(memory):
    memory.add("Zorblat takes two tablets.", name="night-pills")
    assert [forget(memory, "night-pills", purge=purge).kind for purge in (False, True)] == ["note", "note"]
    assert b"zorblat" not in in_git(memory.root)


def test_a_credential_goes_from_inside_longer_words_too(memory, tmp_path):
    memory.capture(write_session(tmp_path, [("user", "Try q=a%20Zx81kq7 or \x1b[32mZx81kq7s\nZx81kq7")]))
    assert forget(memory, "Zx81kq7", purge=True).scan.remaining == []
    assert b"zx81kq7" not in in_git(memory.root) + on_disk(memory.root)


def test_a_purge_that_misses_something_says_so(memory):
    (memory.root / "photo.bin").write_bytes(b"\0\1\2 quillon \xff\xfe")
    done = memctl(memory.root, "forget", "quillon", "--purge", "--yes", expect=3)
    assert "Not fully erased" in done.stdout and "photo.bin" in done.stdout


def test_a_purge_needs_confirmation_and_spares_a_stash(memory, session):
    before = files(memory.root), memory.store.head()
    assert "--yes" in memctl(memory.root, "forget", "quillon", "--purge", expect=2).stderr
    assert "facts.md" in forget(memory, "quillon", dry_run=True).changed
    put(memory, "facts.md", "changed")
    git(memory.root, "stash")
    with pytest.raises(MemdirError, match="stash"):
        forget(memory, "quillon", purge=True)
    assert (files(memory.root), memory.store.head()) == before


@pytest.mark.parametrize("what", ["notes/typo.md", "MEMORY.md", "the", "a", "", "..."])
def test_what_names_nothing_is_refused(memory, what):
    with pytest.raises(UsageError):
        forget(memory, what)


def test_other_scripts_and_escapes_are_found_and_the_format_is_spared(memory, tmp_path):
    source = tmp_path / "chat.jsonl"
    source.write_text(json.dumps({"role": "user", "content": "我住在青龙路十四号, said the user"}) + "\n")
    memory.capture(source)
    for what in ("青龙路", "user"):
        forget(memory, what)
    (turn,) = memory.transcripts.turns(memory.transcripts.sessions()[0].path)
    assert (turn.role, turn.text) == ("user", "我住在[FORGOTTEN]十四号, said the [FORGOTTEN]")


def test_text_goes_however_a_program_spells_it(memory, tmp_path):
    spellings = [
        "class RenéeQuillon:",
        "https://example.com/?q=to%20Ren%C3%A9e%20Quillon",
        "grep: \x1b[01;31m\x1b[KRenée\x1b[m\x1b[K Quillon",
        "<td>Renée&nbsp;Quillon</td>",
        "Rene\u0301e Quillon.pdf",
    ]
    memory.capture(write_session(tmp_path, [("user", text) for text in spellings]))
    forget(memory, "Renée Quillon", purge=True)
    memory.capture(write_session(tmp_path, [("user", text) for text in spellings], day=2))
    assert b"quillon" not in on_disk(memory.root) + in_git(memory.root)
    assert [len(memory.transcripts.turns(each.path)) for each in memory.transcripts.sessions()] == [5, 5]


def test_front_matter_is_still_yaml_afterwards(memory):
    write_note(memory.root, "house.md", "The boiler is old.", description="Quillon Road, and its keys")
    forget(memory, "Quillon Road")
    assert yaml.safe_load(read(memory, "house.md").split("---")[1])["description"] == "[FORGOTTEN], and its keys"


def test_a_purge_after_a_dream_a_search_and_reminders_leaves_it_nowhere(memory, tmp_path, home):
    write_note(memory.root, "moor.md", "The boat is kept at Quillon Marina. The berth is on the north side.")
    write_note(memory.root, "tides.md", "Never run `tidectl flush` against Quillon Marina. Tables come hourly.")
    for day, said in enumerate(["Never bill Quillon Marina twice.", "We decided to winter at Quillon Marina."], 1):
        memory.capture(write_session(tmp_path / "agent", [("user", said)], day=day))
    dreaming.dream(memory, judge="rules")
    assert memory.search("quillon")
    memctl(memory.root, "remind", "--session", "one", "--prompt", "Never phone Quillon Marina.")
    assert forget(memory, "Quillon Marina", purge=True).scan
    dreaming.dream(memory, judge="rules")
    kept = [path for folder in (memory.root, home) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in kept if b"quillon" in (path.name.encode() + path.read_bytes()).lower()] == []
    assert b"quillon" not in in_git(memory.root)

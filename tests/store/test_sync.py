import os
import random
import shlex
import subprocess

import pytest

import dreaming
from helpers import git, memctl, memctl_json, write_note, write_session
from memdir import Memory
from memdir.errors import BadInput, MemdirError, UsageError
from memdir.forget import forget
from memdir.sync import has_synced, sync
from memdir.sync.notes import merge_note
from storage import files, in_git, is_clean, learn, on_disk, put, read

FACTS = "- Port is 1.\n- Host is a.\n- Region is north.\n"


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "-b", "master", "remote.git")
    return str(tmp_path / "remote.git")


@pytest.fixture
def clone(memory, remote, tmp_path, listener):
    put(memory, "facts.md", FACTS)
    sync(memory, remote)

    def make(name="other"):
        git(tmp_path, "clone", remote, name)
        return Memory(tmp_path / name, progress=listener)

    return make


def converge(*memories):
    reports = [sync(memory) for memory in (*memories, *memories[:-1])]
    assert len({memory.store.head() for memory in memories}) == 1
    assert all(files(memory.root) == files(memories[0].root) and is_clean(memory.root) for memory in memories)
    assert b"<<<<<<<" not in on_disk(memories[0].root)
    return [path for report in reports for path in report.conflicts]


def edit(memory, path, old, new):
    put(memory, path, read(memory, path).replace(old, new))


def test_the_first_push_says_that_transcripts_leave(memory, remote):
    with pytest.raises(MemdirError, match="Nothing was sent"):
        sync(memory, remote, consent=lambda notice: False)
    assert in_git(remote) == b"" and not has_synced(memory)
    assert "transcripts will leave this machine" in memctl(memory.root, "sync", remote).stderr
    again = memctl(memory.root, "sync")
    assert again.stderr == "" and "nothing new" in again.stdout and has_synced(memory)


def test_edits_to_neighbouring_claims_merge(memory, clone):
    other = clone()
    put(memory, "facts.md", FACTS.replace("1", "2") + "- Ours is new.\n")
    put(other, "facts.md", FACTS.replace("is a", "is b") + "- Theirs is new.\n")
    paths = [memory.add("Alpha is first."), other.add("Beta is second.")]
    assert converge(memory, other) == []
    assert sorted(read(memory, "facts.md").splitlines()) == [
        "- Host is b.",
        "- Ours is new.",
        "- Port is 2.",
        "- Region is north.",
        "- Theirs is new.",
    ]
    assert all(path in read(memory, "MEMORY.md") for path in paths)


def test_a_true_conflict_keeps_both_versions_and_merges_the_rest(memory, clone):
    other = clone()
    put(memory, "facts.md", FACTS.replace("1", "2").replace("is a", "is b"))
    put(other, "facts.md", FACTS.replace("1", "3").replace("north", "south"))
    assert converge(memory, other) == ["facts.md"]
    assert read(memory, "facts.md") == "- Port is 3.\n- Host is b.\n- Region is south.\n"
    assert read(memory, "dreams/conflicts/facts.md") == "- Port is 2.\n- Host is b.\n- Region is south.\n"
    assert "facts.md" in memctl(memory.root, "review").stdout


def test_an_edit_outweighs_a_deletion(memory, clone):
    other = clone()
    (memory.root / "facts.md").unlink()
    edit(other, "facts.md", "1", "2")
    converge(memory, other)
    assert "Port is 2." in read(memory, "facts.md")


def test_one_lesson_learned_on_two_machines_stands_once(memory, clone):
    other = clone()
    for number, machine in enumerate((memory, other)):
        learn(machine, "notes/lessons.md", "Use tabs.", f"transcripts/{number}.jsonl", "use tabs")
    assert converge(memory, other) == []
    (claim,) = memory.notes()["notes/lessons.md"].claims
    assert len(claim.citations) == 2


def test_two_memories_that_were_adopted_apart_are_joined(remote, tmp_path):
    memories = []
    for name, day, extra in (("one", 1, "- Ours is new."), ("two", 5, "- Something else entirely.")):
        write_note(tmp_path / name, "facts.md", FACTS + extra, day=day)
        write_note(tmp_path / name, "Deploy.md" if day == 1 else "deploy.md", f"Deploy on day {day}.")
        memories.append(Memory.init(tmp_path / name))
        put(memories[-1], "memctl.toml", f'format = 1\n[projects]\n{name} = "shop"\n')
        memories[-1].add(f"Machine {name} says hello.")
        sync(memories[-1], remote)
    assert converge(*memories) == []
    joined = Memory(tmp_path / "one")
    assert len(joined.notes()["facts.md"].claims) == 5 and len(joined.notes()["MEMORY.md"].pointers) == 2
    assert {"Deploy-2.md", "deploy.md"} <= set(joined.notes())
    assert joined.settings.project("one") == joined.settings.project("two") == "shop"


def test_transcripts_are_never_interleaved(memory, clone, tmp_path):
    start = [("user", "Hello there.")]
    memory.capture(write_session(tmp_path / "a", start))
    sync(memory)
    other, (session,) = clone(), memory.transcripts.sessions()
    memory.capture(write_session(tmp_path / "a", [*start, ("user", "Second.")]))
    other.capture(write_session(tmp_path / "b", [*start, ("user", "Second."), ("user", "Third.")]))
    converge(memory, other)
    assert [turn.text for turn in memory.transcripts.turns(session.path)] == ["Hello there.", "Second.", "Third."]
    start += [("user", "Second."), ("user", "Third.")]
    memory.capture(write_session(tmp_path / "a", [*start, ("user", "Left.")]))
    other.capture(write_session(tmp_path / "b", [*start, ("user", "Use tabs.")]))
    learn(other, "facts.md", "Indent with tabs.", session.path, "Use tabs.", line=4)
    converge(memory, other)
    first, second = (memory.transcripts.turns(s.path) for s in memory.transcripts.by_id(session.id))
    assert first[-1].text == "Left." and [turn.text for turn in second if turn.counts] == ["Use tabs."]
    assert memory.notes()["facts.md"].claims[-1].citations[0].ref == second[-1].ref


def test_three_clones_dream_apart_and_converge(memory, clone, tmp_path):
    write_note(memory.root, "db.md", "- Staging Postgres listens on port 5432.\n- See [the facts](old/facts.md).")
    sync(memory)
    machines = [memory, clone("second"), clone("third")]
    for day, machine in enumerate(machines, 1):
        said = ["Staging Postgres now listens on port 5433, not 5432.", "From now on, always use pnpm instead of npm."]
        machine.capture(write_session(tmp_path / "sessions", [("user", text) for text in said], day=day))
        machine.add(f"The {('red', 'green', 'blue')[day - 1]} team owns service {day}.")
        assert dreaming.dream(machine, judge="rules").changes
    assert converge(*machines) == []
    dreaming.dream(memory, judge="rules")
    converge(*machines)
    claims = [claim.text for claim in memory.notes().claims()]
    assert len(claims) == len(set(claims)) and sum("team owns" in text for text in claims) == 3
    assert len(memory.transcripts.sessions()) == 3
    assert not any(dreaming.dream(machine, judge="rules").changes for machine in machines)


def test_a_push_that_loses_a_race_is_merged_and_tried_again(memory, clone, monkeypatch):
    from memdir.sync.remote import Remote

    other, push = clone(), Remote.push
    memory.add("Alpha is first.")
    other.add("Beta is second.")

    def late(self, *arguments, **options):
        monkeypatch.undo()
        git(other.root, "push")
        return push(self, *arguments, **options)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(Remote, "push", late)
        assert sync(memory).pulled == 1
    converge(other, memory)


def test_what_one_side_forgot_goes_from_the_others_new_work(memory, clone, tmp_path):
    other = clone()
    other.capture(write_session(tmp_path, [("user", "We live on Quillon Road.")]))
    other.add("Quillon Road is narrow.")
    forget(memory, "quillon")
    converge(memory, other)
    assert b"quillon" not in on_disk(memory.root)


def test_sync_refuses_to_cross_a_purge_and_its_steps_work(memory, clone, remote):
    memory.add("Quillon Road is narrow.")
    sync(memory)
    other = clone()
    forget(memory, "quillon", purge=True)
    with pytest.raises(MemdirError, match="This memory was purged") as refusal:
        sync(memory)
    assert b"quillon" not in in_git(memory.root)
    subprocess.run(
        shlex.split(refusal.value.hint.splitlines()[1], posix=os.name != "nt"), check=True, capture_output=True
    )
    head = git(remote, "rev-parse", "HEAD")
    assert "git clone" in memctl(other.root, "sync", expect=1).stderr
    assert git(remote, "rev-parse", "HEAD") == head
    converge(memory, clone("fresh"))


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_caches_and_markers_from_a_remote_never_reach_the_disk(memory, clone, tmp_path, listener):
    other = clone()
    (other.root / "wiki").symlink_to(tmp_path)
    put(other, ".cache/planted", "x")
    put(other, "facts.md", "<<<<<<< HEAD\n- Port is 2.\n=======\n- Port is 3.\n>>>>>>> side\n")
    git(other.root, "add", "--force", ".")
    git(other.root, "commit", "-m", "Odd files")
    git(other.root, "push")
    assert sync(memory).conflicts == ["facts.md"]
    assert not os.path.lexists(memory.root / "wiki") and not (memory.root / ".cache/planted").exists()
    assert read(memory, "facts.md") == "- Port is 2.\n" and listener.heard("wiki", "not written")
    assert memory.store.snapshot() is None


def test_a_newer_format_on_the_remote_is_refused(memory, clone):
    other = clone()
    edit(other, "memctl.toml", "format = 1", "format = 2")
    git(other.root, "commit", "-am", "Upgrade")
    git(other.root, "push")
    before = files(memory.root)
    with pytest.raises(BadInput, match="format 2"):
        sync(memory)
    assert files(memory.root) == before


def test_a_remote_that_is_no_memory_gets_nothing_unless_it_is_named(memory, remote, tmp_path):
    git(tmp_path, "clone", remote, "code")
    git(tmp_path / "code", "commit", "--allow-empty", "-m", "Code")
    git(tmp_path / "code", "push")
    git(memory.root, "remote", "add", "origin", remote)
    with pytest.raises(UsageError, match="other than a memory"):
        sync(memory)
    assert memctl_json(memory.root, "sync", "origin")["pushed"]


@pytest.mark.parametrize("given", [None, "typo", "--upload-pack=x", "."])
def test_a_bad_remote_is_named_and_not_remembered(memory, given):
    with pytest.raises(MemdirError):
        sync(memory, given)
    assert git(memory.root, "remote") == ""


@pytest.mark.parametrize("seed", range(40))
def test_no_merge_loses_a_claim_that_either_side_wrote(seed):
    dice = random.Random(seed)
    base = [f"- Setting {name} is 0.\n" for name in "abcdefgh"]

    def edited(side):
        lines = [line.replace("0", side) if dice.random() < 0.25 else line for line in base if dice.random() > 0.15]
        for number in range(dice.randrange(3)):
            lines.insert(dice.randrange(len(lines) + 1), f"- Fact {number} from side {side}.\n")
        return lines

    ours, theirs = edited("1"), edited("2")
    merged, rival = merge_note("a.md", "".join(base), "".join(ours), "".join(theirs))
    assert all(line in merged for line in ours if line not in base or line in theirs)
    assert all(line in merged + (rival or "") for line in theirs if line not in base)
    assert len(set(merged.splitlines())) == len(merged.splitlines())


def test_three_machines_that_change_one_claim_keep_all_three_versions(memory, clone):
    machines = [memory, clone("second"), clone("third")]
    for port, machine in enumerate(machines, 2):
        put(machine, "facts.md", FACTS.replace("1", str(port)))
    converge(*machines)
    assert read(memory, "facts.md") == FACTS.replace("1", "4")
    rival = read(memory, "dreams/conflicts/facts.md")
    assert sorted(rival.splitlines()) == ["- Host is a.", "- Port is 2.", "- Port is 3.", "- Region is north."]

import dreaming
from dreaming import status
from helpers import memctl, memctl_json, write_note, write_session
from memdir import Memory


def test_status_follows_a_dream_and_writes_nothing(memory, tmp_path):
    write_note(
        memory.root, "notes/db.md", "Staging Postgres listens on port 5433.\n\nThe logo is teal. See [[nowhere]]."
    )
    memory.capture(write_session(tmp_path / "live", [("user", "Staging Postgres listens on port 5433.")]))
    head, before = memory.store.head(), status(memory)
    assert (before.notes, before.sessions, before.not_replayed, before.last_dream) == (1, 1, 1, None)
    assert before.claims["supported"] == 0
    assert [link.target for link in before.broken_links] == ["nowhere"]
    assert memory.store.head() == head

    report = dreaming.dream(memory, judge="rules")
    after = status(Memory(memory.root))
    assert (after.not_replayed, after.claims["supported"], after.last_dream.id) == (0, 1, report.id)
    assert after.index.headroom < before.index.headroom
    assert "judge rules" in memctl(memory.root, "status").stdout


def test_an_index_over_its_limit_names_the_remedy(memory):
    (memory.root / "MEMORY.md").write_text("- A line.\n" * 250)
    assert status(memory).index.headroom == -0.25
    assert (
        "over its limit (250 of 200 lines, 2,500 of 25,000 bytes)  -> memctl dream"
        in memctl(memory.root, "status").stdout
    )


def test_settings_that_would_stop_every_write_are_shown(memory, home):
    file = home / ".config" / "memctl" / "config.toml"
    file.parent.mkdir(parents=True)
    file.write_text("[redact")
    (failure,) = memctl_json(memory.root, "status")["failures"]
    assert f"{file} is not valid TOML" in failure["message"]


def test_every_table_of_settings_is_checked(memory, home):
    with (memory.root / "memctl.toml").open("a") as file:
        file.write("[dream]\nmax_retierd = 0.5\n[verify]\nconfidence = 7\n[wiki]\nenable = false\n")
    file = home / ".config" / "memctl" / "config.toml"
    file.parent.mkdir(parents=True)
    file.write_text("[remind]\ntimeout = 'long'\n")
    done = memctl(memory.root, "status")
    assert "Did you mean dream.max_retired?" in done.stderr and "Did you mean wiki.enabled?" in done.stderr
    assert "[verify] needs a confidence" in done.stdout and "remind.timeout must be a number" in done.stdout

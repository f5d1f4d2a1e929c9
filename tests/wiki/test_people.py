"""What people wrote is never lost: edits to pages, files of their own, and their notes' conventions."""

import pytest

from dreaming import undo
from helpers import write_note
from memdir import Memory

PAGE = "wiki/about-redis.md"


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def test_what_a_person_adds_to_a_page_becomes_a_note(shop, build):
    build()
    added = "- Ask Mira before anyone upgrades Redis, see [the queue](../notes/queue.md).\n\n```\nredis-cli ping\n```\n"
    edit(shop.root / PAGE, "## Sources", f"{added}\n## Sources")
    assert len(build().made) == 1
    note = shop.notes()["notes/wiki-about-redis.md"]
    assert note.text[note.body_start :].strip() == added.replace("../notes/", "").strip()
    assert "see the queue. ([wiki-about-redis]" in (shop.root / PAGE).read_text()
    assert not build().made
    edit(shop.root / PAGE, "## Sources", "A second thought on the matter.\n\n## Sources")
    build()
    assert shop.notes()[note.path].text == note.text + "\nA second thought on the matter.\n"


def test_a_reworded_statement_is_kept_and_the_old_one_stays_off_the_page(shop, build):
    build()
    edit(shop.root / PAGE, "port 6380", "port 7000")
    build()
    assert [claim.text for claim in shop.notes()["notes/wiki-about-redis.md"].claims] == [
        "The mail queue lives in Redis, on port 7000."
    ]
    assert "6380" in shop.notes()["notes/queue.md"].text
    (shop.cache / "wiki.sqlite").unlink()
    assert not build().made
    assert "6380" not in (shop.root / PAGE).read_text()


def test_other_line_ends_are_no_edit(shop, build):
    build()
    (shop.root / PAGE).write_bytes((shop.root / PAGE).read_bytes().replace(b"\n", b"\r\n"))
    assert not build().made


def test_files_of_a_persons_own_are_left_alone(shop, build, pages):
    own = {
        "index.md": "# My wiki\n",
        "About-Redis.md": "Mine.\n",
        "other.md": "---\ngenerated: true\n---\nBy a tool.\n",
    }
    (shop.root / "wiki").mkdir()
    for name, text in own.items():
        (shop.root / "wiki" / name).write_text(text)
    build()
    assert own.items() < pages().items()
    assert len(pages()) == 5
    assert not build().made


def test_a_page_whose_mark_is_removed_is_the_persons(shop, build):
    build()
    edit(shop.root / PAGE, "generated: true\n", "")
    mine = (shop.root / PAGE).read_text()
    write_note(shop.root, "notes/queue.md", "- The mail queue lives in Redis, on port 6399.")
    build()
    assert (shop.root / PAGE).read_text() == mine


def test_a_wiki_folder_that_is_a_link_is_not_written_through(shop, build, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (shop.root / "wiki").mkdir()
    (shop.root / "wiki/documents").symlink_to(tmp_path / "elsewhere")
    assert not build().made
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("other", "line"),
    [("Nothing links here.", "[release-steps](release-steps.md)"), ("Read [[hotfix]] too.", "[[release-steps]]")],
)
def test_a_note_that_names_another_gets_one_link_in_the_memorys_style(memory, build, other, line):
    write_note(memory.root, "notes/release-steps.md", other)
    file = write_note(memory.root, "notes/hotfix.md", "A hotfix is tagged as usual, see release-steps for how.")
    before = file.read_text()
    build()
    assert file.read_text() == f"{before}\nRelated: {line}\n"
    (commit,) = (commit for commit in memory.store.log() if commit.action == "relink")
    undo(Memory(memory.root), commit.id)
    build()
    assert file.read_text() == before


@pytest.mark.parametrize(
    "body",
    [
        "The release-steps job tags the commit.",
        "See [[release-steps]], or see release-steps again.",
        "See docs/release-steps.md in the repository.",
        "- Tags are signed, see release-steps. [source: chat; added: 2026-01-02]",
    ],
)
def test_no_link_is_added_in_doubt(memory, build, body):
    write_note(memory.root, "notes/release-steps.md", "Tag, then push.")
    file = write_note(memory.root, "notes/hotfix.md", body)
    before = file.read_text()
    build()
    assert file.read_text() == before

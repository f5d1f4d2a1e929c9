from helpers import write_note
from memdir.notes.notebook import Notebook
from memdir.notes.revising import MOVED_FROM_INDEX, revise
from memdir.types import Evidence

USER = [Evidence("transcripts/a.jsonl", 1, "user", "6543 now")]
TOOL = [Evidence("transcripts/a.jsonl", 2, "result", "port=6543")]


def revised(root, text, evidence, note="db.md"):
    write_note(root, "db.md", "- The database listens on port 5432.\n- Backups run nightly.", description=SUMMARY)
    (root / "MEMORY.md").write_text(f"- [DB](db.md) — {SUMMARY}\n- The cache holds 2 GB.\n")
    notes = Notebook(root)
    notes.stage(revise(notes, notes[note].claims[0], text, evidence))
    return notes


SUMMARY = "Database on port 5432; nightly backups"


def test_description_and_index_line_follow_a_correction(tmp_path):
    notes = revised(tmp_path, "The database listens on port 6543.", USER)
    assert notes["db.md"].description == "Database on port 6543; nightly backups"
    assert notes["MEMORY.md"].pointers[0].hook == "Database on port 6543; nightly backups"


def test_the_index_takes_no_words_from_a_tool(tmp_path):
    notes = revised(tmp_path, "The database listens on port 6543.", TOOL)
    assert notes["MEMORY.md"].pointers[0].hook == "nightly backups"


def test_a_struck_claim_leaves_the_summaries(tmp_path):
    notes = revised(tmp_path, None, USER)
    assert notes["db.md"].description == notes["MEMORY.md"].pointers[0].hook == "nightly backups"


def test_a_disputed_line_of_the_index_moves_to_a_note(tmp_path):
    notes = revised(tmp_path, None, USER, "MEMORY.md")
    assert "cache" not in notes["MEMORY.md"].text
    assert [(c.text, c.struck, len(c.citations)) for c in notes[MOVED_FROM_INDEX].claims] == [
        ("The cache holds 2 GB.", True, 1)
    ]


def test_a_summary_that_only_names_the_subject_stays(tmp_path):
    write_note(tmp_path, "a.md", "- The stock import runs at 02:30.", description="The stock import and its traps")
    notes = Notebook(tmp_path)
    notes.stage(revise(notes, notes.claims()[0], None, USER))
    assert notes["a.md"].description == "The stock import and its traps"


def test_a_file_that_is_no_note_is_named_and_left(tmp_path):
    class Warnings(list):
        warn = list.append

    (tmp_path / "binary.md").write_bytes(b"\x89PNG\0\0\0\r")
    (tmp_path / "huge.md").write_text("word " * 2_000_001)
    warnings = Warnings()
    assert list(Notebook(tmp_path, warnings)) == []
    assert [warning.split()[0] for warning in warnings] == ["binary.md", "huge.md"]


def test_a_line_of_the_index_is_struck_with_no_evidence_too(tmp_path):
    notes = revised(tmp_path, None, (), note="MEMORY.md")
    assert [(claim.text, claim.struck) for claim in notes[MOVED_FROM_INDEX].claims] == [("The cache holds 2 GB.", True)]


def test_striking_a_line_of_the_index_spares_what_moved_out_before(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- Use port 5432\n- Use port 6543 for backups too\n")
    notes = Notebook(tmp_path)
    notes.stage(revise(notes, notes["MEMORY.md"].claims[0], "Use port 6543", TOOL))
    notes.stage(revise(notes, notes["MEMORY.md"].claims[0], None, USER))
    assert [claim.struck for claim in notes[MOVED_FROM_INDEX].claims] == [False, True]

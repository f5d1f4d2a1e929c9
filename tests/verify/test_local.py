"""The `local` judge, with the real models."""

import json

import pytest

from dreaming import check
from helpers import DATA, needs_data, write_note, write_session


@pytest.fixture(autouse=True)
def models(memory):
    if not memory.models.available():
        pytest.skip(str(memory.models.problem))


def test_a_short_objection_is_read_with_the_turn_it_answers(memory, tmp_path):
    write_note(memory.root, "errors.md", "- Crashes are reported to Bugsnag.\n- Alerts go out by mail.")
    steps = [
        ("assistant", "You will find the crash in Bugsnag."),
        ("user", "we dropped that, its sentry now"),
        ("assistant", "I'll look in Sentry."),
    ]
    memory.capture(write_session(tmp_path, steps))
    found = [(claim.verdict, claim.correction) for claim in check(memory, judge="local").claims]
    assert found == [("contradicted", "Crashes are reported to Sentry."), ("unverified", None)]


@needs_data
def test_a_path_that_failed_in_the_session_that_saved_it_is_caught(memory):
    (source,) = (DATA / "transcripts/claude-code").glob("76731dd6*.jsonl")
    saving = json.loads(source.read_text(encoding="utf-8").split("\n")[269])
    body = saving["message"]["content"][0]["input"]["content"].split("---\n")[2]
    write_note(memory.root, "backend.md", body, modified=saving["timestamp"], originSessionId=source.stem)
    memory.capture(source)
    first, *others = check(memory, judge="local").claims
    assert first.verdict == "contradicted", first
    assert any(turn.failed and "Work/entiredb" in turn.request for turn in memory.transcripts.at(first.evidence[0].ref))
    assert "/Users/dev/Work/entiredb" not in first.correction
    assert [claim for claim in others if claim.verdict == "contradicted"] == []


def test_the_user_need_not_name_themselves_to_change_a_preference(memory, tmp_path):
    write_note(memory.root, "style.md", "- The user prefers an indent of 4 spaces in shell scripts.")
    memory.capture(write_session(tmp_path, [("user", "i prefer an indent of 2 spaces in shell scripts now")]))
    (claim,) = check(memory, judge="local").claims
    assert (claim.correction, claim.remark) == ("The user prefers an indent of 2 spaces in shell scripts.", "")

import gzip
import json

import dreaming
from dreaming.judges.lessons.errors import read_error
from dreaming.learning import playbook
from helpers import DATA, needs_data, write_session

MISSING = [("run", "nosetests tests/a.py"), ("err", "nosetests: command not found")]
WORKS = [("run", "tools/check tests/a.py"), ("out", "3 passed")]


def dream_over(memory, *sessions, first_day=1):
    folder = memory.root.parent / "sessions"
    memory.capture(*(write_session(folder, steps, day) for day, steps in enumerate(sessions, first_day)))
    return dreaming.dream(memory, judge="rules")


def counts(memory):
    return [(entry.rule.remedy.text, entry.helped, entry.harmed) for entry in playbook.entries(memory)]


def test_later_sessions_count_once_each_and_leave_the_note_alone(memory):
    dream_over(memory, [*MISSING, *WORKS])
    assert counts(memory) == [("tools/check", 0, 0)]

    report = dream_over(memory, [*WORKS, *WORKS], [*MISSING, *WORKS], [("run", "ls"), ("out", "a")], first_day=2)
    assert counts(memory) == [("tools/check", 2, 0)]
    assert report.changes == []


def test_a_rule_that_keeps_failing_is_proposed_for_retirement(memory):
    fails = [WORKS[0], MISSING[1]]
    report = dream_over(memory, [*MISSING, *WORKS], fails, fails)
    assert counts(memory) == [("tools/check", 0, 2)]
    assert "failed in 2 later sessions" in " ".join(proposal.reason for proposal in report.proposals)


def test_a_remedy_that_more_sessions_show_takes_the_rules_place(memory):
    other = [*MISSING, ("run", "tox tests/a.py"), ("out", "3 passed")]
    dream_over(memory, [*MISSING, *WORKS], other)
    assert counts(memory) == [("tools/check", 0, 0)]
    dream_over(memory, other, first_day=3)
    assert counts(memory) == [("tox", 0, 0)]


@needs_data
def test_the_sympy_runs_yield_the_rule_about_tests_once(memory, tmp_path):
    with gzip.open(DATA / "swe-trajectories" / "trajectories.jsonl.gz", "rt", encoding="utf-8") as runs:
        for line in runs:
            if "sympy" in (run := json.loads(line))["repo"]:
                (tmp_path / f"{run['instance_id']}.traj.json").write_text(line, encoding="utf-8")
    memory.capture(*tmp_path.glob("*.traj.json"))
    dreaming.dream(memory, judge="rules")

    notes = memory.notes()
    assert sum("bin/test" in claim.text for claim in notes.claims()) == 1
    assert sum(len(note.text.splitlines()) for note in notes.values()) <= 20
    assert playbook.entries(memory)[0].helped >= 20


def test_a_rule_quotes_the_cause_and_not_the_runners_last_line():
    output = "could not reach the broker: Connection refused\nmake: *** [seed] Error 2"
    assert "Connection refused" in read_error(output).words

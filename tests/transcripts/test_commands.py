"""`capture` and `show` as people run them."""

import json
import os

import pytest

from helpers import git, memctl, memctl_json, write_session

STEPS = [
    ("user", "use [bold]tabs\x1b[2J"),
    ("run", "make"),
    ("err", "\n".join(map(str, range(50)))),
    ("assistant", "Done."),
]


def test_with_no_argument_this_projects_sessions_are_found_from_any_worktree(memory, tmp_path, home):
    shop, worktree = tmp_path / "shop", tmp_path / "shop-fix"
    shop.mkdir()
    git(shop, "init", "-q")
    git(shop, "remote", "add", "origin", "git@example.com:team/shop.git")
    git(shop, "commit", "-q", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", "-q", str(worktree))
    folder = home / ".claude/projects/any"
    for cwd in (shop / "src", worktree, shop / ".claude/worktrees/gone", tmp_path / "other"):
        write_session(folder, STEPS, cwd=str(cwd))
    (folder / "memory").mkdir()
    (folder / "memory/fact.md").write_text("Not a session.")
    meta = {"id": "thread-1", "cwd": "/gone", "git": {"repository_url": "https://example.com/team/shop"}}
    records = [("session_meta", meta), ("event_msg", {"type": "user_message", "message": "hi"})]
    rollout = home / ".codex/sessions/2026/03/02/rollout-1.jsonl"
    rollout.parent.mkdir(parents=True)
    rollout.write_text("".join(json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in records))

    assert len(memctl_json(memory.root, "capture", cwd=worktree)["captured"]) == 4
    assert {session.project for session in memory.transcripts.sessions()} == {"example.com/team/shop"}
    assert "Captured 4 turns in 1 transcript (4 unchanged)." in memctl(memory.root, "capture", "--all").stdout


def test_standard_input_and_exit_codes(memory):
    def piped(text):
        return json.dumps([{"role": "system", "content": "Be kind."}, {"role": "user", "content": text}])

    (first,) = memctl_json(memory.root, "capture", "-", "--project", "shop", stdin=piped("one"))["captured"]
    (second,) = memctl_json(memory.root, "capture", stdin=piped("two"))["captured"]
    assert first["path"][:-6] not in second["path"]
    assert memory.transcripts.session(first["path"]).project == "shop"
    assert "absent.jsonl: there is no such file" in memctl(memory.root, "capture", "absent.jsonl", expect=1).stderr
    for _ in ("new", "unchanged"):
        memctl(memory.root, "capture", "-", "absent.jsonl", stdin=piped("three"), expect=3)
    assert "claude-code" in memctl(memory.root, "capture", "-", "--format", "nonsense", expect=2).stderr


def test_show(memory, tmp_path):
    source = write_session(tmp_path, STEPS)
    (captured,) = memory.capture(source).captured
    whole = memctl(memory.root, "show", source.stem[:8]).stdout
    assert "use [bold]tabs\\x1b[2J" in whole and "L3 result (Bash, failed)" in whole and "  49" not in whole
    assert "  49" in memctl(memory.root, "show", f"../{captured.path}#L3").stdout
    turns = memctl_json(memory.root, "show", f"{captured.path}#L2-L3")["turns"]
    assert [(turn["line"], turn["role"], turn["time"]) for turn in turns] == [
        (2, "call", "2026-03-02T09:01:00Z"),
        (3, "result", "2026-03-02T09:02:00Z"),
    ]
    (memory.root / "fact.md").write_bytes("one\r\ntwo\r\n".encode("utf-16"))
    assert memctl(memory.root, "show", "fact#L2").stdout == "two\n"
    assert "only 4 lines" in memctl(memory.root, "show", f"{captured.path}#L9", expect=1).stderr
    assert "outside the memory" in memctl(memory.root, "show", f"../{source.name}", expect=1).stderr


def test_another_package_adds_a_reader(memory, tmp_path):
    (tmp_path / "irc_reader.py").write_text(
        "from memdir.transcripts.readers import Reader, Said\n"
        "class Irc(Reader):\n"
        "    name = 'irc'\n"
        "    def recognises(self, head): return 'nick' in head[0]\n"
        "    def read(self, records): return (Said(line, 'user', r['says'], name=r['nick']) for line, r in records)\n"
    )
    installed = tmp_path / "irc_reader-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: irc-reader\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[memdir.readers]\nirc = irc_reader:Irc\n")
    (tmp_path / "log.jsonl").write_text('{"nick": "ops", "says": "hello"}\n')
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    (captured,) = memctl_json(memory.root, "capture", tmp_path / "log.jsonl", env=env)["captured"]
    assert [turn["text"] for turn in memctl_json(memory.root, "show", captured["path"], env=env)["turns"]] == ["hello"]
    assert "No reader for the format 'irc'" in memctl(memory.root, "show", captured["path"]).stderr


@pytest.mark.skipif(not os.path.exists("/dev/stdin"), reason="needs /dev/stdin")
def test_a_pipe_may_be_named_like_a_file(memory):
    memctl(memory.root, "capture", "/dev/stdin", stdin='[{"role": "user", "content": "Through a pipe."}]')
    (session,) = memory.transcripts.sessions()
    assert [turn.text for turn in memory.transcripts.turns(session.path)] == ["Through a pipe."]

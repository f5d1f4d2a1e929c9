"""Input past a limit, or made to be slow, ends quickly and within bounds. Each case runs in a process with caps."""

import gzip
import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")

HELLO = json.dumps({"role": "user", "content": "Hello → there."}, ensure_ascii=False)


def capped(program, *arguments, megabytes=300, seconds=40):
    """Run a program that has `sys` and `Memory`, with caps on its data and its processor time; return its output."""
    start = (
        "import resource, sys; from memdir import Memory\n"
        f"resource.setrlimit(resource.RLIMIT_DATA, ({megabytes} << 20,) * 2)\n"
        f"resource.setrlimit(resource.RLIMIT_CPU, ({seconds}, {seconds}))\n"
    )
    done = subprocess.run([sys.executable, "-c", start + program, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-2000:] or f"ended by signal {-done.returncode}"
    return done.stdout


def refusal(memory, file):
    return capped("print(Memory(sys.argv[1]).capture(sys.argv[2]).skipped[0].reason)", memory.root, file)


def test_an_endless_line(memory, tmp_path):
    file = tmp_path / "chat.jsonl"
    with file.open("wb") as stream:
        stream.write(f"{HELLO}\n{HELLO}\n".encode() + b" " * 2000)
        stream.truncate(400_000_000)
    assert "line 3 is longer than 32,000,000 characters" in refusal(memory, file)


def test_one_huge_json_value(memory, tmp_path):
    file = tmp_path / "chat.json"
    message = json.dumps({"role": "user", "content": '🙂 "]}' + "word " * 2000}, ensure_ascii=False)
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(['{"messages": [\n', *[f"{message},\n"] * 7000, f"{HELLO}]}}"])
    assert "a JSON value of more than 64,000,000 characters" in refusal(memory, file)


@pytest.mark.parametrize("name", ["deep.json", "deep.jsonl"])
def test_endless_nesting(memory, tmp_path, name):
    (tmp_path / name).write_text('{"messages": ' + "[" * 3_000_000 + "]" * 3_000_000 + "}\n")
    assert "nested more than 200 deep" in refusal(memory, tmp_path / name)


def test_an_archive_that_expands_without_end(memory, tmp_path):
    file = tmp_path / "chat.jsonl.gz"
    file.write_bytes(gzip.compress(f"{HELLO}\n{HELLO}\n".encode()) + gzip.compress(b" " * 10**7) * 200)
    assert "expands to more than 200 times" in refusal(memory, file)


def test_a_huge_note_is_named_and_not_read(memory):
    with (memory.root / "huge.md").open("wb") as stream:
        stream.truncate(1_000_000_000)
    program = (
        "from memdir.notes.notebook import read_note; from memdir.errors import BadInput\n"
        "memory = Memory(sys.argv[1]); memory.add('Small notes still work.'); print(list(memory.notes()))\n"
        "try: read_note(memory.root, 'huge.md')\n"
        "except BadInput as error: print(error)"
    )
    listed, reason = capped(program, memory.root).splitlines()
    assert "huge" not in listed and "small-notes" in listed and "over the 2,000,000 bytes" in reason


AWKWARD = [
    ("A fact stands. x{}x", ["[", "[a](", "`", "`a``b ", "*", "~~", " [source: x]", " ^a", "<a ", " "]),
    ("{}", ["\n", "> "]),
    ("---\naliases: {}\n---", ["[", "[{"]),
    ("---\nname: a\n{}\n---", [" "]),
    ("- [a]({}", [".md#"]),
]


def test_notes_made_of_punctuation_are_parsed_edited_and_merged():
    """At this size a step that took quadratic time would need minutes."""
    program = """
import json
from memdir.notes import editing
from memdir.notes.note import Note
from memdir.notes.transplant import transplant
for frame, units in json.loads(sys.argv[1]):
    for unit in units:
        note = Note("MEMORY.md", frame.format(unit * (100_000 // len(unit))) + "\\n\\n- The end is here.\\n")
        edited = editing.rewrite(note, note.claims[-1], "The end has moved.")
        assert transplant(note.text, edited, note.text + "- More.\\n") == edited + "- More.\\n", unit
        print(len(note.aliases), len(note.links))
"""
    assert len(capped(program, json.dumps(AWKWARD)).splitlines()) == sum(len(units) for _, units in AWKWARD)


def test_long_notes_are_merged():
    program = """
from memdir.sync.notes import merge_note
base = "".join(f"Sensor {n} is calibrated.\\n\\n" for n in range(8000))
ours = base.replace("r 10 is", "r 10 was").replace("r 7000 is", "r 7000 was")
theirs = base.replace("r 20 is", "r 20 got")
print(merge_note("a.md", base, ours, theirs) == (ours.replace("r 20 is", "r 20 got"), None))
"""
    assert capped(program) == "True\n"


def test_a_large_transcript_is_never_held_whole(memory, tmp_path):
    file = tmp_path / "chat.jsonl"
    with file.open("w") as stream:
        for number in range(3000):
            stream.write(json.dumps({"role": "tool", "content": f"{number} " + "built it. " * 4000}) + "\n")
    program = (
        "print(sum(each.turns for each in Memory(sys.argv[1]).capture(sys.argv[2]).captured))\n"
        "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    turns, peak_kilobytes = map(int, capped(program, memory.root, file).split())
    assert turns == 3000 and peak_kilobytes * 1024 < file.stat().st_size

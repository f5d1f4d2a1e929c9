"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from dreaming import loop
from dreaming.demo import sample_memory
from helpers import PROJECT, memctl, write_note

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_api_example(home):
    exec(examples("docs/api.md", "python")[0], {})
    assert "6432" in (home / "shop-memory/notes/staging.md").read_text()


def test_the_example_pass(memory, monkeypatch):
    names = {}
    exec(examples("docs/architecture.md", "python")[0], names)
    monkeypatch.setattr(loop, "_passes", lambda: [names["run"]])
    write_note(memory.root, "a.md", "Builds take an hour.", description="")
    loop.dream(memory, judge="rules")
    assert memory.notes()["a.md"].description == "Builds take an hour."


def test_the_commands_of_a_dream(tmp_path):
    root = sample_memory(tmp_path / "sample").root
    before = {note: note.read_bytes() for note in root.glob("notes/*.md")}
    lines = examples("docs/dreams.md", "sh")[0].splitlines()
    printed = [memctl(root, *shlex.split(line, comments=True)[1:]).stdout for line in lines]
    assert all("6432" in text for text in (printed[0], printed[2], printed[3]))
    assert {note: note.read_bytes() for note in root.glob("notes/*.md")} == before

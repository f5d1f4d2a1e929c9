"""Folders that other tools keep: adopted and dreamed over, their own conventions still hold."""

import os
import re
import shutil

import pytest

import dreaming
from dreaming import status
from helpers import DATA, git, needs_data, write_session
from memdir import Memory

MEMORY_REPO = {
    "MEMORY.md": "# Memory\n\n- Replies should be short [source: chat; added: 2026-01-04]\n\n## Index\n\n"
    "- [[projects/shop]]\n- [[people/ada]]\n",
    "projects/shop.md": "# Shop\n\n"
    "- Staging Postgres listens on port 5432 [source: https://example.com/s/12; added: 2026-01-05]\n"
    "- The owner is [[people/ada]] [source: chat; added: 2026-01-06]\n"
    "- Invoices go out on Mondays. They are sent as PDF. [added: 2026-01-06]\n",
    "people/ada.md": "# Ada\n\n- Ada leads [[projects/shop]] [source: chat; added: 2026-01-06]\n",
    "projects/report.sql": "select 1;\n",
}
OPENCLAW = {
    "MEMORY.md": "# MEMORY.md - Long-Term Memory\n\n## Infrastructure\n\n- Staging Postgres listens on port 5432.\n"
    "- Backups go to the attic NAS every Sunday.\n",
    "AGENTS.md": "# AGENTS.md\n\nRead `SOUL.md` first. Never send a message without asking.\n",
    "SOUL.md": "# SOUL.md\n\nBe brief. Never send a message without asking.\n",
    "USER.md": "# USER.md\n\n- **Name:** Ada\n- **Timezone:** Europe/Lisbon\n",
    "HEARTBEAT.md": "# Keep this file empty to skip heartbeats.\n",
    "memory/2026-01-05.md": "# 2026-01-05\n\n- Staging Postgres listens on port 5432.\n"
    "- Checked the inbox; nothing urgent.\n",
    "memory/2026-01-06.md": "# 2026-01-06\n\n- Checked the inbox; nothing urgent.\n"
    "- Backups go to the attic NAS every Sunday.\n",
    "memory/2026-01-07.md": "# 2026-01-07\n\n- Checked the inbox; nothing urgent.\n",
    "skills/mail/SKILL.md": "---\nname: mail\ndescription: Send mail\n---\n\nNever send a message without asking.\n",
}
VAULT = {
    ".obsidian/app.json": "{}",
    "Servers.md": "---\ntags: [infra]\naliases: [Hosts]\nowner: '[[Ada]]'\n---\n\n"
    "Staging Postgres listens on port 5432. ^db-port\n\n> [!note] Backups\n> They run on Sundays. #ops\n\n"
    "![[rack.png|200]] %%a private aside%%\n\n- [ ] Ask [[Ada|her]] about [[Not written yet]]\n",
    "People/Ada.md": "Ada runs the [[Hosts]]: see [[Servers#^db-port]].\n\n```dataview\nlist from [[Server]]\n```\n",
    "Templates/Daily.md": "# {{date}}\n\n- Review the calendar and plan the day.\n",
    "Daily/2026-01-05.md": "# 2026-01-05\n\n- Review the calendar and plan the day.\n",
    "Daily/2026-01-06.md": "# 2026-01-06\n\n- Review the calendar and plan the day.\n",
    "Files/rack.png": "not really a picture",
}
CORRECTION = [("user", "We moved things: staging Postgres now listens on port 5433, not 5432.")]


@pytest.fixture
def dreamed(tmp_path):
    """Adopt these files, hear that the port has moved, and dream. Returns the files that differ, and the memory."""

    def run(files):
        for path, text in files.items():
            (file := tmp_path / "theirs" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            os.utime(file, (1_767_700_000,) * 2)  # January 2026
        memory = Memory.init(tmp_path / "theirs")
        memory.capture(write_session(tmp_path / "live", CORRECTION))
        dreaming.dream(memory, judge="rules")
        now = {path: (memory.root / path).exists() and (memory.root / path).read_text() for path in files}
        return {path: text for path, text in now.items() if text != files[path]}, memory

    return run


def test_an_agent_memory_repo_keeps_its_bullets_tags_and_links(dreamed):
    changed, memory = dreamed(MEMORY_REPO)
    assert set(changed) == {"projects/shop.md"}
    old, new = MEMORY_REPO["projects/shop.md"].split("\n"), changed["projects/shop.md"].split("\n")
    assert re.fullmatch(r"- Staging Postgres listens on port 5433\S* \[source: .*; added: [\d-]+\]", new[2])
    assert new[:2] + new[3:5] == old[:2] + old[3:5]
    assert not status(memory).broken_links


def test_an_openclaw_workspace_keeps_its_logs_and_instructions(dreamed):
    changed, _ = dreamed(OPENCLAW)
    assert set(changed) == {"MEMORY.md"}
    assert changed["MEMORY.md"].startswith(OPENCLAW["MEMORY.md"].replace("5432", "5433"))


def test_an_obsidian_vault_keeps_its_syntax_templates_and_daily_notes(dreamed):
    changed, memory = dreamed(VAULT)
    assert set(changed) == {"Servers.md"}
    assert re.sub(r"\[\^m-\w+\](?!:)", "", changed["Servers.md"]).startswith(
        VAULT["Servers.md"].replace("5432", "5433")
    )
    assert " ^db-port\n" in changed["Servers.md"]
    assert [link.target for link in status(memory).broken_links] == ["Not written yet"]


@needs_data
def test_a_real_vault_is_left_as_it_is(tmp_path):
    memory = Memory.init(shutil.copytree(DATA / "memories/obsidian-vault", tmp_path / "vault"))
    adopted = memory.store.head()
    dreaming.dream(memory, judge="rules")
    assert git(memory.root, "diff", "--name-only", "--diff-filter=a", adopted).split("\n")[:-1] in ([], ["MEMORY.md"])

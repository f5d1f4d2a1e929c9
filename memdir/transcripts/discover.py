"""Find the sessions that agents keep on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memdir.errors import BadInput
from memdir.store.projects import project_of, worktree_of
from memdir.transcripts.files import DAMAGE, File, is_wanted, walk
from memdir.transcripts.sources import HEAD, drafts

AIDER = ".aider.chat.history.md"


def agent_folders() -> dict[str, list[Path]]:
    """The folders, of those that exist, in which each agent writes its transcripts."""
    home = Path.home()
    codex, claw = _folder("CODEX_HOME", home / ".codex"), _folder("OPENCLAW_STATE_DIR", home / ".openclaw")
    folders = {
        "claude-code": [_folder("CLAUDE_CONFIG_DIR", home / ".claude") / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "gemini": sorted(_folder("GEMINI_CLI_HOME", home).glob(".gemini/tmp/*/chats")),
        "cursor": sorted(home.glob(".cursor/projects/*/agent-transcripts")),
        "pi": [_folder("PI_CODING_AGENT_DIR", home / ".pi/agent") / "sessions"],
        "openclaw": [found for base in (claw, home / ".clawdbot") for found in sorted(base.glob("agents/*/sessions"))],
    }
    return {agent: [folder for folder in found if folder.is_dir()] for agent, found in folders.items()}


def discover(project_dir: Path | None = None) -> list[Path]:
    """Every agent's transcripts, or those that may be of the project in this folder, from any worktree of it.

    A database holds the sessions of many projects, so pass the folder to `capture` too, as `within`.
    """
    found = [file for folders in agent_folders().values() for folder in folders for file in _transcripts(folder)]
    if project_dir is not None:
        scope = Scope(project_dir)
        found = [file for file in found if _may_hold(file, scope)]
    data = _folder("XDG_DATA_HOME", Path.home() / ".local/share")
    found += sorted(data.glob("opencode/opencode*.db"))
    found += sorted(
        _folder("OPENCLAW_STATE_DIR", Path.home() / ".openclaw").glob("agents/*/agent/openclaw-agent.sqlite")
    )
    return found + [file for file in [repository_root(project_dir or Path.cwd()) / AIDER] if file.is_file()]


class Scope:
    """The project in one folder."""

    def __init__(self, folder: Path) -> None:
        self.root = repository_root(folder.resolve())
        self.project = project_of(str(self.root))
        self._is_repository = (self.root / ".git").exists()

    def holds(self, cwd: str, remote: str = "") -> bool:
        """Whether a session run in `cwd` is this project's. The folder may be gone, as a finished worktree is."""
        if not cwd:
            return False
        folder = Path(cwd).resolve()
        if not self._is_repository:
            return folder == self.root
        if folder.is_relative_to(self.root) and repository_root(folder) == self.root:
            return True
        return bool(remote or (repository_root(folder) / ".git").exists()) and project_of(cwd, remote) == self.project


def repository_root(folder: Path) -> Path:
    top = worktree_of(str(folder))
    return Path(top) if top and Path(top) != Path.home() else folder  # a repository of dotfiles is no project


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _transcripts(folder: Path) -> Iterator[Path]:
    """Agents keep notes, plans and indexes beside their transcripts."""
    for file in walk(folder, lambda _: None):
        older_form = file.suffix == {"chats": ".json", "agent-transcripts": ".txt"}.get(folder.name)
        if (
            is_wanted(file.name)
            and (".jsonl" in file.name or older_form)
            and "memory" not in file.relative_to(folder).parts[1:]
        ):
            yield file


def _may_hold(file: Path, scope: Scope) -> bool:
    """There may be thousands of files, and the first few records nearly always name the folder."""
    with suppress(BadInput, *DAMAGE):
        for glance in (5, HEAD):
            for header in (draft.header for draft in drafts(File.at(file), glance=glance)):
                if header.cwd:
                    return scope.holds(header.cwd, header.remote)
    return False

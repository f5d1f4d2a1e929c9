"""Find the memory that a command or a hook is for. Hooks import this, so it stays light."""

from __future__ import annotations

import os

from memdir.store.places import config_folder, default_memory
from memdir.store.projects import main_worktree, upward, worktree_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    Folder = str | os.PathLike[str]

EVERYWHERE = "*"


def locate(explicit: Folder | None, cwd: Folder | None = None) -> Path:
    """`explicit`, else `MEMCTL_DIR`, else the nearest memory upward, else the registered one, else `~/.memctl`."""
    from pathlib import Path

    found = explicit or os.environ.get("MEMCTL_DIR")
    if not found:
        here = os.fspath(cwd or os.getcwd())
        nearest = next((top for top in upward(here) if os.path.isfile(os.path.join(top, "memctl.toml"))), None)
        found = nearest or registered(here) or default_memory()
    return Path(found).expanduser()


def registered(cwd: Folder) -> str | None:
    """The memory registered for the project that holds `cwd`, in any of its work trees, else for all projects."""
    memories = registrations()
    if not memories:
        return None
    here = os.path.realpath(cwd)
    folders = upward(here)
    if top := worktree_of(here):
        inside = folders.index(top) + 1
        folders[inside:inside] = upward(os.path.realpath(main_worktree(top)))
    return next((memories[key] for key in map(os.path.normcase, [*folders, EVERYWHERE]) if key in memories), None)


def registrations() -> dict[str, str]:
    """The memory of each registered project folder. `*` stands for all other projects."""
    try:
        with open(_registry(), encoding="utf-8", errors="surrogateescape") as file:
            pairs = [line.rstrip("\n").partition("\t") for line in file]
    except FileNotFoundError:
        return {}
    return {project: root for project, _, root in pairs if root}


def all_registered() -> list[Path]:
    """Each registered memory, once."""
    from pathlib import Path

    return [Path(root) for root in dict.fromkeys(registrations().values())]


def register(root: Folder, project_dir: Folder | None = None) -> None:
    """Send the sessions of `project_dir`, or of every project that has no other memory, to the memory at `root`."""
    _update(lambda memories: memories | {_key(project_dir): os.path.realpath(root)})


def unregister(root: Folder, project_dir: Folder | None = None) -> None:
    """Undo the `register` call with the same arguments."""
    gone = (_key(project_dir), os.path.realpath(root))
    _update(lambda memories: dict(pair for pair in memories.items() if pair != gone))


def _key(project_dir: Folder | None) -> str:
    return EVERYWHERE if project_dir is None else os.path.normcase(os.path.realpath(project_dir))


def _registry() -> str:
    return os.path.join(config_folder(), "memories.tsv")


def _update(change: Callable[[dict[str, str]], dict[str, str]]) -> None:
    from pathlib import Path

    from memdir.errors import UsageError
    from memdir.store.files import write_atomically
    from memdir.store.locks import locked

    with locked(Path(config_folder(), "config.lock"), "the per-user settings", wait=10):
        memories = change(registrations())
        for path in (*memories, *memories.values()):
            if set(path) & set("\t\r\n"):
                raise UsageError(f"{path!r} cannot be registered: it holds a tab or a line break", "Rename it.")
        text = "".join(f"{project}\t{root}\n" for project, root in memories.items())
        write_atomically(Path(_registry()), text.encode("utf-8", "surrogateescape"))

"""Which project a folder belongs to. Hooks import this, so it reads git's files rather than running git."""

from __future__ import annotations

import os


def project_of(cwd: str | os.PathLike[str], remote: str = "") -> str:
    """The normalised git remote, else the main worktree's name, else the folder's. `cwd` need not exist here."""
    folder = os.fspath(cwd)
    if remote or not folder:
        return _normalise_remote(remote)
    top = worktree_of(folder) if os.path.isabs(folder) else None
    if top and top != os.path.expanduser("~"):  # a repository of dotfiles is not everything's project
        return _normalise_remote(_remote(common_dir(top))) or os.path.basename(main_worktree(top))
    folder = folder.replace("\\", "/").partition("/.claude/worktrees/")[0]
    return folder.rstrip("/").rpartition("/")[2]


def _normalise_remote(url: str) -> str:
    """`host/owner/name` for every spelling of one remote, without credentials or port."""
    url = url.strip().replace("\\", "/").rstrip("/").removesuffix(".git").rstrip("/")
    scheme, has_scheme, rest = url.partition("://")
    host, _, path = rest.partition("/") if has_scheme else url.partition(":")
    if scheme == "file" or len(host) < 2 or not path or "/" in host:
        return url.rpartition("/")[2]
    return f"{host.rpartition('@')[2].partition(':')[0]}/{path.lstrip('/')}".lower()


def worktree_of(folder: str) -> str | None:
    """The top of the git work tree that holds `folder`, if any."""
    return next((top for top in upward(folder) if os.path.exists(os.path.join(top, ".git"))), None)


def main_worktree(top: str) -> str:
    """The work tree from which the one at `top` was added; usually `top` itself."""
    parent, name = os.path.split(common_dir(top))
    return parent if name == ".git" else top


def git_dir(top: str) -> str:
    dot_git = os.path.join(top, ".git")
    pointer = _read(dot_git)
    return os.path.normpath(os.path.join(top, pointer[7:].strip())) if pointer.startswith("gitdir:") else dot_git


def common_dir(top: str) -> str:
    """The git folder that all work trees of a repository share."""
    own = git_dir(top)
    return os.path.normpath(os.path.join(own, _read(os.path.join(own, "commondir")).strip()))


def upward(folder: str) -> list[str]:
    """`folder` and all that hold it, nearest first."""
    folders = [os.path.abspath(folder)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _remote(git_folder: str) -> str:
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, _read(os.path.join(git_folder, "config")).splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith("[remote ") and key.strip().lower() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    return urls.get('[remote "origin"]') or next(iter(urls.values()), "")


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except (OSError, ValueError):
        return ""

from __future__ import annotations

import os

import typer

from ..common import directory


def mcp(ctx: typer.Context) -> None:
    """Serve the memory over MCP, on standard input and output.

    Example: claude mcp add memctl -- memctl mcp

    `memctl connect` installs it for you.
    """
    from memdir import Memory
    from memdir.store.locate import locate, registered
    from memdir.store.projects import project_of, worktree_of

    from ..server import build_server

    here = os.getcwd()
    # The registered memory comes before one that lies in the project, which may be a stranger's.
    memory = Memory(locate(directory(ctx) or os.environ.get("MEMCTL_DIR") or registered(here)))
    top = worktree_of(here)
    in_project = top and os.path.realpath(top) not in (str(memory.root), os.path.realpath(os.path.expanduser("~")))
    build_server(memory.root, project_of(here) if in_project else None).run()

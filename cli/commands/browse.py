from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..common import Json, count, emit, open_memory, say


def browse(
    ctx: typer.Context,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the site here: a new folder, or an earlier site's.")
    ] = None,
    show: Annotated[
        bool | None, typer.Option("--open/--no-open", help="Open a browser. The default is yes in a terminal.")
    ] = None,
    json: Json = False,
) -> None:
    """See notes, evidence, past dreams and the wiki in a browser.

    Example: memctl browse
    """
    from ..site import build

    site = build(open_memory(ctx), out)
    if json:
        emit(site)
    else:
        parts = count(site.notes, "note"), count(site.wiki_pages, "wiki page"), count(site.dreams, "dream")
        say("Built a site of {}, {} and {}:".format(*parts))
        say((site.index.as_uri(), "bold"))
    if show or (show is None and not json and sys.stdout.isatty() and _has_screen()):
        import webbrowser

        if not webbrowser.open(site.index.as_uri()):
            say("No browser was found. Open that address in one.", err=True)


def _has_screen() -> bool:
    """Without one, Python would start a text browser, which cannot show the evidence."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))

"""Wiki: a page for each subject that several sources speak of, a digest of each long document, and an index."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from typing import TypeVar

from dreaming.settings import WikiSettings
from dreaming.state import Dream
from dreaming.wiki import corpus, shelf
from dreaming.wiki.building import rebuild
from dreaming.wiki.related import link_notes
from memdir.store.caches import with_cache
from memdir.store.layout import CACHE, WIKI
from memdir.types import Change

T = TypeVar("T")


def run(dream: Dream) -> Iterator[Change]:
    settings, root = dream.memory.settings.shared("wiki", WikiSettings), dream.memory.root
    if settings.link_notes:
        yield from link_notes(dream)
    if not settings.enabled:
        return
    for folder in (root / WIKI, root / WIKI / "documents", root / WIKI / "lists"):
        if os.path.lexists(folder) and (folder.is_symlink() or not folder.is_dir()):
            dream.progress.warn(f"No wiki is built, since {folder} is not a plain folder.")
            return

    def work(db: sqlite3.Connection) -> Change | None:
        change = rebuild(db, dream, settings)
        if dream.dry_run:
            db.rollback()
        return change

    if change := with_its_cache(dream, work):
        yield change


def with_its_cache(dream: Dream, work: Callable[[sqlite3.Connection], T]) -> T:
    return with_cache(dream.memory.root / CACHE / "wiki.sqlite", corpus.SCHEMA + shelf.SCHEMA, work)

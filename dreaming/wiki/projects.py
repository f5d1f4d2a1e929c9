"""A page for each project: its sessions, and the files that several of them changed. It quotes nobody."""

from __future__ import annotations

from collections import Counter, defaultdict

from dreaming.wiki.activity import changed
from dreaming.wiki.corpus import Corpus, is_document
from dreaming.wiki.listing import Entry, listing_page
from dreaming.wiki.pages import Page
from dreaming.wiki.shelf import Shelf
from dreaming.wiki.statements import day_of
from memdir.store.layout import WIKI
from memdir.store.settings import Settings
from memdir.types import Session

_LEAST_SESSIONS, _MOST_SESSIONS = 2, 50
_MOST_FILES, _MOST_PER_LINE = 20, 4
_PAGE_FRAME, _MARKUP = 300, 30


def project_pages(corpus: Corpus, shelf: Shelf, settings: Settings) -> tuple[list[Page], int]:
    """The pages of the projects in which several sessions changed files, and about how many bytes they have."""
    by_project: dict[str, list[Session]] = defaultdict(list)
    for session in reversed(corpus.sessions.values()):
        if session.project and not is_document(session):
            by_project[settings.project(session.project)].append(session)
    pages, size = [], 0
    for project, sessions in sorted(by_project.items()):
        files = changed(corpus.db, sessions)
        sessions = [session for session in sessions if session.path in files][:_MOST_SESSIONS]
        if len(sessions) >= _LEAST_SESSIONS:
            times = Counter(file for session in sessions for file in files[session.path])
            listed = [_entry(session, files[session.path], times) for session in sessions]
            shared = [
                (f"`{file}`", _places(file, sessions, files))
                for file, count in times.most_common(_MOST_FILES)
                if count > 1
            ]
            subject = f"project {project}"
            path = shelf.place(subject, WIKI, f"project {project.rpartition('/')[2]}")
            pages.append(listing_page(subject, path, project, {"Latest sessions that changed files": listed}, shared))
            entries = [*listed, *(entry for _, places in shared for entry in places)]
            size += _PAGE_FRAME + sum(len(entry.path + entry.hook) + _MARKUP for entry in entries)
    return pages, size


def _entry(session: Session, files: dict[str, int], times: Counter[str]) -> Entry:
    """A session, with the files that best tell it from the others."""
    named = sorted(files, key=times.__getitem__)[:_MOST_PER_LINE]
    more = f" and {len(files) - len(named)} more" if len(files) > len(named) else ""
    return Entry(_label(session), session.path, ", ".join(f"`{file}`" for file in named) + more)


def _places(file: str, sessions: list[Session], files: dict[str, dict[str, int]]) -> list[Entry]:
    changing = [session for session in sessions if file in files[session.path]][:_MOST_PER_LINE]
    return [Entry(_label(session), session.path, line=files[session.path][file]) for session in changing]


def _label(session: Session) -> str:
    return f"{day_of(session.start)} {session.agent}".strip()

"""The pages that the sources call for, and their text."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from dreaming.wiki.corpus import VERSION, Corpus, is_document
from dreaming.wiki.markup import escape
from dreaming.wiki.shelf import Shelf, seal
from dreaming.wiki.statements import Statement, day_of
from dreaming.wiki.subjects import key_of
from dreaming.wiki.topics import Topic
from memdir import Memory
from memdir.notes import frontmatter
from memdir.notes.citations import relative
from memdir.rendering import render
from memdir.store.layout import WIKI
from memdir.types import Session, digest

TOPIC, _DOCUMENT = "topic ", "document "
"""How the `subject` of each kind of page starts."""
_MOST_RELATED = 6
_MOST_IN_A_FOLDER = 1_000


@dataclass(frozen=True, slots=True)
class Page:
    subject: str
    path: str
    title: str
    sources: str
    """A hash of all that it shows. A stored page with the same hash is left as it is."""
    template: str
    values: Callable[[], dict[str, Any]]
    project: str = ""
    topic: Topic | None = None

    def text(self, memory: Memory, index: str, overview: object = None) -> str:
        """The whole file. `overview` is None if no model was asked for one."""

        def link(label: str, path: str, line: int = 0) -> str:
            return f"[{escape(label)}]({relative(path, self.path)}{f'#L{line}' if line else ''})"

        def cite(statement: Statement) -> str:
            own = statement.kind != "user" and statement.path == statement.source
            return link(_short(statement.name) if own else statement.day or "source", statement.path, statement.line)

        listing = "index" if self.template == "index" else None
        fields = {"generated": True, "type": listing, "project": self.project, "subject": self.subject}
        head = frontmatter.write(fields | {"sources": self.sources, "overview": overview is not None or None})
        tools: dict[str, Any] = {"link": link, "cite": cite, "text": escape, "index": index, "overview": overview}
        body = render(f"wiki/{self.template}.md", title=self.title, **tools, **self.values())
        return seal(memory.store.redactor.text(f"{head}\n{body.strip()}\n"))


def topic_pages(corpus: Corpus, shelf: Shelf, topics: list[Topic], documents: dict[str, str]) -> list[Page]:
    """`documents` has the title of each document by its path."""
    paths = {topic.subject: shelf.place(TOPIC + topic.subject, WIKI, f"about {topic.title}") for topic in topics}
    titles = {topic.subject: topic.title for topic in topics}
    namesakes = {key_of(note.title.replace("-", " ")): note for note in corpus.notes.values() if not note.is_index}
    pages = []
    for drafted in topics:
        quotes = [each._replace(name=documents.get(each.path, each.name)) for each in drafted.documents]
        topic = msgspec.structs.replace(drafted, documents=quotes)
        main = namesakes.get(topic.subject)
        notes = sorted({(each.name, each.source) for each in topic.statements if each.kind == "note"})
        values = {
            "topic": topic,
            "main": main and (main.title, main.path),
            "related": [(titles[key], paths[key]) for key in topic.near if key in paths][:_MOST_RELATED],
            "notes": notes,
        }
        projects = {statement.project for statement in topic.statements}
        shown = values | {"topic": msgspec.structs.replace(topic, near=[], spare=[])}
        stamp, project = digest(VERSION, msgspec.json.encode(shown)), projects.pop() if len(projects) == 1 else ""
        pages.append(
            Page(TOPIC + topic.subject, paths[topic.subject], topic.title, stamp, "topic", values.copy, project, topic)
        )
    return pages


def document_pages(corpus: Corpus, shelf: Shelf, titles: dict[str, str]) -> list[Page]:
    """The pages of the documents that have been digested, the oldest first."""
    rows = corpus.db.execute("SELECT path, page FROM sources WHERE page IS NOT NULL AND NOT stale")
    digested = {path: (titles[path], digest(stamp, titles[path])) for path, stamp in rows}
    pages: list[Page] = []
    for session in filter(is_document, corpus.sessions.values()):
        if session.path in digested:
            (title, stamp), subject = digested[session.path], subject_of(session)
            shard = f"/{subject[-2:]}" if len(pages) >= _MOST_IN_A_FOLDER else ""
            name = posixpath.splitext(posixpath.basename(session.source.replace("\\", "/")))[0] or title
            path = shelf.place(subject, f"{WIKI}/documents{shard}", name)
            pages.append(
                Page(subject, path, title, stamp, "document", partial(_digest, corpus, session), session.project)
            )
    return pages


def subject_of(document: Session) -> str:
    return _DOCUMENT + digest(document.id)


def _digest(corpus: Corpus, session: Session) -> dict[str, Any]:
    (summary,) = corpus.db.execute("SELECT summary FROM sources WHERE path = ?", (session.path,)).fetchone()
    return {**json.loads(summary), "source": session.path, "day": day_of(session.start)}


def _short(title: str) -> str:
    return title if len(title) <= 48 else title[:47].rstrip() + "…"

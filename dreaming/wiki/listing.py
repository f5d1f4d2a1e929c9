"""The wiki's index. It leads to every page, directly or through one list."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from dreaming.wiki.corpus import VERSION, Corpus
from dreaming.wiki.pages import Page
from dreaming.wiki.shelf import Shelf
from dreaming.wiki.topics import Topic
from memdir.notes.links import stem
from memdir.store.layout import WIKI
from memdir.types import digest

INDEX = "index"
_MOST_INLINE, _PER_LIST = 100, 500
_MOST_PLACES = 4
_NOTE_KINDS = {
    "user": "About the user",
    "feedback": "Ways of working",
    "project": "Project notes",
    "reference": "Reference",
}


class Entry(NamedTuple):
    title: str
    path: str
    hook: str = ""
    line: int = 0


def index_pages(
    corpus: Corpus, shelf: Shelf, projects: list[Page], topics: list[Page], documents: list[Entry], lesser: list[Topic]
) -> list[Page]:
    """The index, then the lists that its long sections were moved to. A memory with nothing to list has none."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    groups["Projects"] = [Entry(page.title, page.path) for page in projects]
    groups["Topics"] = sorted((_topic_entry(page) for page in topics), key=_alphabetical)
    groups["Documents"] = documents if len(documents) > _MOST_INLINE else sorted(documents, key=_alphabetical)
    groups["Other pages"] = [Entry(stem(path), path) for path in shelf.others]
    notes = [note for note in corpus.notes.values() if not note.is_index]
    for note in sorted(notes, key=lambda note: (note.type not in _NOTE_KINDS, note.type, note.path.casefold())):
        folder = note.path.partition("/")[0] if "/" in note.path else "notes"
        kind = _NOTE_KINDS.get(note.type) or ("Notes" if folder == "notes" else f"Notes in {folder}")
        groups[kind].append(Entry(note.title[:100], note.path))
    lists, sections = [], {}
    for name, entries in groups.items():
        if len(entries) > _MOST_INLINE:
            parts = [entries[start : start + _PER_LIST] for start in range(0, len(entries), _PER_LIST)]
            made = [_page(shelf, f"{name} {number}", {"": part}, []) for number, part in enumerate(parts, 1)]
            lists += made
            entries = [
                Entry(p.title, p.path, f"{part[0].title} to {part[-1].title}")
                for p, part in zip(made, parts, strict=True)
            ]
        if entries:
            sections[name] = entries
    subjects = sorted((_places(topic) for topic in lesser), key=lambda pair: pair[0].casefold())
    return [_page(shelf, "", sections, subjects), *lists] if sections else []


def _page(shelf: Shelf, name: str, sections: dict[str, list[Entry]], subjects: list[tuple[str, list[Entry]]]) -> Page:
    subject = f"{INDEX} {name}".strip()
    path = shelf.place(subject, f"{WIKI}/lists" if name else WIKI, name or INDEX)
    return listing_page(subject, path, name or "Wiki", sections, subjects)


def listing_page(
    subject: str, path: str, title: str, sections: dict[str, list[Entry]], subjects: list[tuple[str, list[Entry]]]
) -> Page:
    """A page of links alone. It states nothing, so it is not searched."""
    values = {"sections": sections, "subjects": subjects, "top": subject == INDEX}
    return Page(subject, path, title, digest(VERSION, values), "index", values.copy)


def _topic_entry(page: Page) -> Entry:
    headings = [name for name in (page.topic.sections if page.topic else ()) if name not in ("", "Other")]
    return Entry(page.title, page.path, ", ".join(headings[:6]))


def _places(topic: Topic) -> tuple[str, list[Entry]]:
    names = {each.source: each.name if each.kind != "user" else f"session of {each.day}" for each in topic.statements}
    names |= {path: f"session of {day}" for day, path, _ in reversed(topic.sessions)}
    return topic.title, [Entry(name[:48], path) for path, name in names.items()][:_MOST_PLACES]


def _alphabetical(entry: Entry) -> tuple[str, str]:
    return entry.title.strip("`").casefold(), entry.path

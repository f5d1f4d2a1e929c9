"""Markdown links and `[[wikilinks]]`: where they stand and what they lead to."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

from memdir.notes.citations import relative
from memdir.types import Edit

if TYPE_CHECKING:
    from memdir.notes.note import Note
    from memdir.notes.notebook import Notebook

_LINK = re.compile(
    r"(?<!\\)\[\[(?P<wiki>[^\[\]|#\n]*[^\[\]|#\n\\])(?:#[^\[\]|\n]*)?(?:\\?\|[^\[\]\n]*)?\]\]"
    r"|(?<!\\)\]\([ \t]*(?:<(?P<angled>[^<>#\n]+)[^<>\n]*>|(?P<bare>(?:[^\s()#<]|\([^\s()]*\))++)(?:#[^\s()]*)?)"
    r"""(?:[ \t]+["'][^\n]{0,200}?["'])?[ \t]*\)"""
    r"|^ {0,3}\[(?!\^)[^\[\]\n]+\]:[ \t]+(?P<defined>[^\s#<]+\.md)(?=[#\s]|$)",
    re.M,
)
_SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:|//|~|www\.")
_EXTENSION = re.compile(r"\.[a-zA-Z][a-zA-Z0-9]{0,5}(?::[\d-]+)?$")


@dataclass(frozen=True, slots=True)
class Link:
    note: str
    line: int
    target: str
    """As written, without its `#fragment` or `|label`."""
    wiki: bool
    start: int
    end: int

    @property
    def path(self) -> str:
        """The file that a Markdown link names, from the memory's root."""
        target = unquote(self.target)
        folder = "" if target.startswith("/") else posixpath.dirname(self.note)
        return posixpath.normpath(posixpath.join(folder, target.lstrip("/")))


def find_links(path: str, prose: str) -> list[Link]:
    """Find the links in a note's text from which code has been blanked."""
    links, line, seen = [], 1, 0
    for match in _LINK.finditer(prose):
        group = match.lastgroup or ""
        line, seen = line + prose.count("\n", seen, match.start()), match.start()
        # `[[ -f x ]]` is shell and `[[1, 2]]` is an array.
        if group != "wiki" or not re.fullmatch(r" .* |[\d\s,.]+,[\d\s,.]+", match[group]):
            links.append(Link(path, line, match[group], group == "wiki", *match.span(group)))
    return links


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")


class Resolver:
    """Follows links among the notes as they were when it was made."""

    def __init__(self, notes: Notebook) -> None:
        self._notes = notes
        self._by_file: defaultdict[str, list[str]] = defaultdict(list)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in [*notes, *notes.other_files()]:
            self._by_file[fold(stem(path))].append(path)
        for path, note in notes.items():
            for name in {fold(name) for name in note.names}:
                self._by_name[name].append(path)

    def resolve(self, link: Link) -> str | None:
        """The file in the memory that a link leads to, if any."""
        if not link.wiki:
            paths = () if self._leaves(link) else (link.path, f"{link.path}.md")
            return next((path for path in paths if self._notes.has_file(path)), None)
        wanted = fold(link.path if link.target.startswith(".") else link.target).lstrip("/").removesuffix(".md")
        files = [
            p for p in self._by_file.get(stem(wanted), ()) if f"/{fold(p)}".removesuffix(".md").endswith(f"/{wanted}")
        ]
        folder = posixpath.dirname(link.note)
        found = [path for path in files if path in self._notes] or self._by_name.get(wanted) or files
        return min(found, key=lambda path: (posixpath.dirname(path) != folder, path.count("/"), path), default=None)

    def is_broken(self, link: Link) -> bool:
        """Whether a link should lead to a note and does not. Links to a project's own files are external."""
        if self.resolve(link) or self._leaves(link):
            return False
        extension = _EXTENSION.search(link.target)
        if link.wiki:
            return not extension or extension[0] == ".md" or " " in link.target[extension.start() :]
        return link.target.lower().endswith(".md")

    def _leaves(self, link: Link) -> bool:
        if link.wiki:
            return link.target.startswith(".") and link.path.startswith("..")
        absolute = link.target.startswith("/") and not self._notes.has_file(link.path)
        return bool(_SCHEME.match(link.target)) or link.path.startswith("..") or absolute

    def spell(self, link: Link, path: str) -> str:
        """The target that takes `link` to the note at `path`, in the link's own style."""
        if not link.wiki:
            return relative(path, link.note)
        whole = "/" in link.target or len(self._by_file[fold(stem(path))]) > 1
        return (path.removesuffix(".md") if whole else stem(path)) + (".md" if link.target.endswith(".md") else "")


def retarget(note: Note, targets: Iterable[tuple[Link, str]]) -> str:
    """Return the note's text with these links given these targets."""
    text = note.text
    for link, target in sorted(targets, key=lambda pair: -pair[0].start):
        text = text[: link.start] + target + text[link.end :]
    return text


def redirect(notes: Notebook, old_path: str, new_path: str | None) -> tuple[Edit, ...]:
    """Edit the other notes for one that goes away: links to it lead to `new_path`, and its index lines go."""
    resolver = Resolver(notes)
    edits = []
    for path, note in notes.items():
        if path == old_path or not any(resolver.resolve(link) == old_path for link in note.links):
            continue
        listed = new_path is None or any(resolver.resolve(pointer.link) == new_path for pointer in note.pointers)
        edited = note
        for pointer in reversed(note.pointers):
            if listed and resolver.resolve(pointer.link) == old_path:
                edited = edited.with_text(edited.text[: pointer.start] + edited.text[pointer.end :])
        text = edited.text
        if new_path:
            moved = [link for link in edited.links if resolver.resolve(link) == old_path]
            text = retarget(edited, [(link, resolver.spell(link, new_path)) for link in moved])
        if text != note.text:
            edits.append(Edit(path, note.text, text))
    return tuple(edits)

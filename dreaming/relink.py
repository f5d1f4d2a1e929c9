"""Relink: mend a link that leads nowhere when exactly one note can be meant."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from dreaming.state import Dream
from memdir import Memory
from memdir.notes.links import Link, Resolver, fold, retarget, stem
from memdir.notes.notebook import Notebook
from memdir.types import Change, Edit, digest

_TYPE_PREFIXES = ("user", "feedback", "project", "reference")
_SHORTEST_FOR_TYPOS = 7


@dataclass(frozen=True, slots=True)
class BrokenLink:
    note: str
    line: int
    target: str
    candidates: tuple[str, ...]
    """The notes that may be meant. A dream mends the link if there is just one."""


def run(dream: Dream) -> Iterator[Change]:
    resolver, finder = Resolver(dream.notes), _Finder(dream.memory, dream.notes)
    meant: defaultdict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for link in _broken(dream.notes, resolver):
        how, paths = finder.find(link)
        if len(paths) == 1:
            meant[paths[0], how].add((link.note, link.target))
        else:
            dream.skipped[f"broken links that {'several notes fit' if paths else 'no note fits'}"] += 1
    for (path, how), places in sorted(meant.items()):
        edits, mended = [], []
        for note in (dream.notes[name] for name in sorted({name for name, _ in places})):
            links = [link for link in note.links if (note.path, link.target) in places and resolver.is_broken(link)]
            mended += [f"{note.path}#L{link.line}" for link in links]
            edits.append(Edit(note.path, note.text, retarget(note, [(x, resolver.spell(x, path)) for x in links])))
        yield Change(
            "relink",
            f"Mend {'a link' if len(mended) == 1 else f'{len(mended)} links'} to {path}",
            f"{', '.join(dict.fromkeys(mended))} led nowhere. {how}",
            tuple(edits),
            about=digest("relink", path, *sorted({target for _, target in places})),
        )


def broken_links(memory: Memory, notes: Notebook) -> list[BrokenLink]:
    finder = _Finder(memory, notes)
    return [BrokenLink(x.note, x.line, x.target, tuple(finder.find(x)[1])) for x in _broken(notes, Resolver(notes))]


def _broken(notes: Notebook, resolver: Resolver) -> list[Link]:
    return [link for note in notes.values() for link in note.links if resolver.is_broken(link)]


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+[+#]*", fold(name)))


def _untyped(words: tuple[str, ...]) -> tuple[str, ...]:
    """Claude Code starts a note's file name with its type, and leaves that out of links."""
    return words[1:] if len(words) > 1 and words[0] in _TYPE_PREFIXES else words


def _outlines(words: tuple[str, ...]) -> Iterator[Hashable]:
    """Two names that are one slip apart share one of these: the other words, and an end of the word that differs."""
    words = _untyped(words)
    for at, word in enumerate(words):
        yield from ((words[:at], end, words[at + 1 :]) for end in (word[:2], word[-2:]))


class _Finder:
    """Looks for the note that a broken link meant, by the surest sign first."""

    def __init__(self, memory: Memory, notes: Notebook) -> None:
        self._memory, self._notes = memory, notes

    def find(self, link: Link) -> tuple[str, list[str]]:
        name = _words(stem(link.target if link.wiki else unquote(link.target)))
        if renamed := self._renamed(link):
            return "Git shows that the note was renamed.", renamed
        same = self._names.get(name) or {
            path
            for other in (*self._alike.get("".join(name), ()), *self._alike.get(name, ()), _untyped(name))
            for path in self._names.get(other, ())
        }
        if name and same:
            return "One note has that name, title or alias.", sorted(same - {link.note})
        others = {other for outline in _outlines(name) for other in self._alike.get(outline, ())}
        near = {path for other in others if self._is_typo(name, other) for path in self._names[other]}
        return "One note's name differs by a slip of the keys.", sorted(near - {link.note})

    def _renamed(self, link: Link) -> list[str]:
        found = set()
        for old, new in self._renames.items():
            if fold(stem(old)) == fold(stem(link.target)) if link.wiki else old == link.path:
                found.add(new)
            elif new == link.note and not link.wiki:
                found.add(posixpath.normpath(posixpath.join(posixpath.dirname(old), unquote(link.target))))
        return sorted(path for path in found if path in self._notes)

    def _is_typo(self, name: tuple[str, ...], other: tuple[str, ...]) -> bool:
        """One long word is one letter out, and is a plural or no word that the notes use."""
        from rapidfuzz.distance import OSA

        name, other = _untyped(name), _untyped(other)
        differing = [pair for pair in zip(name, other, strict=False) if pair[0] != pair[1]]
        if len(name) != len(other) or len(differing) != 1 or len("".join(name)) < _SHORTEST_FOR_TYPOS:
            return False
        wrong, right = differing[0]
        if not (wrong + right).isalpha() or len(right) < 5 or OSA.distance(wrong, right) > 1:
            return False
        plural = wrong.removesuffix("s") == right.removesuffix("s")
        return len(name) > 1 if plural else wrong not in self._vocabulary

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._memory.store.renames()

    @cached_property
    def _names(self) -> dict[tuple[str, ...], set[str]]:
        names = defaultdict(set)
        for path, note in self._notes.items():
            for name in (stem(path), *note.names):
                names[_words(name)].add(path)
        return dict(names)

    @cached_property
    def _alike(self) -> dict[Hashable, list[tuple[str, ...]]]:
        """The names by their letters, by their words less a type, and by each of their outlines."""
        alike: defaultdict[Hashable, list[tuple[str, ...]]] = defaultdict(list)
        for name in self._names:
            for key in ("".join(name), _untyped(name), *_outlines(name)):
                alike[key].append(name)
        return dict(alike)

    @cached_property
    def _vocabulary(self) -> set[str]:
        prose = (re.sub(r"\[\[.*?\]\]|\]\(.*?\)", " ", claim.text) for claim in self._notes.claims())
        return {word for text in prose for word in _words(text)}

"""Index: keep `MEMORY.md` within its cap, with every note reachable and the most needed lines preloaded."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter

from dreaming.preloading import Priorities, Rank
from dreaming.state import Dream
from memdir.notes import editing
from memdir.notes.conventions import is_verbatim
from memdir.notes.links import Resolver
from memdir.notes.listing import MAX_BYTES, MAX_LINES, fits, index_line, is_topic_index, topic_index_path
from memdir.notes.note import Note
from memdir.notes.notebook import Notebook
from memdir.store.layout import INDEX
from memdir.text import squeeze
from memdir.types import Change, Edit

_MOST_TOPICS = 12
_TOPIC = attrgetter("topic")
_OTHER = "other"
_LOGS = "logs and instructions"
_HEADROOM = 0.95  # once lines must move out, leave room for what the agent adds before the next dream


@dataclass(frozen=True)
class _Entry:
    """Lines that are preloaded or moved as one."""

    text: str
    rank: Rank
    topic: str
    home: str = ""
    """The index that holds it now, if any."""
    span: tuple[int, int] = (0, 0)
    names: str = ""
    """The note that it points to, or its own place."""


def run(dream: Dream) -> Iterator[Change]:
    notes = dream.notes
    if not notes or (INDEX not in notes and notes.has_file(INDEX)):
        return
    index = notes.get(INDEX) or Note(INDEX, "")
    topics = [note for note in notes.values() if is_topic_index(note)]
    with dream.memory.ledger.steady():
        entries = _entries(notes, index, topics, Priorities(dream))
    new = [entry for entry in entries if not entry.home]
    wanted = [entry for entry in entries if entry.topic != _LOGS or entry.home == INDEX]
    plan = partial(_Layout, notes, index, topics, entries)
    if any(entry.home not in ("", INDEX) for entry in wanted) or not fits(plan(set(wanted)).preloaded()):
        wanted = _fit(wanted, plan)
    layout = plan(set(wanted)).texts()
    edits = [Edit(path, notes[path].text if path in notes else None, text) for path, text in layout.items()]
    moved = [e.names for e in entries if e.home == INDEX and squeeze(e.text) not in squeeze(layout[INDEX] or "")]
    if moved:
        subject = f"Move {len(moved)} of the entries in {INDEX} to topic indexes"
        reason = f"Agents load only {MAX_LINES} lines or {MAX_BYTES:,} bytes of it. Moved: {', '.join(moved)}."
    elif new:
        subject = f"List {new[0].names if len(new) == 1 else f'{len(new)} notes'} in the index"
        reason = f"Nothing in {INDEX} led to {', '.join(entry.names for entry in new)}."
    else:
        subject, reason = f"Bring entries back into {INDEX}", "It has room for them again."
    yield Change("index", subject, reason, tuple(edit for edit in edits if edit.before or edit.after))


def _entries(notes: Notebook, index: Note, topics: list[Note], priorities: Priorities) -> list[_Entry]:
    """All that competes for the index: its own lines, the pointers that moved out, and notes not yet listed."""
    resolver = Resolver(notes)
    entries = []
    for home in (index, *topics):
        pointers = {pointer.start: resolver.resolve(pointer.link) for pointer in home.pointers}
        claims = iter(home.claims)
        claim = next(claims, None)
        for span, group in groupby(home.blocks, key=lambda block: block.unit):
            block, within, target = next(group), [], notes.get(pointers.get(span[0]) or "")
            while claim and claim.start < span[1]:
                within.append(claim)
                claim = next(claims, None)
            text = home.text[span[0] : span[1]].rstrip() + "\n"
            heading = home.title if home is not index else block.headings[-1] if block.headings[1:] else ""
            if target and not is_topic_index(target):
                topic = heading or _topic(target)
                entries.append(_Entry(text, priorities.of_note(target), topic, home.path, span, target.path))
            elif home is index and block.kind != "heading" and not target:
                rank = priorities.of_lines(within, block.line)
                entries.append(_Entry(text, rank, heading or _OTHER, INDEX, span, f"line {block.line}"))
    listed = {resolver.resolve(link) for home in (index, *topics) for link in home.links}
    nearby = {resolver.resolve(link) for path in listed if path in notes and path for link in notes[path].links}
    for path, note in notes.items():
        reachable = path in listed or (path in nearby and not priorities.is_vital(note))
        if not reachable and path != INDEX and not is_topic_index(note) and note.text.strip():
            # Logs, templates and instruction files stay reachable, but are not worth a preloaded line each.
            aside = is_verbatim(path) and not note.pinned
            topic = _LOGS if aside else _topic(note)
            entries.append(_Entry(index_line(note), priorities.of_note(note), topic, names=path))
    return entries


def _topic(note: Note) -> str:
    folder = note.path.removeprefix("notes/").rpartition("/")[0]
    return note.project.strip("*") or folder.split("/")[0] or note.type or _OTHER


def _fit(wanted: list[_Entry], plan: Callable[[set[_Entry]], _Layout]) -> list[_Entry]:
    """As many of the best wanted entries as fit. One that could never fit does not push out the rest."""
    ranked = sorted(wanted, key=lambda entry: (entry.rank, entry.names))
    ranked = [entry for entry in ranked if fits(entry.text, _HEADROOM / 2)]
    counts = range(1, min(len(ranked), MAX_LINES) + 1)
    return ranked[: bisect(counts, False, key=lambda count: not fits(plan(set(ranked[:count])).preloaded(), _HEADROOM))]


class _Layout:
    """The indexes when just `staying` is preloaded. Lines that stay keep their order and their bytes."""

    def __init__(
        self, notes: Notebook, index: Note, topics: list[Note], entries: list[_Entry], staying: set[_Entry]
    ) -> None:
        self._index, self._staying = index, staying
        self._leaving = [entry for entry in entries if entry.home in ("", INDEX) and entry not in staying]
        self._files = {note.path: note for note in topics}
        self._shelved: dict[str, list[list[_Entry]]] = defaultdict(list)
        for topic, group in groupby(sorted(_shelved(self._leaving, notes, topics), key=_TOPIC), key=_TOPIC):
            path = topic_index_path(topic)
            if path not in self._files:
                title = f"# {editing.one_line(topic)}"
                self._files[path] = Note(path, editing.new_note(path.removesuffix(".md"), "", "index", title))
            self._shelved[path].append(list(group))
        taken = {(entry.home, entry.span[0]) for entry in staying}
        self._empty = {
            note.path
            for note in topics
            if note.path not in self._shelved
            and all(block.kind == "heading" or (note.path, block.unit[0]) in taken for block in note.blocks)
        }

    def preloaded(self) -> str:
        """The text of `MEMORY.md`. It is found without writing out the topic indexes, which may be very long."""
        gone = [entry for entry in self._leaving if entry.home] + [
            _Entry("", (), "", span=(pointer.start, pointer.end))
            for pointer in self._index.pointers
            if pointer.link.path in self._empty
        ]
        index = _without(self._index, gone)
        needless = {link.path for link in index.links} | self._empty
        arriving = sorted((e for e in self._staying if e.home != INDEX), key=lambda entry: (entry.rank, entry.names))
        lines = [entry.text for entry in arriving]
        lines += [index_line(note, f"More: {note.title}") for path, note in self._files.items() if path not in needless]
        if not lines:
            return index.text
        index = index if index.text.strip() else index.with_text("# Memory\n")
        return editing.append_lines(index, "".join(lines), "Notes" if _ends_in_another_section(index) else None)

    def texts(self) -> dict[str, str | None]:
        """The text of each index, or None for one that is left empty."""
        texts: dict[str, str | None] = {INDEX: self.preloaded()}
        for path, note in self._files.items():
            note = _without(note, [entry for entry in self._staying if entry.home == path])
            for group in self._shelved.get(path, ()):
                note = note.with_text(editing.append_lines(note, _joined(group)))
            texts[path] = None if path in self._empty else note.text
        return texts


def _shelved(leaving: list[_Entry], notes: Notebook, topics: list[Note]) -> list[_Entry]:
    """Send each entry to its topic's index, or to a common one if there are too many or the name is taken."""
    shelves = {note.path: note.title for note in topics}
    shelved = []
    for entry in leaving:
        path = topic_index_path(entry.topic)
        if path not in shelves and len(shelves) < _MOST_TOPICS and not notes.has_file(path):
            shelves[path] = entry.topic
        if path in shelves:
            shelved.append(replace(entry, topic=shelves[path]))
        else:  # prose keeps its heading, without which it could be misread
            labelled = entry.names.startswith("line ") and entry.topic != _OTHER
            shelved.append(replace(entry, topic=_OTHER, names=f"## {entry.topic}" if labelled else ""))
    return sorted(shelved, key=lambda entry: entry.names.startswith("## "))


def _joined(entries: list[_Entry]) -> str:
    text, heading, listing = "", "", True
    for entry in entries:
        item = bool(re.match(r"[-*+] |\d+[.)] ", entry.text))
        if entry.names.startswith("## ") and entry.names != heading:
            heading, listing = entry.names, False
            text += f"\n{heading}\n"
        text += entry.text if item and listing else f"\n{entry.text}"
        listing = item
    return text.lstrip("\n")


def _without(note: Note, entries: list[_Entry]) -> Note:
    """Cut these entries out, and with them each heading that they leave with nothing under it."""
    spans = {entry.span for entry in entries}
    if not spans:
        return note
    starts = {start for start, _ in spans}
    kept = [block.headings for block in note.blocks if block.kind != "heading" and block.unit[0] not in starts]
    used = {headings[:depth] for headings in kept for depth in range(len(headings) + 1)}
    for block in note.blocks[1:]:
        if block.kind == "heading" and (*block.headings, squeeze(note.text[block.start : block.end])) not in used:
            spans.add(block.unit)
    text = note.text
    for start, end in sorted(spans, reverse=True):
        end = note.text.find("\n", start + len(note.text[start:end].rstrip())) + 1 or len(note.text)
        blank = re.match(r"(?:[ \t]*\r?\n)*", text[end:])
        follows_blank = start == 0 or re.search(r"\n[ \t]*\r?\n\Z", text[max(0, start - 40) : start])
        text = text[:start] + text[end + (blank.end() if blank and follows_blank else 0) :]
    return note.with_text(re.sub(r"(?<=\n)(?:\r?\n)+\Z", "", text))


def _ends_in_another_section(index: Note) -> bool:
    """Whether a line added at the end would stand under a heading that is about something else."""
    sections = {block.headings for block in index.blocks if block.kind != "heading"}
    return len(sections) > 1 or (bool(index.claims) and not index.pointers)

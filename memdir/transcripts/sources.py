"""Tell a file's format from its content, and find the sessions in it."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from memdir.errors import BadInput
from memdir.transcripts import lines
from memdir.transcripts.files import File, members
from memdir.transcripts.lines import Complain
from memdir.transcripts.readers import Header, Reader, Record, all_readers, reader_named
from memdir.transcripts.readers.document import SUFFIXES
from memdir.transcripts.readers.parts import mappings
from memdir.transcripts.sidecar import slug
from memdir.types import digest

_HEAD_RECORDS = 200
_HEAD_SIZE = 4_000_000


@dataclass(frozen=True, slots=True)
class Draft:
    """A session as its source has it now."""

    file: File
    reader: Reader
    header: Header
    head: list[Record]
    lines: Callable[[Complain], Iterator[str]]
    """Starts again at each call, and yields the lines to store without their ends."""


def drafts(file: File, format: str | None, refuse: Callable[[File, BadInput], None]) -> Iterator[Draft]:
    """The sessions in a file. Raises BadInput, or tells `refuse` if only one file of an archive is bad."""
    readers = [reader_named(format)] if format else all_readers()
    magic = file.magic()
    if magic.startswith(b"SQLite format 3\0"):
        yield from _from_database(file, readers)
    elif magic.startswith(b"PK\x03\x04"):
        for member in members(file):
            try:
                yield from _from_text(member, readers)
            except BadInput as error:
                refuse(member, error)
    else:
        yield from _from_text(file, readers)


def _from_database(file: File, readers: list[Reader]) -> Iterator[Draft]:
    try:
        with closing(sqlite3.connect(f"{file.path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            for reader in readers:
                if (sessions := reader.query(database, tables)) is not None:
                    yield from (_unpacked(file, reader, records, place) for place, records in enumerate(sessions))
                    return
    except sqlite3.Error as error:
        raise BadInput(f"the database cannot be read: {error}") from error
    raise BadInput("it is a database of no known agent")


def _from_text(file: File, readers: list[Reader]) -> Iterator[Draft]:
    with lines.as_text(file.open()) as text:
        start = text.read(65_536)
    if not start.strip():
        return
    if "\0" in start[:1000]:
        raise BadInput("it is not text")
    structured = [reader for reader in readers if not reader.textual]
    is_document = file.name.suffix.lower() in SUFFIXES
    may_be_json = start.lstrip("\ufeff \t\r\n").startswith(("{", "[")) or ".json" in file.path.name.lower()
    if structured and may_be_json:
        found = _from_json(file, structured, start, forced=len(readers) == 1)
        try:
            opening = list(islice(found, 1))
        except BadInput:
            if not is_document:
                raise
        else:
            yield from chain(opening, found)
            return
    head = [{"text": line.rstrip("\r")} for line in start.split("\n", _HEAD_RECORDS)[:_HEAD_RECORDS]]
    textual = [reader for reader in readers if reader.textual]
    reader = next((each for each in textual if len(readers) == 1 or each.recognises(head)), None)
    if reader is None and textual and (is_document or not file.name.suffix):
        reader = reader_named("document")
    if reader is None:
        raise BadInput(
            "it is in no known format; to keep it as text, add --format document" if textual else "it is not JSON"
        )
    yield _draft(file, reader, head, partial(_source_lines, file, True))


def _from_json(file: File, readers: list[Reader], start: str, forced: bool) -> Iterator[Draft]:
    """The file's values are the records of one session, or else each holds whole sessions."""
    by_line = _is_jsonl(file, start)
    values = partial(_line_values if by_line else _streamed_values, file)
    with closing(values()) as opened:
        opening = next(opened, None)
        if opening is None and by_line and "\n" not in start and start.startswith("{") and ".jsonl" in file.path.name:
            return  # its first line is still being written
        if any(_sessions_in(opening, reader) for reader in readers):
            for place, value in enumerate(chain([opening], opened)):
                reader, sessions = next(
                    ((r, found) for r in readers if (found := _sessions_in(value, r))), (readers[0], [])
                )
                yield from (_unpacked(file, reader, records, place) for records in sessions if records)
            return
        head = _head(chain([opening], opened))
    if opening is None and not by_line:
        return
    known = next((reader for reader in readers if head and (forced or reader.recognises(head))), None)
    if known is None:
        raise BadInput("it is JSON, but in no known transcript format" if head else "no line of it is a JSON object")
    stored = partial(_source_lines, file, False) if by_line else lambda _: map(lines.to_line, values())
    yield _draft(file, known, head, stored)


def _sessions_in(value: Any, reader: Reader) -> list[list[Record]]:
    if isinstance(value, list):
        records = mappings(value)
        return [records] if records and reader.recognises(records[:_HEAD_RECORDS]) else []
    return reader.unpack(value) if isinstance(value, dict) else []


def _head(values: Iterable[Any]) -> list[Record]:
    head, size = [], 0
    for value in islice(values, _HEAD_RECORDS):
        if isinstance(value, dict):
            head.append(value)
            size += len(lines.to_line(value))
        if size > _HEAD_SIZE and len(head) > 3:
            break
    return head


def _is_jsonl(file: File, start: str) -> bool:
    """Whether it has a value on each line, as against an array or values spread over lines."""
    opening, _, rest = start.lstrip("\ufeff \t\r\n").partition("\n")
    if opening.startswith("["):
        return opening.rstrip().endswith("]") and rest.lstrip().startswith("[")
    if not opening.startswith("{"):
        return True
    if ".jsonl" in file.path.name.lower() and not rest.strip():
        return True
    with suppress(ValueError):
        return bool(lines.parse_line(opening))
    return rest.startswith("{") or (not rest and len(start) == 65_536 and file.name.suffix.lower() != ".json")


def _line_values(file: File) -> Generator[Any, None, None]:
    with lines.as_text(file.open()) as text:
        for line in lines.split_lines(text):
            with suppress(ValueError):
                yield from lines.parse_line(lines.without_blobs(line or ""))


def _streamed_values(file: File) -> Generator[Any, None, None]:
    with lines.as_text(file.open()) as text:
        yield from lines.stream_values(text)


def _source_lines(file: File, textual: bool, complain: Complain) -> Iterator[str]:
    with lines.as_text(file.open()) as text:
        for number, line in enumerate(lines.split_lines(text), 1):
            if line is None:
                complain(number, f"is longer than {lines.MAX_LINE:,} characters, and is left blank")
            elif not textual:
                if not line.endswith("\n") and not _is_whole(line):
                    return
                try:
                    lines.check_depth(line)
                except lines.TooDeep as error:
                    complain(number, f"{error}, and is left blank")
                    line = None
            yield (line or "").rstrip("\r\n")


def _is_whole(line: str) -> bool:
    with suppress(ValueError):
        return bool(lines.parse_line(line))
    return False


def _unpacked(file: File, reader: Reader, records: list[Record], place: int) -> Draft:
    return _draft(file, reader, records[:_HEAD_RECORDS], lambda _: map(lines.to_line, records), place)


def _draft(
    file: File, reader: Reader, head: list[Record], stored: Callable[[Complain], Iterator[str]], place: int = 0
) -> Draft:
    header = reader.header(head, file.name)
    own_id = header.id or _made_id(file, reader, head, place)
    return Draft(file, reader, replace(header, id=own_id, agent=header.agent or reader.name), head, stored)


def _made_id(file: File, reader: Reader, head: list[Record], place: int) -> str:
    """A document is known by where it is, and a session by that and its first record."""
    if str(file.path) != "-":
        opening = "" if reader.name == "document" else lines.to_line(head[0])
        return f"{slug(file.name.stem)[:40].strip('-_') or reader.name}-{digest(file.name, place, opening, size=12)}"
    # What is piped has no place, and many sessions open with the same instructions.
    turns = reader.read(enumerate(head, 1))
    spoken = next((said.line for said in turns if said.role in ("user", "assistant")), len(head))
    return f"stdin-{digest(place, lines.to_line(head[:spoken]), size=12)}"

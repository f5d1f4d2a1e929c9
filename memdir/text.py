"""Text as people save it: encodings that survive a round trip, and times in their many spellings."""

from __future__ import annotations

import codecs
import re
from datetime import UTC, date, datetime
from pathlib import Path

from memdir.errors import BadInput

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_TIME_FORMATS = (
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%Y-%m-%d",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%a %d %b %Y",
)
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %z", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """Return the byte order mark and the codec of a file that starts with, or is, `data`."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return mark, codec
    head = data[:200]
    for codec, zeros, others in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if len(head) >= 4 and zeros.count(0) > 0.8 * len(zeros) and 0 not in others:
            return b"", codec
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        # A stray byte among well-formed characters is damage to a UTF-8 file, not another encoding.
        if data.decode("utf-8", "ignore").isascii():
            return b"", "cp1252"
    return b"", "utf-8"


def decode(data: bytes, name: str = "the file") -> str:
    """Decode a whole file, line ends untouched, such that `encode(text, data)` gives the same bytes."""
    mark, codec = encoding_of(data)
    try:
        return data[len(mark) :].decode(codec, "surrogateescape")
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not valid {codec} at byte {error.start}", "Save it as UTF-8.") from error


def encode(text: str, like: bytes = b"") -> bytes:
    """Encode `text` as the file that holds `like` is encoded, or as UTF-8 if that encoding cannot hold it."""
    mark, codec = encoding_of(like)
    try:
        return mark + text.encode(codec, "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), str(path))


def is_binary(text: str) -> bool:
    """Whether decoded bytes start with more control characters than any text has."""
    return len(_CONTROL.findall(text, 0, 1000)) > max(1, min(len(text), 1000) // 50)


def storable(text: str) -> str:
    """`text` without the stray bytes that SQLite cannot take."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def squeeze(text: str) -> str:
    """Put `text` on one line with single spaces."""
    return " ".join(text.split())


def lines_of(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, only a line feed ends one, as in git."""
    return re.findall(r"[^\n]+\n?|\n", text)


def parse_time(value: object) -> datetime | None:
    """Read a time from ISO text, an unambiguous spelling, or epoch seconds or milliseconds. No zone means UTC."""
    if isinstance(value, str) and len(value) <= 60 and value[10:11] == "T" and value.endswith(("Z", "+00:00")):
        try:  # nearly every record of a transcript has a time like this
            return datetime.fromisoformat(value)
        except ValueError:
            pass
    time = None
    if isinstance(value, datetime):
        time = value
    elif isinstance(value, date):
        time = datetime(value.year, value.month, value.day)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        time = _from_epoch(value)
    elif isinstance(value, str) and 6 <= len(value) <= 60:
        time = _from_text(value.strip())
    try:
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    except (OverflowError, ValueError):
        return None


def _from_epoch(value: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    except (OverflowError, OSError, ValueError):
        return None


def _from_text(text: str) -> datetime | None:
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return _from_epoch(float(text))
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        if not re.search(r"\d{4}", text):
            return None
    text = re.sub(r"(?i)\s*(UTC|GMT|Z)$", "", squeeze(text.replace(",", " ")))
    text = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b", "", re.sub(r"(?<=\d)T(?=\d)", " ", text))
    if slashed := re.match(r"(\d\d?)[/-](\d\d?)[/-](\d{4})", text):
        first, second = int(slashed[1]), int(slashed[2])
        if first != second and max(first, second) <= 12:
            return None  # 01/02/2026 is two different days
        text = f"{slashed[3]}-{min(first, second)}-{max(first, second)}{text[slashed.end() :]}"
    for day in _TIME_FORMATS:
        for clock in _CLOCK_FORMATS:
            try:
                return datetime.strptime(text, day + clock)
            except ValueError:
                continue
    return None


def iso(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

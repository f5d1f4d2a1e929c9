"""Notes that another tool gives a meaning to. They are searched, but a dream leaves their words alone."""

from __future__ import annotations

import re

_DATED_LOG = re.compile(r"(?:^|/)(?:\d{4}-\d\d-\d\d|memory/\d{4}-\d\d-\d\d-[^/]+)\.md$")
_INSTRUCTIONS = re.compile(r"(?:^|/)(?:AGENTS|CLAUDE|GEMINI|SKILL|SOUL|IDENTITY|HEARTBEAT|BOOT|BOOTSTRAP)\.md$")
_TEMPLATE = re.compile(r"(?i)^(?:_?templates|skills)/")


def _is_log(path: str) -> bool:
    """A daily note records its day, and stays true of that day when things change."""
    return bool(_DATED_LOG.search(path))


def is_verbatim(path: str) -> bool:
    """Logs, agents' instruction files, skills and templates: each is read whole, where it lies."""
    return _is_log(path) or bool(_INSTRUCTIONS.search(path) or _TEMPLATE.search(path))

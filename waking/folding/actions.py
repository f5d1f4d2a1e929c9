"""What a call does, and to which files, as far as its text shows."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

_FILE = re.compile(r"(?<![\w-])(?:([\w-]{1,60})/)?([\w-]{2,60})(\.[a-z]{1,4})\b(?![(]|\.\w)")
_ANYWHERE = frozenset({"__init__", "index", "main", "mod", "base", "utils", "models", "tests", "README", "SKILL"})
"""Files of these names are told apart by their folder."""
_LEAD_IN = re.compile(r"\s*(?:(?:Ran|Tried) `)?(?:cd \S+ *(?:&&|;) *)?")
_KINDS = {
    "edit": r"(?i:(?:\w*_)?(?:multi)?(?:edit|write|patch|replace|create|insert)(?:_?file)?\b)|git apply|tee "
    r"|(?:sed|perl) (?:-\w+ )*-\w*i|(?:cat|echo|printf)\b[^|\n]*(?<!\d)>|.*\ncommand: (?:create|str_replace|insert)",
    "diff": r"(?:git (?:-\S+ \S+ )?(?:diff|show)|diff)\b",
    "view": r"(?:cat|nl|sed|head|tail|awk|bat|less|open)\b|(?i:(?:read|view)(?:_?file)?\b)|.*\ncommand: view"
    r"|(?:grep|rg)\b.* -\w*[ABC] ?\d",
    "search": r"(?i:grep|rg|git grep|search\w*)\b",
    "list": r"(?i:ls|find|tree|glob|list\w*)\b",
}
_KIND_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
_RANGE = re.compile(r"\||\b(?:sed|head|tail|awk|grep|rg|offset|limit|view_range)\b")
_LOOKED_AT = 2000


@dataclass(frozen=True)
class Action:
    kind: str
    """`edit`, `diff`, `view`, `search`, `list` or `run`."""
    files: frozenset[str]
    whole: bool
    """Whether it shows a file from start to end."""


@lru_cache(maxsize=2000)
def understood(call: str) -> Action:
    text = _LEAD_IN.sub("", call[:_LOOKED_AT], count=1)
    kind = next((kind for kind, pattern in _KIND_PATTERNS if pattern.match(text)), "run")
    return Action(kind, files_in(text), kind == "view" and not _RANGE.search(text))


def files_in(text: str) -> frozenset[str]:
    """The files that a text names, without the folders, which differ with the place that a path starts from."""
    found = _FILE.findall(text)
    return frozenset(f"{folder}/{stem}{end}" if stem in _ANYWHERE else stem + end for folder, stem, end in found)

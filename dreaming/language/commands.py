"""Shell commands and their outcomes, as far as a rule about them needs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memdir.types import Turn

_SHELL = re.compile(r"(?i)bash|shell|exec|terminal|command|^run$|^$")
_EDITOR = re.compile(r"(?i)edit|write|patch|replace|create")
_WRITES = re.compile(
    r"<<|\bsed\s+(?:-\w+\s+)*-\w*i|\bperl\s+-\w*i|\btee\b|\bapply_patch\b|(?<![\d&>=-])>>?\s*(?!/dev/|&)[\w./~]"
)
_TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'|&;])+|&&|\|\|?|;""")
_PLUMBING = re.compile(r"\s*(?:\d?>&\d|\d?>\s*/dev/null)|\\\n")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_LAUNCHERS = re.compile(r"sudo|env|time|timeout|\d+[sm]?|nice|npx|-m|python[\d.]*|bash|sh|node")
_LOOKS = frozenset(
    """ls cat head tail nl wc grep egrep rg ag find fd tree which whereis type file stat du df ps pgrep lsof pwd echo
    printf printenv sed awk jq diff less man id whoami uname date sleep test [ true cd for if while ss netstat free
    dig nslookup ping""".split()  # noqa: SIM905
)
_ASKS = frozenset(
    """status log logs diff show list ls ps get describe info inspect version --version -version --help -h help grep
    blame view look search""".split()  # noqa: SIM905
)
_TROUBLE = re.compile(
    r"(?im)^\W*(?:\w*error|fatal|panic|traceback|failed|fail)\b|command not found|no module named"
    r"|\b[1-9]\d* (?:failed|failures?|errors?|exceptions?)\b|\b(?:ran|collected) 0 |\bno tests\b|\b0 passed"
)


@dataclass(frozen=True)
class Command:
    text: str

    @cached_property
    def steps(self) -> list[list[str]]:
        """The words of each command in a chain, without `cd` and without what its output is piped to."""
        steps: list[list[str]] = [[]]
        piped = False
        for token in _TOKEN.findall(_PLUMBING.sub(" ", self.text[:2000]).replace("\n", " ; ")):
            if token in ("&&", "||", ";"):
                steps.append([])
            piped = token == "|" or (piped and token not in ("&&", "||", ";"))
            if not piped and token not in ("&&", "||", ";"):
                steps[-1].append(token)
        return [step for step in steps if step and step[0] != "cd"]

    @cached_property
    def words(self) -> list[str]:
        return [word for step in self.steps for word in (*step, "&&")][:-1]

    @cached_property
    def programs(self) -> list[str]:
        """What each step runs, however it is launched: `pytest` for `/usr/bin/python3 -m pytest`."""
        return [posixpath.basename(step[program_at(step)]) for step in self.steps]

    @property
    def only_looks(self) -> bool:
        return all(
            step[program_at(step)] in _LOOKS or bool(_ASKS.intersection(step[1:4])) or step[1:] == ["-v"]
            for step in self.steps
        )

    def has(self, other: Command) -> bool:
        """Whether it has every word of `other`."""
        own = {word.removeprefix("./") for word in self.words}
        return bool(other.words) and all(word.removeprefix("./") in own for word in other.words)


@dataclass(frozen=True)
class Attempt:
    """A tool call with its result."""

    at: int
    result: Turn

    @cached_property
    def command(self) -> Command:
        return Command(self.result.request if _SHELL.search(self.result.name) else "")

    @property
    def edits(self) -> bool:
        if _SHELL.search(self.result.name):
            return bool(_WRITES.search(re.sub(r""""[^"]*"|'[^']*'""", "x", self.result.request[:2000])))
        return bool(_EDITOR.search(self.result.name)) and "todo" not in self.result.name.lower()

    @cached_property
    def worked(self) -> bool:
        """A pipe hides an exit code, so the output must look well too."""
        return not self.result.failed and not _TROUBLE.search(self.result.text[-2000:])


def attempts(turns: Sequence[Turn]) -> list[Attempt]:
    return [Attempt(at, turn) for at, turn in enumerate(turns) if turn.role == "result" and turn.counts]


def program_at(step: list[str]) -> int:
    for at, word in enumerate(step):
        if not (_ASSIGNMENT.match(word) or _LAUNCHERS.fullmatch(posixpath.basename(word))):
            return at - 1 if word.startswith("-") and at else at
    return len(step) - 1

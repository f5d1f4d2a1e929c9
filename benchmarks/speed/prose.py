"""Seeded text about an imaginary company's software, with word frequencies as uneven as those of real work.

Sentences are templates filled from long-tailed lists. Explanations and code come from the running Python's own
standard library, so the vocabulary is a real one.
"""

import random
import re
import sysconfig
from bisect import bisect
from functools import cache
from itertools import accumulate, product
from pathlib import Path

AREAS = """billing search checkout ledger invoice refund catalog shipping pricing session account gateway report audit
inventory coupon payout tenant webhook import export schedule notify review media profile tax fraud quota routing
archive consent loyalty booking roster fleet parcel survey ticket vendor wallet warranty forecast payroll"""
PARTS = """api worker queue cache store sync proxy agent parser builder runner bridge monitor indexer mailer router
scheduler adapter loader sweeper resolver collector planner signer mapper"""
SYLLABLES = "ka lo mi ren tor vas nu pel dri son bae qui zor fen tal mur hes oli gra wen"
TOOLS = """pytest ruff mypy docker kubectl terraform helm alembic celery redis postgres nginx kafka grafana sentry vite
eslint pnpm cargo gradle ansible poetry uv make jq curl psql sqlite prometheus playwright webpack bazel"""
SETTINGS = """timeout,retry limit,batch size,pool size,page size,rate limit,cache lifetime,queue depth,worker count,\
memory limit,lock timeout,poll interval,retention period,upload limit"""
VERBS = "load parse build send check merge fetch render apply split encode resolve flush retry validate schedule"
PLACES = "staging production preview sandbox canary CI"

FACTS = (
    "The {service} listens on port {port} in {place}.",
    "The {setting} of {service} is {number}.",
    "{service} keeps its settings in `{path}`.",
    "Run `{command}` before deploying {service}.",
    "{Name} owns {service} and reviews every change to `{function}`.",
    "{service} talks to {other} through {tool}, because {reason}.",
    "We pin {tool} to version {version} for {service}.",
    "Never call `{function}` from {service} without a lock.",
    "The {name} dashboard shows the {setting} of {service}.",
    "Logs of {service} go to `/var/log/{name}/{area}.log`.",
)
REQUESTS = (
    "can you look at why {service} is slow in {place}? it started after the {name} change",
    "please add a test for {function} in {path}",
    "what does {function} do when {other} is down?",
    "{Name} says {service} returns {status} for some tenants, have a look",
    "rename {function} and update the callers in {service}",
    "explain this to me: {reason}",
    "ok go ahead",
    "that didn't help, {service} still fails with {status}",
    "could we move {function} out of {path}? not sure it belongs there",
    "thanks. now the same for {other}",
)
REPLIES = (
    "I'll read `{path}` first to see how {service} calls `{function}`.",
    "The failure comes from `{function}`: {reason}.",
    "I changed `{path}` so that {service} no longer waits for {other}. {Reason}.",
    "{Reason}. {Reason}. That is why `{function}` returns early.",
    "The tests of {service} pass now. Do you want me to look at {other} too?",
)
COMMANDS = (
    "pytest tests/{area}/test_{name}.py -q",
    "grep -rn {function} src/{area}",
    "git log --oneline -5 -- {path}",
    "kubectl logs deploy/{service} -n {place} --tail 20",
    "make {verb}-{area}",
)
OUTPUTS = (
    "{path}:{number}: {function}({name}, {verb}=True)",
    "{hash} {Verb} {area} records in {service}",
    "INFO {service} request={hash} status={status} took={number}ms",
    "tests/{area}/test_{name}.py::test_{function} PASSED",
    "WARNING {other}: {reason}",
)


@cache
def library() -> tuple[list[list[str]], list[str]]:
    """The lines of each top-level module of the standard library, and the plain sentences in them."""
    texts = [file.read_text("utf-8", "replace") for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
    joined = " ".join(" ".join(texts).replace("#", " ").split())
    sentences = dict.fromkeys(re.findall(r"(?<=[.\"] )[A-Z][a-z]+(?:,? [a-z]+){5,22}(?=\.)", joined))
    return [text.splitlines() for text in texts if text.count("\n") > 200], list(sentences)


class Writer:
    """Fills templates. `services` is the size of the company: a larger memory speaks of more things."""

    def __init__(self, seed: int, services: int) -> None:
        self.random = random.Random(seed)
        fixed = random.Random(0)
        self._names = ["".join(parts) for parts in product(SYLLABLES.split(), repeat=3)]
        fixed.shuffle(self._names)
        self.services = [
            f"{self._names[-1 - number % len(self._names)]}-{fixed.choice(AREAS.split())}-{fixed.choice(PARTS.split())}"
            for number in range(services)
        ]
        self._odds = list(accumulate(1 / rank for rank in range(1, max(services, len(self._names)) + 1)))

    def fill(self, templates: tuple[str, ...], **given: str) -> str:
        return self.random.choice(templates).format_map(_Slots(self, given))

    def common(self, items: list[str]) -> str:
        """One of `items`, by Zipf's law."""
        return items[bisect(self._odds, self.random.random() * self._odds[len(items) - 1])]

    def code(self) -> str:
        lines = self.random.choice(library()[0])
        start = self.random.randrange(len(lines) - 100)
        return "\n".join(lines[start : start + min(100, int(8 * self.random.paretovariate(1.3)))])

    def slot(self, name: str) -> str:
        chance = self.random
        match name:
            case "service" | "other":
                return self.common(self.services)
            case "name":
                return self.common(self._names)
            case "function":
                return f"{self.slot('verb')}_{self.slot('name')}_{self.slot('area')}"
            case "path":
                return f"src/{self.slot('area')}/{self.slot('name')}.py"
            case "command":
                return self.fill(COMMANDS)
            case "reason":
                sentence = chance.choice(library()[1])
                return sentence[0].lower() + sentence[1:]
            case "port" | "number" | "status":
                return str(chance.randrange(*{"port": (3000, 9999), "number": (2, 900), "status": (400, 505)}[name]))
            case "version":
                return f"{chance.randrange(1, 12)}.{chance.randrange(30)}"
            case "hash":
                return f"{chance.getrandbits(28):07x}"
            case "setting":
                return self.common(SETTINGS.split(","))
            case "area" | "tool" | "verb" | "place":
                return self.common({"area": AREAS, "tool": TOOLS, "verb": VERBS, "place": PLACES}[name].split())
        word = self.slot(name.lower())
        return word[0].upper() + word[1:]


class _Slots(dict[str, str]):
    def __init__(self, writer: Writer, given: dict[str, str]) -> None:
        super().__init__(given)
        self._writer = writer

    def __missing__(self, name: str) -> str:
        return self._writer.slot(name)

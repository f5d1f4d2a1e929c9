"""Notes, Claude Code sessions and documents, written to disk as their own programs would write them."""

import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prose import COMMANDS, FACTS, OUTPUTS, REPLIES, REQUESTS, Writer, library

PROJECT = "/srv/shop"
TURNS_PER_SESSION = 100
_START = datetime(2025, 1, 6, 9, tzinfo=UTC)
_YEAR = timedelta(days=360)


class Corpus:
    """A year of work with one note for each service. Users now and then repeat a note's fact, or state a new one."""

    def __init__(self, turns: int, notes: int) -> None:
        self.writer = Writer(1, notes)
        self.sessions = turns // TURNS_PER_SESSION
        chance = self.writer.random
        self.facts = {
            service: [self.writer.fill((fact,), service=service) for fact in chance.sample(FACTS, chance.randint(2, 6))]
            for service in self.writer.services
        }

    def write_notes(self, folder: Path) -> None:
        chance = self.writer.random
        (folder / "notes").mkdir(parents=True)
        for service, facts in self.facts.items():
            kind = chance.choices(["project", "reference", "feedback"], [12, 6, 1])[0]
            modified = _START + chance.random() * _YEAR
            head = (
                f"name: {service}\ndescription: How {service} is set up and run\ntype: {kind}\nmodified: {modified:%F}"
            )
            link = f"\nSee [[{self.writer.slot('other')}]].\n" if chance.random() < 0.3 else ""
            body = "".join(f"- {fact}\n" for fact in facts)
            (folder / "notes" / f"{service}.md").write_text(f"---\n{head}\n---\n\n{body}{link}", "utf-8")

    def write_sessions(self, folder: Path) -> None:
        for number in range(self.sessions):
            self.write_session(folder, number)

    def write_session(self, folder: Path, number: int) -> Path:
        """Sessions numbered from `self.sessions` on are later than all the others."""
        session, time = str(uuid.uuid5(uuid.NAMESPACE_URL, str(number))), _START + _YEAR * number / self.sessions
        lines, parent = [], None
        for step, (role, content) in zip(range(TURNS_PER_SESSION), self._messages(), strict=False):
            own = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{number}/{step}"))
            record = {"parentUuid": parent, "cwd": PROJECT, "sessionId": session, "type": role, "uuid": own}
            stamp = (time + timedelta(seconds=20 * step)).isoformat()
            lines.append(json.dumps(record | {"timestamp": stamp, "message": {"role": role, "content": content}}))
            parent = own
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{session}.jsonl").write_text("\n".join(lines) + "\n", "utf-8")
        return folder / f"{session}.jsonl"

    def queries(self, count: int) -> list[str]:
        questions = (
            "which port does {service} use in {place}",
            "{setting} of {service}",
            "why does {function} fail",
            "{tool} version",
            "{reason}",
        )
        writer = Writer(2, len(self.facts))
        return [writer.fill(questions) for _ in range(count)]

    def _messages(self) -> Iterator[tuple[str, object]]:
        writer, chance = self.writer, self.writer.random
        while True:
            service = writer.slot("service")
            prompt, aside = writer.fill(REQUESTS, service=service), chance.random()
            if aside < 0.1:
                prompt = f"{chance.choice(self.facts[service]) if aside < 0.09 else writer.fill(FACTS)} {prompt}"
            yield "user", prompt
            for _ in range(chance.randint(1, 5)):
                call = f"toolu_{chance.getrandbits(64):016x}"
                if chance.random() < 0.35:
                    tool, given, output = "Read", {"file_path": f"{PROJECT}/{writer.slot('path')}"}, writer.code()
                else:
                    kind = chance.choice(OUTPUTS)
                    output = "\n".join(writer.fill((kind,), service=service) for _ in range(chance.randint(1, 10)))
                    tool, given = "Bash", {"command": writer.fill(COMMANDS, service=service)}
                yield "assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}]
                yield "user", [{"type": "tool_result", "tool_use_id": call, "content": output}]
            yield "assistant", [{"type": "text", "text": writer.fill(REPLIES, service=service)}]


def write_documents(folder: Path, count: int, characters: int) -> int:
    """Write Markdown documents of about this length each, a thousand to a folder, and return their bytes."""
    writer, total = Writer(3, 8000), 0
    chance = writer.random
    # Filling a template is too slow for gigabytes, so each sentence joins two clauses from a large stock.
    stock = [writer.fill(FACTS).rstrip(".") for _ in range(min(200_000, 20 * count))]
    reasons = [sentence[0].lower() + sentence[1:] for sentence in library()[1]]
    usual = sum(map(len, stock)) / len(stock) + sum(map(len, reasons)) / len(reasons) + len(", and . ")
    for number in range(count):
        length = round(characters / usual * chance.uniform(0.4, 1.6))
        clauses = zip(chance.choices(stock, k=length), chance.choices(reasons, k=length), strict=True)
        sentences = [f"{fact}, and {reason}." for fact, reason in clauses]
        paragraphs = "\n\n".join(" ".join(sentences[at : at + 5]) for at in range(0, length, 5))
        file = folder / f"{number // 1000:03}" / f"report-{number}.md"
        if number % 1000 == 0:
            file.parent.mkdir(parents=True)
        total += file.write_bytes(f"# Report {number} on {writer.slot('service')}\n\n{paragraphs}\n".encode())
    return total

"""On made-up memories: a second dream changes nothing, and undo gives back every byte."""

import random
import shutil

import pytest

import dreaming
from dreaming import loop, undo
from helpers import write_session
from storage import files, is_clean

SERVICES = ["billing", "search", "mailer", "gallery", "ledger", "courier"]
FACTS = [
    "The {} service listens on port {}.",
    "The {} queue holds {} jobs.",
    "The {} timeout is {} seconds.",
]
RULES = [
    "From now on always run the linter before committing.",
    "Never push to the release branch without asking me.",
    "Always write commit messages in the imperative.",
]
SAVED_AS = [("utf-8", "\n"), ("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("cp1252", "\n")]


def fill(memory, folder, seed):
    """Notes in several forms with wrong, true and repeated claims and a broken link, and sessions about them."""
    draw = random.Random(seed)
    said, index = draw.sample(RULES, 2), ["# Memory", ""]
    for service in draw.sample(SERVICES, 4):
        claims = []
        for fact in draw.sample(FACTS, 2):
            value = draw.randrange(1000, 9000)
            claims.append(fact.format(service, value))
            other = fact.format(service, value + 7)
            said += draw.choice([[], [claims[-1]], [f"No, {other[0].lower()}{other[1:-1]}, not {value}."]])
        claims += draw.sample(["The café sign-off happens on Fridays.", "Backups are kept in two regions."], 1)
        body = draw.choice([" ".join(claims), "\n\n".join(claims), "\n".join(f"- {claim}" for claim in claims)])
        text = f"---\nname: {service}\ndescription: {claims[0]}\nmodified: 2026-01-05\n---\n\n{body}"
        codec, newline = draw.choice(SAVED_AS)
        (memory.root / f"{service}-setup.md").write_text(text + draw.choice(["", "\n"]), codec, newline=newline)
        index += draw.choice([[], [f"- [{service}]({service}-setup.md)"], [f"- [{service}]({service}_setup.md)"]])
    (memory.root / "MEMORY.md").write_text("\n".join(index) + "\n")
    draw.shuffle(said)
    for day in (1, 2):
        steps = [step for words in said[day - 1 :: 2] for step in (("user", words), ("assistant", "Understood."))]
        memory.capture(write_session(folder, steps, day=day))


def prose(memory, *but):
    return {path: data for path, data in files(memory.root).items() if not path.startswith(("ledger/", *but))}


@pytest.mark.parametrize("seed", range(6))
def test_a_dream_is_idempotent(memory, tmp_path, monkeypatch, seed):
    fill(memory, tmp_path / "agent", seed)
    assert dreaming.dream(memory, judge="rules").changes
    head, dreamed = memory.store.head(), prose(memory)
    assert dreaming.dream(memory, judge="rules").idle and memory.store.head() == head
    monkeypatch.setattr(loop, "_nothing_is_new", lambda *_: False)
    assert dreaming.dream(memory, judge="rules").changes == []
    shutil.rmtree(memory.cache)
    assert dreaming.dream(type(memory)(memory.root), judge="rules").changes == []
    assert prose(memory) == dreamed and is_clean(memory.root)


@pytest.mark.parametrize("seed", range(6, 12))
def test_undo_restores_every_byte_and_the_next_dream_respects_it(memory, tmp_path, seed):
    fill(memory, tmp_path / "agent", seed)
    before = prose(memory, "dreams/")
    assert dreaming.dream(memory, judge="rules").changes
    assert undo(memory).left == []
    assert prose(memory, "dreams/") == before and is_clean(memory.root)
    again = dreaming.dream(memory, judge="rules")
    assert {change.action for change in again.changes} <= {"wiki", "index"}

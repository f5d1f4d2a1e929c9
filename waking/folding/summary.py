"""Turn old steps into a recap: the user's words, the agent's knowledge, and what was done."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memdir.search.tokens import clip_tokens, count_tokens
from memdir.text import squeeze
from waking.folding.constraints import constraints, sentences
from waking.folding.history import Entry, Recap
from waking.folding.offers import Excerpt
from waking.folding.shelf import Shelf
from waking.folding.signals import NAME, Source
from waking.folding.steps import Step

if TYPE_CHECKING:
    from memdir.models.large import LargeModel

_FAILED = " (failed)"
_REPLY_WORDS = 3
_PLAN = re.compile(r"\W*(?:\w+,? )?(?:I will|I['’]ll|I need|I should|I am going|Let['’]?s|Let me)\b", re.IGNORECASE)


def user_words(earlier: Sequence[str], steps: Sequence[Step], room: int, pinned: Sequence[str]) -> tuple[str, ...]:
    """Every rule, and as many whole paragraphs as `room` allows: the latest message's first, then the shortest."""
    spoken = [[part for part in text.split("\n\n") if part.strip()] for step in steps for text in step.said]
    paragraphs = [*earlier, *(part for parts in spoken if not _is_reply("\n".join(parts), pinned) for part in parts)]
    paragraphs = list(dict.fromkeys(reversed(paragraphs)))
    kept = {text: [*constraints(text), *(pin for pin in pinned if pin in text)] for text in paragraphs}
    room -= sum(count_tokens(rule) + 1 for rules in kept.values() for rule in rules)
    latest = spoken[-1] if spoken else []
    for text in sorted(paragraphs, key=lambda text: (text not in latest, len(text) // 200)):
        extra = count_tokens(text) + 1 - sum(count_tokens(rule) + 1 for rule in kept[text])
        if extra <= max(room, 0):
            kept[text], room = [text], room - extra
    newest_first = dict.fromkeys(part for text in paragraphs for part in reversed(kept[text]))
    return tuple(reversed(newest_first))


def _is_reply(text: str, pinned: Sequence[str] = ()) -> bool:
    """A bare "yes" means nothing, or the wrong thing, away from its question. It is told among the steps."""
    short = len(text.split()) <= _REPLY_WORDS and len(text) < 20 and text.isascii()
    return short and not constraints(text) and not any(pin in text for pin in pinned)


def newest_within(notes: Sequence[str], room: int) -> tuple[str, ...]:
    kept: list[str] = []
    for note in reversed(notes):
        if count_tokens(note) + 2 <= room:
            kept.insert(0, note)
            room -= count_tokens(note) + 2
    return tuple(kept)


def excerpts(recap: Recap, steps: Sequence[Step], shown: int, shelf: Shelf) -> Iterator[Excerpt]:
    """What competes for room in the summary: the entries of the last one, and `steps`. `shown` steps follow them."""
    for number, old in enumerate(recap.entries, 1):
        age = shown + len(steps) + len(recap.entries) - number
        source = Source("\n".join(old.lines), age, old.action.endswith(_FAILED), old.action)
        yield Excerpt(source, old.action, old.thought, old.names)
    for number, step in enumerate(steps, 1):
        age, thought = shown + len(steps) - number, _gist(step.thought)
        for output in step.outputs.values():
            heading = f"Ran `{_brief(output.action, 110)}`" if output.action else "Got output"
            source = Source(output.original(shelf), age, output.failed, output.action)
            yield Excerpt(source, heading + _FAILED * output.failed, thought)
            thought = ""
        replies = "".join(f' The user replied: "{squeeze(text)}"' for text in step.said if _is_reply(text))
        if not step.outputs and (said := _brief(sentences(step.thought)[-1], 160) if replies and thought else thought):
            yield Excerpt(Source("", age), f'Said: "{said}"{replies}')


def entry(excerpt: Excerpt) -> Entry:
    """The chosen lines keep their indents, and a blank line parts those that did not follow each other."""
    lines: list[str] = []
    previous = 0
    for line in excerpt.lines:
        lines += [""] * bool(lines and line.number != previous + 1) + [excerpt.source.quote(line)]
        previous = line.number
    return Entry(excerpt.heading, excerpt.thought * excerpt.reasoned, tuple(lines), excerpt.also)


def _gist(thought: str) -> str:
    """The sentence that says the most. A finding comes before a plan, which the command shows anyway."""
    found = sentences(squeeze(re.sub(r"^\s*[A-Z]+:", "", thought[:2000])))[:6]
    best = max(found, key=lambda text: (not _PLAN.match(text), min(len(NAME.findall(text)), 6)), default="")
    return _brief(best, 200)


def _brief(text: str, width: int) -> str:
    first, _, rest = text.strip().partition("\n")
    line = squeeze(first + " …" if rest and "<<" in first else text[: 4 * width])
    return line if len(line) <= width else line[:width].rsplit(" ", 1)[0] + " …"


def written(model: LargeModel, earlier: str, records: Sequence[str], room: int, **values: object) -> str:
    """Have `model` work the steps into its earlier summary. A failed, overlong or collapsed reply changes nothing."""
    limit = max(model.window // 2 - room, model.window // 4)
    batches: list[list[str]] = [[]]
    for record in records:
        record = _ends(record, limit // 4)
        if sum(map(count_tokens, (*batches[-1], record))) > limit:
            batches.append([])
        batches[-1].append(record)
    for batch in batches:
        reply = model.ask_text("fold", earlier=earlier, steps=batch, words=room // 2, **values) or ""
        if min(count_tokens(earlier), room) / 3 < count_tokens(reply.strip()) <= room:
            earlier = reply.strip()
    return earlier


def _ends(text: str, budget: int) -> str:
    if count_tokens(text) <= budget:
        return text
    return f"{clip_tokens(text, budget // 2)}\n…\n{clip_tokens(text[::-1], budget // 2)[::-1]}"

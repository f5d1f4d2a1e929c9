"""Fit the weights that tell a lasting sentence from a passing one, on `cases/lessons-*.txt`, and write them.

python benchmarks/fit_lessons.py [--cache DIR] [--validate]

Each rule is also shown limited to one occasion, or as hearsay, and any sentence with a sloppy opening, so that the
model learns from the difference. `--validate` prints cross-validated figures for the sentences as they were written.
"""

import argparse
import random
from pathlib import Path

from casefiles import CASES
from labelled import cross_validated, fit, labelled_lines, print_calibration, write_weights

from dreaming.judges.lessons.features import is_embeddable, meaning, reach, surface
from memdir.models.embedded import EmbeddedModels

LASTING = ("preference", "fact", "decision")
OPENINGS = [
    "no, ",
    "ok so ",
    "oh and ",
    "btw ",
    "ah right, ",
    "hm, ",
    "not that one, ",
    "yeah ",
    "wrong, ",
    "also ",
    "ugh ",
]
UNDOING = [
    *("for now {}", "just for today, {}", "{}, only this once", "{} until the demo is over", "for this one pr {}"),
    *("while i debug this, {}", "{}, just for this session", "{} this week", "someone on a forum says {}"),
    *("at my old company {}", "maybe {}, i havent decided", "is it true that {}?", "what if {}", "{}, or so i heard"),
    *("the placeholder text can be {}", "i used to think {}", "their guide claims {} but i doubt it"),
]
PULLS, LEAST = {"rules": 0.8, "local": 2.0, "fact": 0.8}, 3


def examples() -> list[tuple[str, str, str]]:
    """The label, the sentence, and the sentence that it was made from."""
    found = []
    for label, text in labelled_lines(CASES.glob("lessons-*.txt")):
        chance = random.Random(text)
        found.append((label, text, text))
        if text.isascii() and chance.random() < 0.2:
            found.append((label, chance.choice(OPENINGS) + text, text))
        if (
            label in LASTING
            and text.isascii()
            and not reach(text) & {"keep", "onward", "rule"}
            and chance.random() < 0.4
        ):
            found.append(("passing", chance.choice(UNDOING).format(text), text))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    found = examples()
    rules = [(example, surface(example[1])) for example in found]
    latin = [(example, row) for example, row in rules if is_embeddable(example[1])]
    vectors = meaning([example[1] for example, _ in latin], EmbeddedModels(arguments.cache))
    local = [(example, row | vector) for (example, row), vector in zip(latin, vectors, strict=True)]
    tasks = {
        f"{judge} {name}": (data, wanted)
        for judge, data in (("rules", rules), ("local", local))
        for name, wanted in (("lasting", LASTING), ("steering", ("steer",)))
    }
    tasks["fact"] = [pair for pair in rules if pair[0][0] in ("preference", "fact")], ("fact",)
    weights = {}
    for name, (data, wanted) in tasks.items():
        rows, labels = [row for _, row in data], [example[0] in wanted for example, _ in data]
        weights[name] = fit(rows, labels, PULLS[name.split()[0]], LEAST)
        if arguments.validate:
            chances = cross_validated(rows, labels, [example[2] for example, _ in data], PULLS[name.split()[0]], LEAST)
            written = [at for at, (example, _) in enumerate(data) if example[1] == example[2]]
            print_calibration(name, [chances[at] for at in written], [labels[at] for at in written])
    write_weights("dreaming.judges.lessons", weights)


if __name__ == "__main__":
    main()

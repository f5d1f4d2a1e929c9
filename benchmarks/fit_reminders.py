"""Fit the weights of the reminder triggers on cases/remind-*.toml, and write them.

python benchmarks/fit_reminders.py

Each weight has a sign given here and is drawn toward a small value of that sign, since the cases are few. The figures
printed are cross-validated: each bank of notes is scored with weights fitted on the others.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from reminders import CASES, Bank, Tally

from waking.triggers.matching import WEIGHTS

REQUEST = """shared second_word reason avoided_words avoided_share -preferred_share title explained action names_it
    -names_remedy*3 -restates*4 -remedy_words -refrains*3 -as_usual*3 -chat*3 error*3 -only_asks context forbids
    directs"""
SIGNS = {
    "command": """avoid_command*3 avoid_option*3 avoid_name*2 subject_command*2 subject_option subject_name
        file_written guarded_file*2 -other_subject -other_command nearly_kept*2 lacks_option*3 lacks_remedy*2
        has_alternative -only_cures*3 avoided_package*3 pinned_package*3 avoided_deed*2 -asked_option*2
        other_value*2 rival*2 shared action action_and_target program avoided_words title covered context
        option_due*2 format_due*3 two_words -avoid_absent*2 failed_before*6 -plain_fact*4""",
    "request": REQUEST,
    "request_with_meaning": f"{REQUEST} meaning*6 lead*6",
}
PRIOR, PULL = 0.7, 0.7
THRESHOLD = {"command": -0.4, "request": 0.2, "request_with_meaning": 0.1}
"""The log odds from which a trigger speaks."""


def examples(bank: Bank) -> dict[str, list[tuple[dict[str, float], bool]]]:
    """For each model, the signs of every candidate that should stay silent, and of the best that should speak."""
    found = {model: [] for model in SIGNS}
    for event in bank.events:
        if event.get("recent") and not event["expect"]:
            continue  # silent perhaps only because it is in view, which is not for the weights to learn
        step = bank.step(event)
        matches = bank.matcher.candidates(step, event.get("recent", ""))
        for _ in range(2 if "prompt" in event else 1):
            right = [match for match in matches if Path(match.trigger.note).stem in event["expect"]]
            for match in [match for match in matches if match not in right] + right[:1]:
                found[match.model].append((dict(match.signs), match in right))
            if "prompt" in event:
                matches = bank.matcher.with_meaning(matches)
    return found


def fit(model: str, rows: list[tuple[dict[str, float], bool]]) -> dict[str, float]:
    """Logistic regression by projected gradient descent."""
    declared = [word.partition("*") for word in SIGNS[model].split()]
    names = [name.lstrip("-") for name, _, _ in declared]
    scale = np.array([(-1 if name[0] == "-" else 1) * float(times or 1) for name, _, times in declared])
    x = np.array([[float(signs.get(name, 0)) for name in names] for signs, _ in rows]) * scale
    y = np.array([label for _, label in rows], float)
    weights, bias = np.full(len(names), PRIOR), -4.0
    for _ in range(6000):
        error = 1 / (1 + np.exp(-(x @ weights + bias))) - y
        weights = np.maximum(weights - 1.0 * (x.T @ error + PULL * (weights - PRIOR)) / len(y), 0)
        bias -= 4.0 * error.mean()
    fitted = {"bias": bias - THRESHOLD[model], **dict(zip(names, weights * scale, strict=True))}
    return {name: round(float(value), 2) for name, value in fitted.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        banks = [Bank(file, Path(folder) / file.stem) for file in sorted(CASES.glob("remind-*.toml"))]
        rows = [examples(bank) for bank in banks]

        def fitted(without: int | None) -> dict[str, dict[str, float]]:
            kept = [part for number, part in enumerate(rows) if number != without]
            return {model: fit(model, [row for part in kept for row in part[model]]) for model in SIGNS}

        tally = Tally()
        for number, bank in enumerate(banks):
            bank.matcher.weights = fitted(number)
            bank.score(tally)
        print("\n".join(tally.misses), tally, sep="\n")
        Path(WEIGHTS).write_text(json.dumps(fitted(None), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

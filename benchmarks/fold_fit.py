"""Fit the default keep-or-drop weights on every other SWE and airline run. The rest stay unseen.

Usage: python benchmarks/fold_fit.py DATA
"""

import gzip
import json
import random
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import waking.folding
from dreaming.folding.fitting import fit
from dreaming.folding.needs import AHEAD, LONGEST_PAST, Moment
from waking.folding.history import History

SETS = {"SWE": ("swe-trajectories", "messages"), "airline": ("tau-airline", "traj")}
PARTS = 5
PRIOR = {"name: any": -7.0, "line: any": -10.0, "line: in a file": 0.5, "line: read again whole": -1.0}
"""Where each fit starts. The runs copy too few lines to teach that files are copied from, and stale views are not."""


def runs(data, name, half):
    """The message lists of one half of a set. All tries at one airline task fall in the same half."""
    folder, key = SETS[name]
    with gzip.open(Path(data) / folder / "trajectories.jsonl.gz", "rt", encoding="utf-8") as lines:
        found = [json.loads(line) for line in lines]
    return [run[key] for number, run in enumerate(found) if run.get("task_id", 2 * number) // 2 % 2 == half]


def moments(history):
    steps = history.steps
    for at in range(4, len(steps), 2):
        yield Moment(replace(history, steps=steps[max(0, at - LONGEST_PAST) : at]), steps[at : at + AHEAD])


def lesson(moment, chance):
    """What to learn from a moment. A line counts if a call copied it, and n needs of a kind weigh as the root of n."""
    called = "\n".join(text for step in moment.ahead for _, text in step.actions)
    needed = []
    for is_line in (False, True):
        keys = [key for key in moment.needed if moment.items[key].is_line == is_line and key in called]
        keys = [key for key in keys if " " in key or not is_line]
        needed += chance.sample(keys, round(len(keys) ** 0.5))
    left_out = set(moment.needed) - set(needed)
    return SimpleNamespace(
        items={key: item for key, item in moment.items.items() if key not in left_out}, needed=needed
    )


def fitted(data):
    """The mean of fits on parts of the moments, which carries over to other agents better than one fit on all."""
    cases = [case for name in SETS for run in runs(data, name, 0) for case in moments(History.parse(run))]
    chance = random.Random(0)
    fits = [fit((lesson(replace(case), chance) for case in cases[part::PARTS]), PRIOR) for part in range(PARTS)]
    signs = sorted({sign for weights in fits for sign in weights})
    return {sign: round(mean(weights.get(sign, 0.0) for weights in fits), 2) for sign in signs}


if __name__ == "__main__":
    weights = fitted(sys.argv[1])
    file = Path(waking.folding.__file__).with_name("weights.json")
    file.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")

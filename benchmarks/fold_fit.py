"""Fit the default keep-or-drop weights on every other SWE and airline run. The rest stay unseen.

Usage: python benchmarks/fold_fit.py DATA
"""

import gzip
import json
import sys
from pathlib import Path

import waking.folding
from dreaming.keeping.fitting import fit
from dreaming.keeping.needs import moments
from waking.folding.history import History

SETS = {"SWE": ("swe-trajectories", "messages"), "airline": ("tau-airline", "traj")}


def runs(data, name, half):
    """The message lists of one half of a set. All tries at one airline task fall in the same half."""
    folder, key = SETS[name]
    with gzip.open(Path(data) / folder / "trajectories.jsonl.gz", "rt", encoding="utf-8") as lines:
        found = [json.loads(line) for line in lines]
    return [run[key] for number, run in enumerate(found) if run.get("task_id", 2 * number) // 2 % 2 == half]


if __name__ == "__main__":
    cases = (case for name in SETS for run in runs(sys.argv[1], name, 0) for case in moments(History.parse(run), 30))
    weights = fit(cases, {"name: any": -7.0, "line: any": -9.0})
    file = Path(waking.folding.__file__).with_name("weights.json")
    file.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")

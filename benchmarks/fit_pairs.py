"""Fit the weights that tell one fact from two, on `cases/pairs-*.txt`, and write them.

python benchmarks/fit_pairs.py [--cache DIR]

Pairs that a fixed rule keeps apart are left out. The figures printed are cross-validated.
"""

import argparse
from pathlib import Path

from casefiles import CASES
from labelled import cross_validated, fit, labelled_lines, print_calibration, write_weights

from dreaming.judges.pairs import closeness, entailment
from dreaming.judges.pairs.alignment import Side
from dreaming.judges.pairs.features import ruled_out, surface
from dreaming.language.phrases import is_english
from memdir.models.embedded import EmbeddedModels

PULL = 0.4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    models = EmbeddedModels(parser.parse_args().cache)
    pairs, labels = [], []
    for label, line in labelled_lines(CASES.glob("pairs-*.txt")):
        one, other = line.split(" || ")
        sides = Side(one, other), Side(other, one)
        if not ruled_out(*sides):
            pairs.append(sides)
            labels.append(label == "same")
        elif label == "same":
            print(f"ruled out, though the same: {line}")
    words = [surface(*sides) for sides in pairs]
    gate = [row | more for row, more in zip(words, closeness(pairs, models), strict=True)]
    local = [row | more for row, (more, _) in zip(gate, entailment(pairs, models), strict=True)]
    contained = [at for at, row in enumerate(words) if row["contained"]]
    english = [at for at, (one, other) in enumerate(pairs) if is_english(f"{one.text} {other.text}")]
    weights = {}
    for name, table, places in (("rules", words, contained), ("gate", gate, english), ("local", local, english)):
        rows, wanted = [table[at] for at in places], [labels[at] for at in places]
        print_calibration(name, cross_validated(rows, wanted, [pairs[at][0].text for at in places], PULL), wanted)
        weights[name] = fit(rows, wanted, PULL)
    write_weights("dreaming.judges.pairs", weights)


if __name__ == "__main__":
    main()

"""Read the labelled sentences and pairs of `cases/`, and fit a logistic model to named features."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import numpy as np

from dreaming.judges.fitted import Linear

FOLDS = 5


def labelled_lines(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """Each line with the `[label]` above it."""
    found, label = [], ""
    for line in (line for path in sorted(paths) for line in path.read_text(encoding="utf-8").splitlines()):
        if line.startswith("[") and line.endswith("]"):
            label = line[1:-1]
        elif line and not line.startswith("# "):
            found.append((label, line))
    return found


def fit(rows: list[dict[str, float]], labels: list[bool], pull: float, least: int = 1) -> dict[str, float]:
    """Logistic regression with an L2 penalty of `pull`, on the features that at least `least` rows have."""
    seen = Counter(name for row in rows for name in row)
    names = ["bias", *sorted(name for name, count in seen.items() if count >= least)]
    column = {name: at for at, name in enumerate(names)}
    table = np.zeros((len(rows), len(names)), np.float32)
    table[:, 0] = 1
    for at, row in enumerate(rows):
        for name in row.keys() & column.keys():
            table[at, column[name]] = row[name]
    wanted, weights = np.array(labels, np.float32), np.zeros(len(names), np.float32)
    for _ in range(8):  # Newton's method, each step solved by conjugate gradients
        chance = 1 / (1 + np.exp(-np.clip(table @ weights, -30, 30)))
        residual = table.T @ (wanted - chance) - pull * weights
        direction, spread = residual, chance * (1 - chance)
        for _ in range(15):
            curved = table.T @ (spread * (table @ direction)) + pull * direction
            size = residual @ residual
            if size < 1e-8:
                break
            step = size / (direction @ curved)
            weights, residual = weights + step * direction, residual - step * curved
            direction = residual + (residual @ residual / size) * direction
    return {n: round(float(w), 3) for n, w in zip(names, weights, strict=True) if abs(w) >= 0.02 or n == "bias"}


def cross_validated(
    rows: list[dict], labels: list[bool], groups: list[str], pull: float, least: int = 1
) -> list[float]:
    """Each row's probability under weights that were fitted without its group."""
    folds = [zlib.crc32(group.encode()) % FOLDS for group in groups]
    models = [
        Linear(
            fit(
                *zip(*[(r, y) for r, y, f in zip(rows, labels, folds, strict=True) if f != left], strict=True),
                pull,
                least,
            )
        )
        for left in range(FOLDS)
    ]
    return [models[fold].probability(row) for row, fold in zip(rows, folds, strict=True)]


def print_calibration(name: str, chances: list[float], labels: list[bool]) -> None:
    print(f"{name}: {sum(labels)} of {len(labels)} are positive; right/wrong at or above", end="")
    for least in (0.9, 0.8, 0.7, 0.6, 0.5, 0.35):
        above = [label for label, chance in zip(labels, chances, strict=True) if chance >= least]
        print(f"  {least}: {sum(above)}/{len(above) - sum(above)}", end="")
    print(flush=True)


def write_weights(package: str, weights: dict[str, dict[str, float]]) -> None:
    lines = [f"{json.dumps(name)}: {json.dumps(own, ensure_ascii=False)}" for name, own in weights.items()]
    Path(str(files(package)), "weights.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

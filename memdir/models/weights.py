"""Tensors of a safetensors file, mapped rather than read: a vocabulary's table is large and little of it is used."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"F16": "<f2", "F32": "<f4"}


def map_weights(file: Path) -> dict[str, NDArray[Any]]:
    """The floating-point tensors by name, less the prefix that names the architecture."""
    data = np.asarray(np.memmap(file, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") in _TYPES:
            first, last = entry["data_offsets"]
            tensor = data[start + first : start + last].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
            weights[name.removeprefix("deberta.").removeprefix("bert.")] = tensor
    return weights

"""Run the embedded models in onnxruntime. A text's result does not depend on what it is batched with."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from memdir.models.hub import derived
from memdir.models.weights import map_weights

Rows = NDArray[np.float32]

_GRAPH = "graph-1"
_BATCH_TOKENS = 512
_BATCH_PADDING = 24
_CHARACTERS_PER_TOKEN = 16
"""More than any ordinary token holds, so that a huge text can be cut before it is tokenised."""


def threads() -> int:
    """`OMP_NUM_THREADS`, else the cores that this process may use."""
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"].partition(",")[0]))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Embedder:
    """Sentence embeddings from a published ONNX file."""

    max_tokens = 256

    def __init__(self, folder: Path, weights: str) -> None:
        self._tokenizer = _tokenizer(folder, self.max_tokens)
        self._session = _session(folder / weights, 1)

    def __call__(self, items: Sequence[tuple[str, ...]]) -> Rows:
        # The file scales its integers by the largest value in a batch, so each text goes alone.
        with ThreadPoolExecutor(threads()) as pool:
            return np.stack(list(pool.map(self._embed, items)))

    def _embed(self, item: tuple[str, ...]) -> Rows:
        ids = np.array([self._tokenizer.encode(_readable(item[0], self.max_tokens)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Rows = self._session.run(None, inputs)[0][0].mean(0)
        return mean / np.float32(np.linalg.norm(mean))


class Classifier:
    """Logits for pairs of texts, in the alphabetical order of the model's labels."""

    max_tokens = 512

    def __init__(self, folder: Path, weights: str) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self._weights = map_weights(folder / weights)
        self._order = [number for _, number in sorted(self._config["label2id"].items())]
        with ThreadPoolExecutor(1) as pool:
            tokenizer = pool.submit(_tokenizer, folder, self.max_tokens)
            self._session = self._open(derived(folder) / _GRAPH)
        self._tokenizer = tokenizer.result()

    def __call__(self, items: Sequence[tuple[str, ...]]) -> Rows:
        texts = [self._tokenizer.encode(*(_readable(text, self.max_tokens) for text in item)) for item in items]
        logits = np.empty((len(items), len(self._order)), np.float32)
        for batch in _batches([len(text) for text in texts]):
            logits[batch] = self._session.run(None, self._inputs([texts[number] for number in batch]))[0]
        return logits[:, self._order]

    def _open(self, home: Path) -> Any:
        """Open the graph in `home`, building it first if it is missing or damaged."""
        with suppress(Exception):  # onnxruntime's errors share no narrower base
            return _session(home / "model.onnx", threads())
        from memdir.models.graph import write_graph

        try:
            home.parent.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=home.parent, ignore_cleanup_errors=True)
        except OSError:  # a read-only cache costs a build for each run
            scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with scratch:
            built = Path(scratch.name, _GRAPH)
            built.mkdir()
            write_graph(self._config, self._weights, built / "model.onnx")
            shutil.rmtree(home, ignore_errors=True)
            with suppress(OSError):
                built = built.rename(home)
            return _session(built / "model.onnx", threads())

    def _inputs(self, texts: list[Encoding]) -> dict[str, NDArray[Any]]:
        length = max(map(len, texts))
        ids, segments = np.zeros((2, len(texts), length), np.int64)
        mask = np.full((len(texts), 1, 1, length), -1e9, np.float32)
        for row, text in enumerate(texts):
            ids[row, : len(text)], segments[row, : len(text)], mask[row, ..., : len(text)] = text.ids, text.type_ids, 0
        words = self._weights["embeddings.word_embeddings.weight"][ids].astype(np.float32)
        if not self._config.get("relative_attention"):
            words += self._weights["embeddings.position_embeddings.weight"][:length]
            words += self._weights["embeddings.token_type_embeddings.weight"][segments]
            return {"words": words, "mask": mask}
        rows = _distance_rows(length, self._config["position_buckets"], self._config["max_position_embeddings"])
        shape = (len(texts), self._config["num_attention_heads"], length, length)
        window = np.array([rows.min(), rows.max() + 1], np.int64)
        return {"words": words, "mask": mask, "window": window, "distance": np.broadcast_to(rows - rows.min(), shape)}


def _distance_rows(length: int, buckets: int, longest: int) -> NDArray[np.int32]:
    """DeBERTa's row for each query and key: a row for each near distance, and logarithmic buckets for far ones."""
    distance = np.subtract.outer(np.arange(length), np.arange(length))
    near = buckets // 2
    far = np.ceil(np.log(np.maximum(abs(distance), near) / near) / np.log((longest - 1) / near) * (near - 1)) + near
    bucket = np.where(abs(distance) <= near, distance, far * np.sign(distance))
    return np.clip(bucket + buckets, 0, 2 * buckets - 1).astype(np.int32)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the positions of texts of about one length."""
    batch: list[int] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = sum(lengths[number] - lengths[other] for other in batch)
        if batch and (padding > _BATCH_PADDING or lengths[number] * (len(batch) + 1) > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def _readable(text: str, tokens: int) -> str:
    return text[: tokens * _CHARACTERS_PER_TOKEN].encode("utf-8", "replace").decode()


def _tokenizer(folder: Path, max_tokens: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    tokenizer.encode_special_tokens = True  # "[SEP]" in someone's text is text
    return tokenizer


def _session(file: Path, workers: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = workers
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])

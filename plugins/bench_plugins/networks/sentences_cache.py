"""Sentence vectors on disk: one file for each encoder and list of texts."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from bench.api import cache_folder

CACHE_VERSION = 1
log = logging.getLogger(__name__)


def cached_vectors(
    encoder: str, texts: Sequence[str], compute: Callable[[Sequence[str]], np.ndarray]
) -> np.ndarray:
    """`compute(texts)`, read from the cache if it is there intact. `encoder` identifies it."""
    key = hashlib.sha256(json.dumps([encoder, list(texts)]).encode()).hexdigest()[:32]
    path = cache_folder() / f"sentences-v{CACHE_VERSION}" / f"{key}.npz"
    with ExitStack() as held:
        # Workers that need the same vectors wait for the first. A read-only cache has no lock.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        if (vectors := _read(path)) is None:
            vectors = compute(texts)
            _write(path, vectors)
        return vectors


def _read(path: Path) -> np.ndarray | None:
    # The archive's checksum finds damage, which then shows as any of several exceptions.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return np.asarray(archive["vectors"])
    return None


def _write(path: Path, vectors: np.ndarray) -> None:
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, vectors=vectors)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        log.warning(
            "Cannot cache sentence vectors in %s: %s. BENCH_CACHE_DIR moves the cache.",
            path.parent,
            error.strerror or error,
        )

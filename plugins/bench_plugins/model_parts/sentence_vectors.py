"""One frozen vector for each text, from a Hugging Face encoder."""

import copy
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from bench.api import BenchError, sides, tracked
from bench_plugins.model_parts.hub_encoder import SubwordTokeniser, encoder_inputs, load_encoder
from bench_plugins.model_parts.hub_model import encoder_files
from bench_plugins.model_parts.products import freeze_layout
from bench_plugins.model_parts.vector_cache import Parts, VectorCache

Pool = Callable[[Sequence[Tensor]], Tensor]
"""From the embeddings and each layer's hidden states, (texts, length, width), to text vectors."""
# More would fall out of a core's cache.
_TOKENS_ON_CPU = 768
_TOKENS_ON_GPU = 8192


class SentenceVectors:
    """The mean of the last layer, at unit length, in float32 on the host."""

    def __init__(
        self,
        folder: Path,
        max_tokens: int,
        *,
        prompt: str | None = None,
        device: str = "cpu",
        precision: str = "float32",
        cached: bool = True,
    ) -> None:
        self.folder = folder
        self._max_tokens = max_tokens
        self._prompt = prompt
        self._device = torch.device(device)
        self._dtype: torch.dtype = getattr(torch, precision)
        if self._dtype == torch.int8 and self._device.type != "cpu":
            raise BenchError(f"encoder_precision=int8 runs on a CPU alone, not on {device}.")
        self._cache = None
        if cached:
            stamps = [
                (str(file.relative_to(folder)), file.stat().st_size, file.stat().st_mtime_ns)
                for file in encoder_files(folder)
            ]
            identity = [
                type(self).__name__,
                str(folder.resolve()),
                stamps,
                max_tokens,
                prompt,
                precision,
            ]
            self._cache = VectorCache(json.dumps(identity))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if not texts:
            return self([""])[:0]
        copies: dict[tuple[str, ...], list[int]] = {}
        for row, text in enumerate(texts):
            copies.setdefault(sides(text), []).append(row)
        places = list(copies.values())
        distinct = [texts[rows[0]] for rows in places]
        vectors = None
        for rows, part in (
            self._cache.vectors(distinct, self._compute) if self._cache else self._compute(distinct)
        ):
            # Filled in place: small results kept one by one would pin each batch's freed memory.
            if vectors is None:
                vectors = np.empty((len(texts), part.shape[1]), np.float32)
            for row, vector in zip(rows, part, strict=True):
                vectors[places[row]] = vector
        assert vectors is not None
        return vectors

    @cached_property
    def _encoder(self) -> nn.Module:
        encoder: nn.Module = load_encoder(self.folder).to(self._device).eval()
        for layer in (module for module in encoder.modules() if type(module) is nn.Linear):
            if self._dtype == torch.int8:
                from bench_plugins.model_parts.quantised import quantise_layer

                quantise_layer(layer)
            else:
                # Autocast would otherwise convert its weights again for every batch.
                freeze_layout(layer.to(self._dtype), _TOKENS_ON_CPU)
        return encoder

    @cached_property
    def _pipeline(self) -> tuple[SubwordTokeniser, Pool]:
        """What comes before the encoder, and what comes after."""
        return SubwordTokeniser(self.folder, self._max_tokens, self._prompt or ""), self._pool

    def _pool(self, states: Sequence[Tensor]) -> Tensor:
        return states[-1].mean(dim=1)

    def _compute(self, texts: Sequence[str]) -> Parts:
        # Loading draws random numbers; a run's weights must not depend on what was cached.
        with torch.random.fork_rng(devices=[]):
            encoder, (tokeniser, pool) = self._encoder, self._pipeline
        tokens, on_cpu = tokeniser(texts), self._device.type == "cpu"
        starts, ids = tokens.lengths.cumsum() - tokens.lengths, tokens.ids.numpy()

        @cache
        def replica(thread: int) -> nn.Module:
            """Some models change their own state as they run, so threads share only weights."""
            return copy.deepcopy(encoder, {id(weight): weight for weight in encoder.parameters()})

        @torch.no_grad()
        def encode(rows: np.ndarray) -> tuple[Sequence[int], np.ndarray]:
            batch = torch.from_numpy(ids[starts[rows, None] + np.arange(tokens.lengths[rows[0]])])
            inputs = encoder_inputs(encoder, batch.to(self._device))
            casts = self._dtype == torch.bfloat16
            with torch.autocast(self._device.type, self._dtype) if casts else nullcontext():
                outputs = replica(threading.get_ident())(**inputs, output_hidden_states=True)
            states = [state.float() for state in (*outputs.hidden_states[:-1], outputs[0])]
            return rows.tolist(), normalize(pool(states)).cpu().numpy()

        batches = equal_lengths(tokens.lengths, _TOKENS_ON_CPU if on_cpu else _TOKENS_ON_GPU)
        with _a_core_each(on_cpu and len(batches) >= torch.get_num_threads()) as apply:
            yield from tracked(apply(encode, batches), "Encoding", len(batches))


class AllLayerVectors(SentenceVectors):
    """The mean token and the first token, each over the lower and over the upper layers.

    The last layer keeps a text's topic; the lower ones keep its form and its wording too.
    """

    def _pool(self, states: Sequence[Tensor]) -> Tensor:
        middle = (len(states) + 1) // 2
        halves = [reduce(torch.add, half) for half in (states[:middle], states[middle:])]
        parts = [part for half in halves for part in (half.mean(dim=1), half[:, 0])]
        return torch.cat([normalize(part) for part in parts], dim=1)


def fast_precisions(device: str) -> list[str]:
    """Those below float32 that a CPU has instructions for. One with AMX has these too."""
    has = {"bfloat16": torch.cpu._is_avx512_bf16_supported, "int8": torch.cpu._is_vnni_supported}
    return [precision for precision in has if device == "cpu" and has[precision]()]


def equal_lengths(lengths: np.ndarray, most_tokens: int) -> list[np.ndarray]:
    """Batches of row numbers. The texts in one are equally long, so they need no padding."""
    order = np.argsort(lengths, kind="stable")
    batches = []
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        count = min(-(-len(rows) * lengths[rows[0]] // most_tokens), len(rows))
        batches += np.array_split(rows, count)
    # Full and small batches in turn keep the estimate of the time left true.
    return [batches[i] for i in np.random.default_rng(0).permutation(len(batches))]


@contextmanager
def _a_core_each(wanted: bool) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that gives each of torch's threads its own batch, so that none waits for another."""
    if (threads := torch.get_num_threads()) == 1 or not wanted:
        yield map
        return
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)

"""The hybrid model's inputs: a text's n-grams and its whitened sentence vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from bench.api import Tokens
from bench_plugins.model_parts.sentence_vectors import SentenceVectors
from bench_plugins.models.n_grams.grams import Grams
from bench_plugins.models.n_grams.network import GramTokeniser

RIDGE = 5.0
"""A direction is evened out only once the texts' squared lengths along it add up to about this."""
_ROWS_AT_ONCE = 4096
_FILE = "whitening.safetensors"


@dataclass(frozen=True, eq=False)
class Whitening:
    """Rescales vectors so that a linear layer learns their faint directions in few steps."""

    mean: Tensor
    matrix: Tensor

    @classmethod
    def learn(cls, sample: np.ndarray) -> Self:
        vectors = torch.from_numpy(sample)
        mean = vectors.mean(dim=0)
        scatter = torch.zeros(len(mean), len(mean))
        for part in vectors.split(_ROWS_AT_ONCE):
            scatter += (part - mean).T @ (part - mean)
        spreads, directions = torch.linalg.eigh(scatter)
        # Raw states lie close together, by an amount that differs between encoders.
        ridge = RIDGE * (spreads.sum() / len(vectors)).clamp(min=1e-6)
        gains = (spreads.clamp(min=0) + ridge).rsqrt()
        # The training texts come out with a mean squared length of 1.
        gains /= ((spreads * gains.square()).sum() / len(vectors)).clamp(min=1e-6).sqrt()
        return cls(mean, directions * gains @ directions.T)

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.addmm(-self.mean @ self.matrix, vectors, self.matrix)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(safetensors.torch.save(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        # `load_file` would keep the file mapped, and Windows could then not delete it.
        return cls(**safetensors.torch.load((folder / _FILE).read_bytes()))


class HybridTokeniser(GramTokeniser):
    def __init__(self, grams: Grams, sentences: SentenceVectors, whitening: Whitening) -> None:
        super().__init__(grams)
        self.sentences = sentences
        self.whitening = whitening
        self.sentence_width = len(whitening.mean)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        return self._tokens(texts, self.whitening(torch.from_numpy(self.sentences(texts))))

"""Frozen sentence vectors, and the small network on top of them."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from bench.api import Network, Tokens
from bench_plugins.models.hub_model import encoder_files
from bench_plugins.networks.dropout import Dropout
from bench_plugins.networks.sentences_cache import cached_vectors

if TYPE_CHECKING:
    from bench_plugins.networks.transformer import MeanEncoder, PieceTokeniser

_BATCH = 64


class SentenceTokeniser:
    """Makes each text one token, whose frozen vector is the text's unit-length sentence vector."""

    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._folder = folder
        self._max_tokens = max_tokens
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in encoder_files(folder)]
        self._identity = json.dumps([str(folder.resolve()), stamps, max_tokens])

    def __call__(self, texts: Sequence[str]) -> Tokens:
        table = cached_vectors(self._identity, texts, self._compute)
        return Tokens.pack(([row] for row in range(len(texts))), torch.from_numpy(table))

    @cached_property
    def width(self) -> int:
        return int(cached_vectors(self._identity, [""], self._compute).shape[1])

    @cached_property
    def _encoder(self) -> tuple["PieceTokeniser", "MeanEncoder"]:
        # Importing transformers takes seconds, which a run on cached vectors is spared.
        from bench_plugins.networks.transformer import MeanEncoder, PieceTokeniser

        # Loading draws random numbers; a run's weights must not depend on what was cached.
        with torch.random.fork_rng(devices=[]):
            return PieceTokeniser(self._folder, self._max_tokens), MeanEncoder(self._folder).eval()

    @torch.no_grad()
    def _compute(self, texts: Sequence[str]) -> np.ndarray:
        tokeniser, encoder = self._encoder
        tokens = tokeniser(texts)
        order = np.argsort(tokens.lengths, kind="stable")
        # Filled in place: small results kept one by one would pin each batch's freed memory.
        vectors = torch.empty(len(texts), encoder.width)
        for rows, batch in zip(
            vectors.split(_BATCH), tokens.take(order).split(_BATCH), strict=True
        ):
            rows.copy_(encoder(batch))
        return normalize(vectors).numpy()[order.argsort()]


class SentenceNetwork(Network):
    """One hidden layer, whose outputs are the features."""

    def __init__(self, input_width: int, hidden: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.width = hidden
        # A layer's initial weights suit inputs whose entries, not whose length, are about 1.
        self.scale = input_width**0.5
        self.layers = nn.Sequential(
            Dropout(dropout), nn.Linear(input_width, hidden), nn.ReLU(), Dropout(dropout)
        )
        self.output = nn.Linear(hidden, classes)

    def encode(self, tokens: Tokens) -> Tensor:
        features: Tensor = self.layers(self.scale * tokens.vectors())
        return features

    def head(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)
        return logits

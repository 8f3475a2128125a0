"""A linear classifier on a text's n-grams and, for the hybrid model, its sentence vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from bench.api import Network, Tokens
from bench_plugins.models.n_grams.grams import Grams

NARROWEST, WIDEST = 16, 128
LIGHT_WEIGHTS = 2_000_000
"""With more, Adam's update is long enough to share between threads."""
GRAM_SCALE = 1.5
SENTENCE_SCALE = 2.5
"""Under Adam, the scale of an input sets how fast it is learnt."""
RARE_COUNT = 10
"""A gram in this many texts is learnt half as fast: rare grams are what labels are memorised by."""


class GramTokeniser:
    """A text is its row in the table of sentence vectors, if there is one, and then its grams."""

    sentence_width = 0

    def __init__(self, grams: Grams) -> None:
        self.grams = grams

    def __call__(self, texts: Sequence[str]) -> Tokens:
        return self._tokens(texts, None)

    def _tokens(self, texts: Sequence[str], table: Tensor | None) -> Tokens:
        ids, counts = self.grams.ids(texts)
        rows = 0 if table is None else np.arange(len(texts))
        ids = np.insert(ids, counts.cumsum() - counts, rows).astype(np.int64)
        lengths = counts.astype(np.int64) + 1
        return Tokens(torch.from_numpy(ids), lengths, torch.from_numpy(lengths), table)


class _BagsOnCpu(torch.autograd.Function):
    """`embedding_bag`'s weighted sums. Its own gradient sorts the ids, which is most of a step."""

    @staticmethod
    def forward(ctx: Any, ids: Tensor, table: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
        entries = weights.numpy(), ids.numpy(), np.append(starts.numpy(), len(ids))
        ctx.shares = sparse.csc_array(entries, (len(table), len(starts)))
        return _bags(ids, table.detach(), starts, weights)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, None, None]:
        return None, torch.from_numpy(ctx.shares @ gradient.numpy()), None, None


def _bags(ids: Tensor, table: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return nn.functional.embedding_bag(ids, table, starts, mode="sum", per_sample_weights=weights)


class BagNetwork(Network):
    rarity: Tensor
    gains: Tensor

    def __init__(self, tokeniser: GramTokeniser, classes: int) -> None:
        super().__init__()
        grams = tokeniser.grams
        self.width = min(max(classes, NARROWEST), WIDEST)
        self._words = len(grams.words)
        # One spare entry keeps the tables usable when the texts share no gram.
        counts = torch.tensor([*grams.counts, 0.0])
        rarity = (counts > 0) * (1 + ((1 + grams.texts) / (1 + counts)).log())
        self.register_buffer("rarity", rarity)
        self.register_buffer("gains", GRAM_SCALE * counts / (counts + RARE_COUNT))
        self.grams = nn.Parameter(torch.zeros(len(rarity), self.width))
        self.light = self.grams.numel() <= LIGHT_WEIGHTS
        self.sentence = nn.Parameter(torch.zeros(tokeniser.sentence_width, self.width))
        self.output = nn.Linear(self.width, classes)
        nn.init.orthogonal_(self.output.weight, gain=max(classes / self.width, 1) ** 0.5)
        nn.init.zeros_(self.output.bias)

    def encode(self, tokens: Tokens) -> Tensor:
        starts = tokens.device_lengths.cumsum(0) - tokens.device_lengths
        ids = tokens.ids.index_fill(0, starts, len(self.rarity) - 1)
        weights = self.gains.index_select(0, ids) * self._unit_weights(tokens, ids)
        bags = _BagsOnCpu.apply if ids.is_cpu else _bags
        features: Tensor = bags(ids, self.grams, starts, weights)
        if tokens.table is None:
            return features
        sentences = tokens.table.index_select(0, tokens.ids[starts])
        return features.addmm(sentences, self.sentence, alpha=SENTENCE_SCALE)

    def head(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)
        return logits

    def _unit_weights(self, tokens: Tokens, ids: Tensor) -> Tensor:
        """TF-IDF weights, of unit length over a text's words and again over its word parts."""
        texts = torch.repeat_interleave(tokens.device_lengths, output_size=len(ids))
        groups, weights = texts.mul_(2).add_(ids >= self._words), self.rarity.index_select(0, ids)
        squares = weights.new_zeros(2 * len(tokens)).index_add_(0, groups, weights.square())
        return weights * squares.clamp(min=1).rsqrt().index_select(0, groups)

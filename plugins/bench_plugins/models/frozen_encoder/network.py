"""Frozen sentence vectors, and the small network on top of them."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from bench.api import Network, Tokens
from bench_plugins.model_parts.dropout import Dropout
from bench_plugins.model_parts.sentence_vectors import SentenceVectors


class SentenceTokeniser:
    """Makes each text one token, whose frozen vector is the text's sentence vector."""

    def __init__(self, sentences: SentenceVectors) -> None:
        self.sentences = sentences

    def __call__(self, texts: Sequence[str]) -> Tokens:
        table = torch.from_numpy(self.sentences(texts))
        return Tokens.pack(([row] for row in range(len(texts))), table)

    @cached_property
    def width(self) -> int:
        return int(self.sentences([""]).shape[1])


class SentenceNetwork(Network):
    """The features are the outputs of one hidden layer, or without it the sentence vectors."""

    light = True

    def __init__(self, input_width: int, hidden: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.width = hidden or input_width
        # A layer's initial weights suit inputs whose entries, not whose length, are about 1.
        self.scale = input_width**0.5
        self.layers = nn.Sequential(Dropout(dropout))
        if hidden:
            self.layers.extend([nn.Linear(input_width, hidden), nn.ReLU(), Dropout(dropout)])
        self.output = nn.Linear(self.width, classes)

    def encode(self, tokens: Tokens) -> Tensor:
        features: Tensor = self.layers(self.scale * tokens.vectors())
        return features

    def head(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)
        return logits

"""The torch side of a model."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from bench.core.tokens import Tokens


class Network(nn.Module, ABC):
    """A classifier in two stages, so that methods can reach its features."""

    width: int
    """The number of features."""
    light: bool = False
    """Whether a step is so short that waking other threads would take longer than they save."""

    @abstractmethod
    def encode(self, tokens: Tokens) -> Tensor:
        """Features, (texts, width). A text's features must not depend on the other texts."""

    @abstractmethod
    def head(self, features: Tensor) -> Tensor:
        """Logits, (texts, classes)."""

    def forward(self, tokens: Tokens) -> Tensor:
        return self.head(self.encode(tokens))

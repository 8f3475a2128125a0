from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from bench.api import Method

if TYPE_CHECKING:
    from torch import Tensor


class GeneralisedCrossEntropy(Method):
    """A loss between cross-entropy and absolute error (Zhang and Sabuncu 2018)."""

    name = "gce"
    search_space = {"q": (0.4, 0.7, 0.9)}
    q: float = Field(0.7, gt=0, le=1)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # (1 − p^q) / q, from log p: the gradient of p^q itself is infinite where p underflows.
        return -(-self.q * super().loss(logits, labels)).expm1() / self.q

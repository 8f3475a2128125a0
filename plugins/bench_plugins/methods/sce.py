from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from bench.api import Method

if TYPE_CHECKING:
    from torch import Tensor


class SymmetricCrossEntropy(Method):
    """Cross-entropy plus its reverse, in which label and prediction swap (Wang et al. 2019)."""

    name = "sce"
    search_space = {"alpha": (0.01, 0.1, 1.0)}
    alpha: float = Field(0.1, ge=0)
    beta: float = Field(1, gt=0)
    log_zero: float = Field(-4, lt=0)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        forward = super().loss(logits, labels)
        reverse = -self.log_zero * (1 - (-forward).exp())
        return self.alpha * forward + self.beta * reverse

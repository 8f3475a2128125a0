from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from bench.api import Method

if TYPE_CHECKING:
    from torch import Tensor


class LabelSmoothing(Method):
    """Cross-entropy against labels blended with the uniform distribution (Szegedy et al. 2016)."""

    name = "label-smoothing"
    search_space = {"epsilon": (0.1, 0.3, 0.5)}
    epsilon: float = Field(0.1, ge=0, lt=1)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        uniform = -logits.log_softmax(dim=1).mean(dim=1)
        return (1 - self.epsilon) * super().loss(logits, labels) + self.epsilon * uniform

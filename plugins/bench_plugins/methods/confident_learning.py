from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

from pydantic import Field, PositiveInt

from bench.api import BenchError, Method, Model

if TYPE_CHECKING:
    from bench.api import Objective, Trainer


class ConfidentLearning(Method):
    """Trains without the rows that cleanlab flags out of fold (Northcutt et al. 2021)."""

    name = "confident-learning"
    search_space = {"fold_epochs": (2, 4, 8)}
    relative_cost = 2.2
    folds: int = Field(5, ge=2)
    fold_epochs: PositiveInt | None = None

    def for_model(self, model: Model) -> Self:
        return self.model_copy(update={"fold_epochs": self.fold_epochs or model.warmup})

    def check(self) -> None:
        if find_spec("cleanlab") is None:
            raise BenchError(
                "cleanlab is not installed. Install label-noise-bench with its extra [cleanlab], "
                "or leave this method out."
            )

    def objective(self, trainer: Trainer) -> Objective:
        from bench_plugins.objectives.confident_learning import PrunedLoss
        from bench_plugins.objectives.folds import out_of_fold

        logits = out_of_fold(trainer, self.folds, self.fold_epochs or Model.warmup)
        return PrunedLoss(trainer, logits.double().softmax(dim=1).numpy())

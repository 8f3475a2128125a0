"""The default of `bench audit` and `bench fit`; docs/methods.md explains it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, PositiveInt

from bench.api import Method, Model

if TYPE_CHECKING:
    from bench.api import Objective, Trainer


class CrossCheck(Method):
    """Judges each label by networks that never saw it, and trains on the corrected labels."""

    name = "cross-check"
    needs_validation = False
    relative_cost = 3.0
    folds: int = Field(5, ge=2)
    fold_epochs: PositiveInt | None = None

    def for_model(self, model: Model) -> Self:
        return self.model_copy(update={"fold_epochs": self.fold_epochs or model.warmup})

    def objective(self, trainer: Trainer) -> Objective:
        from bench_plugins.objectives.cross_check import CorrectedLoss, evidence

        prior, likelihood = evidence(trainer, self.folds, self.fold_epochs or Model.warmup)
        return CorrectedLoss(trainer, prior, likelihood)

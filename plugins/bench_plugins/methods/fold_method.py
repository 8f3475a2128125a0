"""What the methods that judge rows out of fold share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, PositiveInt

from bench.api import Method, Model

if TYPE_CHECKING:
    from torch import Tensor

    from bench.api import Trainer


class FoldMethod(Method):
    folds: int = Field(5, ge=2)
    fold_epochs: PositiveInt | None = None

    def for_model(self, model: Model) -> Self:
        return self.model_copy(update={"fold_epochs": self.fold_epochs or model.warmup})

    def held_out_logits(self, trainer: Trainer) -> Tensor:
        from bench_plugins.objectives.folds import out_of_fold

        return out_of_fold(trainer, self.folds, self.fold_epochs or Model.warmup)

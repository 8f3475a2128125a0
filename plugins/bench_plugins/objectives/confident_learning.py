import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bench.api import Batch, BenchError, Objective, Trainer


def out_of_fold(trainer: Trainer, folds: int, epochs: int) -> np.ndarray:
    """Each training row's class probabilities, from a network that never saw the row."""
    labels = trainer.train.labels.cpu().numpy()
    if len(labels) < folds:
        raise BenchError(f"{folds} folds need as many training rows, but there are {len(labels)}.")
    # Dealing the rows class by class stratifies the folds, however small a class is.
    dealt = np.lexsort((trainer.rng("folds").permutation(len(labels)), labels))
    probabilities = np.empty((len(labels), len(trainer.classes)))
    for fold in range(folds):
        held_out = dealt[fold::folds]
        network = trainer.fit(np.setdiff1d(dealt, held_out), epochs, f"fold {fold}")
        logits = trainer.predict(network, trainer.train.tokens.take(held_out))
        probabilities[held_out] = logits.cpu().double().softmax(dim=1).numpy()
    return probabilities


class PrunedLoss(Objective):
    """The mean cross-entropy of the rows that cleanlab does not flag."""

    kept: Tensor
    scores: Tensor

    def __init__(self, trainer: Trainer, probabilities: np.ndarray) -> None:
        from cleanlab.filter import find_label_issues

        super().__init__(trainer.network)
        labels = trainer.train.labels.cpu().numpy()
        with warnings.catch_warnings():
            # It leaves a class of one row or none alone, which is right, and warns that it does.
            warnings.filterwarnings("ignore", "May not flag all label issues")
            flagged = find_label_issues(labels, probabilities, n_jobs=1)
        trainer.note("pruned", float(flagged.mean()))
        given = probabilities[np.arange(len(labels)), labels]
        self.register_buffer("kept", torch.from_numpy(~flagged).float())
        self.register_buffer("scores", torch.from_numpy(1 - given).float())

    def loss(self, batch: Batch) -> Tensor:
        losses = cross_entropy(self.network(batch.tokens), batch.labels, reduction="none")
        kept = self.kept[batch.rows]
        return (kept * losses).sum() / kept.sum().clamp(min=1)

    def noise_scores(self) -> Tensor:
        return self.scores

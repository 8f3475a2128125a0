"""What networks say about rows that they never saw."""

import numpy as np
import torch
from torch import Tensor

from bench.api import BenchError, Trainer, text_groups, tracked


def out_of_fold(trainer: Trainer, folds: int, epochs: int) -> Tensor:
    """Each training row's logits, on the host. Copies of a text share a fold."""
    labels, groups = trainer.train.labels.cpu().numpy(), text_groups(trainer.train.texts)
    _, firsts = np.unique(groups, return_index=True)
    if len(firsts) < 2:
        raise BenchError("All the training rows have the same text, so none can be held out.")
    # Dealing the rows class by class stratifies the folds, however small a class is.
    dealt = np.lexsort((trainer.rng("folds").permutation(len(firsts)), labels[firsts]))
    fold_of_group = np.empty(len(firsts), np.int64)
    fold_of_group[dealt] = np.arange(len(dealt)) % folds
    logits = torch.empty(len(labels), len(trainer.classes))
    for fold in tracked(range(min(folds, len(firsts))), "Folds"):
        is_held = fold_of_group[groups] == fold
        held_out = np.flatnonzero(is_held)
        network = trainer.fit(np.flatnonzero(~is_held), epochs, f"fold {fold}")
        logits[held_out] = trainer.predict(network, trainer.train.tokens.take(held_out)).cpu()
    return logits

"""What networks say about rows that they never saw."""

import numpy as np
import torch
from torch import Tensor

from bench.api import BenchError, Trainer, tracked


def copy_groups(trainer: Trainer) -> np.ndarray:
    """For each training row, the first row with the same text, ignoring case and spacing."""
    first: dict[str, int] = {}
    plain = (" ".join(text.casefold().split()) for text in trainer.train.texts)
    return np.array([first.setdefault(text, row) for row, text in enumerate(plain)])


def out_of_fold(trainer: Trainer, folds: int, epochs: int) -> Tensor:
    """Each training row's logits, on the host. Copies of a text share a fold."""
    labels, groups = trainer.train.labels.cpu().numpy(), copy_groups(trainer)
    firsts = np.unique(groups)
    if len(firsts) < 2:
        raise BenchError("All the training rows have the same text, so none can be held out.")
    # Dealing the rows class by class stratifies the folds, however small a class is.
    dealt = firsts[np.lexsort((trainer.rng("folds").permutation(len(firsts)), labels[firsts]))]
    fold_of_first = np.empty(len(labels), np.int64)
    fold_of_first[dealt] = np.arange(len(dealt)) % folds
    logits = torch.empty(len(labels), len(trainer.classes))
    for fold in tracked(range(min(folds, len(firsts))), "Folds"):
        is_held = fold_of_first[groups] == fold
        held_out = np.flatnonzero(is_held)
        network = trainer.fit(np.flatnonzero(~is_held), epochs, f"fold {fold}")
        logits[held_out] = trainer.predict(network, trainer.train.tokens.take(held_out)).cpu()
    return logits

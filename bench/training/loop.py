"""Passes over the data: an epoch of training, and prediction."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.errors import RunError
from bench.core.examples import Votes
from bench.core.network import Network
from bench.core.objective import Batch, Objective
from bench.core.progress import tracked
from bench.core.tokens import Tokens
from bench.training.machine import threads_for
from bench.training.optimiser import Optimiser

PREDICTION_BATCH = 64


@dataclass(frozen=True)
class Split:
    """Rows as a method sees them: on the training device, with the labels it was given."""

    texts: Sequence[str]
    tokens: Tokens
    labels: Tensor
    """A verified row has its verdict."""
    votes: Votes | None = None
    verified: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The positions of the rows whose labels a reviewer has checked."""

    def __len__(self) -> int:
        return len(self.texts)

    def batches(self, order: np.ndarray, size: int) -> Iterator[Batch]:
        # One copy to the device for the whole epoch; each batch is then a view.
        rows = torch.from_numpy(order).to(self.labels.device)
        tokens, labels = self.tokens.take(order), self.labels[rows]
        return map(Batch, tokens.split(size), labels.split(size), rows.split(size))


def balanced(rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`rows`, with those of small classes repeated. `labels` are those of all the training rows."""
    sizes = np.bincount(labels[rows])
    # Filling up to no more than twice the mean class keeps an epoch under three times its length.
    full = min(sizes.max(), 2 * sizes[sizes > 0].mean())
    repeats = (full / sizes[labels[rows]]).clip(min=1)
    return rows.repeat((repeats + rng.random(len(rows))).astype(np.int64))


def train_batches(
    objective: Objective, optimiser: Optimiser, batches: Sequence[Batch], epoch: int
) -> Tensor:
    """Returns the mean loss, still on the device: the loop itself reads nothing back."""
    objective.train()
    total = torch.zeros((), device=batches[0].labels.device)
    for step, batch in enumerate(tracked(batches, "Batches")):
        loss = objective.loss(batch)
        done = epoch - 1 + (step + 0.5) / len(batches)
        optimiser.step(loss, done / optimiser.settings.epochs)
        objective.after_step()
        total += loss.detach()
    return total / len(batches)


def train_epoch(
    objective: Objective, optimiser: Optimiser, split: Split, order: np.ndarray, epoch: int
) -> float:
    """Trains on the rows in `order`, and returns the mean loss."""
    objective.before_epoch(epoch)
    batches = list(split.batches(order, optimiser.settings.batch_size))
    with threads_for(objective):
        loss = float(train_batches(objective, optimiser, batches, epoch))
    if not math.isfinite(loss):
        raise RunError(f"the loss became {loss} in epoch {epoch}; try a lower train.learning_rate")
    objective.after_epoch(epoch)
    return loss


@torch.no_grad()
def infer(module: nn.Module, tokens: Tokens, compute: Callable[[Tokens], Tensor]) -> Tensor:
    """`compute` over all the texts, with `module` in evaluation mode."""
    was_training = module.training
    module.eval()
    # Texts of like length share a batch, which spares models that pad.
    order = np.argsort(tokens.lengths, kind="stable")
    places = torch.from_numpy(order).to(tokens.ids.device).split(PREDICTION_BATCH)
    outputs = None
    with threads_for(module):
        for rows, part in zip(places, tokens.take(order).split(PREDICTION_BATCH), strict=True):
            computed = compute(part)
            # Small results kept one by one would pin each batch's freed memory: gigabytes in all.
            if outputs is None:
                outputs = computed.new_empty(len(tokens), *computed.shape[1:])
            outputs[rows] = computed
    module.train(was_training)
    if outputs is None:
        raise ValueError("there are no texts to predict")
    return outputs


def predict(network: Network, tokens: Tokens) -> Tensor:
    return infer(network, tokens, network)

"""What the network has said about each training row over the run."""

import torch
from torch import Tensor, nn

BALANCING_STEPS = 20


class Votes(nn.Module):
    """Each row's mean log-probabilities, epoch n weighing n.

    The mean remembers what the network thought before it had time to memorise the row's label.
    """

    latest: Tensor
    mean: Tensor

    def __init__(self, rows: int, classes: int) -> None:
        super().__init__()
        self.epochs = 0
        self.register_buffer("latest", torch.zeros(rows, classes))
        self.register_buffer("mean", torch.zeros(rows, classes))

    def record(self, rows: Tensor, log_probabilities: Tensor) -> None:
        self.latest[rows] = log_probabilities

    def close_epoch(self) -> None:
        self.epochs += 1
        self.mean.lerp_(self.latest, 2 / (self.epochs + 1))

    def log_probabilities(self, sharpness: float) -> Tensor:
        """The mean, sharpened, with each class's total held at that of the latest epoch.

        Sharpening alone would starve the small classes, a little more in every epoch.
        """
        totals = self.latest.logsumexp(dim=0)
        votes = (sharpness * self.mean).log_softmax(dim=1)
        for _ in range(BALANCING_STEPS):
            votes = (votes + totals - votes.logsumexp(dim=0)).log_softmax(dim=1)
        return votes

"""dn-auto's objective: cross-entropy against each row's posterior over its true class."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from bench.api import Batch, Network, Objective, Trainer
from bench_plugins.objectives.auto_dropout import RowDropout
from bench_plugins.objectives.auto_noise import describe, fit_flips
from bench_plugins.objectives.auto_votes import Votes
from bench_plugins.objectives.posterior import chance_of_wrong_label

CORRECTION_SHARES = (0.08, 0.33)
"""Between these shares of the run, targets move from the given labels to the posteriors."""
FIRST_FLIP_RATE = 0.25
VOTE_SHARPNESS = 3
AVERAGE_RECENCY = 10
"""The averaged weights are, on average, about one part in this many of the run so far old."""


class AutoLoss(Objective):
    """All that is fitted per epoch comes from the training passes: it adds no pass of its own."""

    likelihoods: Tensor

    def __init__(self, trainer: Trainer, without: str | None = None) -> None:
        super().__init__(trainer.network)
        train, classes = trainer.train, len(trainer.classes)
        self._trainer = trainer
        self._without = without
        self._labels = train.labels.cpu().numpy()
        self._descriptors = describe(train.texts, blank=without == "descriptors")
        self._dropout = RowDropout(train.tokens, trainer.rng("dropout"))
        self._flip_rates = np.full(len(train), FIRST_FLIP_RATE)
        self._rows_seen = self._steps = 0
        self.votes = Votes(len(train), classes)
        self.register_buffer("likelihoods", torch.zeros(len(train), classes))
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        pairs = zip(self.average.parameters(), self.network.parameters(), strict=True)
        self._averaged = [(mean, weight) for mean, weight in pairs if weight.requires_grad]

    def loss(self, batch: Batch) -> Tensor:
        log_probabilities = self._disturbed_logits(batch).log_softmax(dim=1)
        self.votes.record(batch.rows, log_probabilities.detach())
        self._rows_seen += len(batch.rows)
        targets = self._targets(batch, log_probabilities.detach())
        return -(targets * log_probabilities).sum(dim=1).mean()

    def _disturbed_logits(self, batch: Batch) -> Tensor:
        if self._without == "dropout":
            return self.network.forward(batch.tokens)
        rates = self._flip_rates[batch.rows.cpu().numpy()]
        features = self.network.encode(self._dropout.tokens(batch.tokens, rates))
        return self.network.head(self._dropout.features(features, rates))

    def _targets(self, batch: Batch, log_probabilities: Tensor) -> Tensor:
        given = one_hot(batch.labels, log_probabilities.shape[1]).to(log_probabilities)
        if not self.votes.epochs or self._without == "correction":
            return given
        posterior = (log_probabilities + self.likelihoods[batch.rows]).softmax(dim=1)
        start, end = CORRECTION_SHARES
        progress = self._rows_seen / (len(self._labels) * self._trainer.epochs)
        return given.lerp(posterior, min(max((progress - start) / (end - start), 0), 1))

    @torch.no_grad()
    def after_step(self) -> None:
        self._steps += 1
        for mean, weight in self._averaged:
            mean.lerp_(weight, AVERAGE_RECENCY / (self._steps + AVERAGE_RECENCY - 1))

    def after_epoch(self, epoch: int) -> None:
        for copied, buffer in zip(self.average.buffers(), self.network.buffers(), strict=True):
            copied.copy_(buffer)
        self.votes.close_epoch()
        voted = self.votes.log_probabilities(VOTE_SHARPNESS)
        choices = voted.argmax(dim=1).cpu().numpy()
        flips = fit_flips(self._descriptors, choices, self._labels, voted.shape[1])
        self._flip_rates = flips.rates
        self.likelihoods = torch.from_numpy(flips.log_likelihoods).to(voted)

    def tested(self) -> Network:
        return self.network if self._without == "averaging" else self.average

    def noise_scores(self) -> Tensor:
        # Sharpened votes choose classes well, but are overconfident probabilities.
        joint = self.votes.log_probabilities(sharpness=1) + self.likelihoods
        return chance_of_wrong_label(joint.double().softmax(dim=1), self._trainer.train.labels)

"""relabel's loss: correction that starts from the folds' estimate, and heeds votes and verdicts."""

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from bench.api import Batch, Review, Trainer
from bench_plugins.method_parts.correction import CorrectionLoss

FOLDS_WEIGHT = 0.25
"""The folds' prediction counts to this power. It holds back a network that memorises."""
CORRECTION_SHARES = (0, 0.15)
"""The folds allow an early start, but a network must first meet a small class, or it loses it."""
LOG_ODDS_AGAINST_VERDICTS = 4
"""Training improves on the first estimate, so verdicts must beat that clearly to take over."""
SLIP = 0.02
"""No verdict counts as less likely than this."""
SHARPNESS, SHARE_STEPS = 4, 25


class RelabelLoss(CorrectionLoss):
    """Each target is some evidence times the network's own prediction.

    Fixed targets would hold the network to what the weaker networks of the folds predicted.
    """

    log_prior: Tensor
    log_posterior: Tensor
    log_corrected: Tensor
    verified: Tensor

    def __init__(self, trainer: Trainer, review: Review, learns_from_verdicts: bool) -> None:
        super().__init__(trainer, review.estimate)
        self._has_votes = review.votes is not None and len(review.votes.names) > 1
        self._verdict_weight, scores = 0.0, review.first_p_noisy
        if learns_from_verdicts and review.informative.any():
            self._verdict_weight, scores = verdict_weight(review), review.p_noisy
            corrected = torch.tensor(review.probabilities).float()
            self.register_buffer("log_corrected", _keeping_shares(corrected))
        self._scores = torch.tensor(scores * ~review.verified)
        self.register_buffer("verified", torch.tensor(review.verified)[:, None])
        prior = torch.tensor(review.estimate.prior)
        # The network favours a large class already, and would hand it all rows if told so twice.
        large = prior.mean(dim=0).clamp(min=1 / prior.shape[1])
        self.register_buffer("log_prior", _log(prior if self._has_votes else prior / large))
        self.register_buffer("log_posterior", _log(torch.tensor(review.estimate.posterior)))
        # Dropout follows the flip rates, which know of neither votes nor verdicts.
        if self._has_votes or self._verdict_weight > 0.5:
            self.dropout = None

    def targets(self, batch: Batch, predictions: Tensor) -> Tensor:
        prior = self.log_prior[batch.rows]
        if self._has_votes:
            change = self.estimate.trust * (predictions - prior)
            targets = (self.log_posterior[batch.rows] + change).softmax(dim=1)
        else:
            targets = self.posterior(batch, predictions, FOLDS_WEIGHT * prior, CORRECTION_SHARES)
        if self._verdict_weight:
            corrected = (self.log_corrected[batch.rows] + predictions).softmax(dim=1)
            targets = targets.lerp(corrected, self._verdict_weight)
        return torch.where(self.verified[batch.rows], self.given(batch), targets)

    def noise_scores(self) -> Tensor:
        return self._scores


def verdict_weight(review: Review) -> float:
    """The chance that the corrected estimate beats the first one. Neither saw the row's verdict."""
    verdicts = review.verdicts
    rows = np.flatnonzero(review.informative & verdicts.distinct & (verdicts.labels >= 0))
    corrected, uncorrected = (
        np.log(chances[rows, verdicts.labels[rows]] + SLIP).sum()
        for chances in (review.held_out_probabilities, review.estimate.posterior)
    )
    return float(expit(corrected - uncorrected - LOG_ODDS_AGAINST_VERDICTS))


def _keeping_shares(probabilities: Tensor) -> Tensor:
    """Their logs, shifted so that each class keeps its expected share once they are sharpened.

    A network learns mostly each row's likeliest class, and in doubt that is the commonest label.
    """
    logs, shares = _log(probabilities), _log(probabilities.mean(dim=0))
    for _ in range(SHARE_STEPS):
        sharpened = (SHARPNESS * logs).softmax(dim=1).mean(dim=0)
        logs = logs + (shares - _log(sharpened)).clamp(-1, 1) / SHARPNESS
    return logs


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.float().clamp(min=1e-30).log()

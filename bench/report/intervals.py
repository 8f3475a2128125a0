"""An interval for a paired difference that covers both seeds and test rows.

Differences in per-row correctness follow a crossed model: mean + seed + row + residual. The
variance of their mean splits into a part that the few seeds estimate and a part that the many rows
do. Each part gets its own t quantile (Banerjee's interval). One quantile at Satterthwaite's
degrees of freedom is too short whenever two or three seeds happen to agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Literal

import numpy as np
from scipy.special import stdtrit

ALPHA = 0.05
PSEUDO_DISAGREEMENTS = 2
"""One row each way, so that methods which hardly ever differ still get an interval."""

Verdict = Literal["better", "worse"]


@dataclass(frozen=True)
class Estimate:
    mean: float
    seed_variance: float
    row_variance: float
    seeds: int
    rows: int

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        seed_t, row_t = (float(stdtrit(n - 1, 1 - alpha / 2)) for n in (self.seeds, self.rows))
        half = sqrt(seed_t**2 * self.seed_variance + row_t**2 * self.row_variance)
        return self.mean - half, self.mean + half

    def verdict(self, comparisons: int) -> Verdict | None:
        """The sign, if it is certain after Bonferroni's correction."""
        low, high = self.interval(ALPHA / comparisons)
        return "better" if low > 0 else "worse" if high < 0 else None


def estimate(test_sets: Sequence[np.ndarray], weights: Sequence[float] | None = None) -> Estimate:
    """The weighted mean over test sets, each a (seeds, rows) array of differences in -1..1."""
    shares = np.ones(len(test_sets)) if weights is None else np.array(weights, dtype=float)
    shares /= shares.sum()
    seeds, rows = len(test_sets[0]), min(differences.shape[1] for differences in test_sets)
    if seeds < 2 or rows < 2:
        raise ValueError("an interval needs two seeds and two test rows")
    by_seed = shares @ [differences.mean(axis=1) for differences in test_sets]
    row_variance = shares**2 @ [_row_variance(differences) for differences in test_sets]
    # Accuracy moves in steps of one row, so seeds that tie show only that they are this close.
    seed_variance = max(float(by_seed.var(ddof=1)), (0.5 / rows) ** 2) / seeds
    return Estimate(float(by_seed.mean()), seed_variance, float(row_variance), seeds, rows)


def _row_variance(differences: np.ndarray) -> float:
    """What sampling the rows adds. The residual is taken out: the seeds' spread has it already."""
    seeds, rows = differences.shape
    by_row = differences.mean(axis=0)
    residuals = differences - by_row - differences.mean(axis=1, keepdims=True) + by_row.mean()
    residual_variance = (residuals**2).sum() / ((seeds - 1) * (rows - 1))
    between_rows = max(float(by_row.var(ddof=1) - residual_variance / seeds), 0)
    return float((between_rows + PSEUDO_DISAGREEMENTS / rows) / rows)

"""Each method's test accuracy against the reference's, paired by seed and by test row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from bench.report.groups import Arrangement, Cell, group_by
from bench.run.record import Result

if TYPE_CHECKING:
    from bench.report.intervals import Estimate, Verdict

Figure = Literal["best", "last"]
FIGURES: tuple[Figure, ...] = ("best", "last")
Pairs = dict[int, tuple[Result, Result]]


@dataclass(frozen=True)
class Comparison:
    """In points, as the mean over `cells`. The interval is at 95%; the verdict is corrected."""

    cells: tuple[Cell, ...]
    method: str
    figure: Figure
    seeds: int
    difference: float
    interval: tuple[float, float]
    verdict: Verdict | None


def ranking_pools(arranged: Arrangement) -> dict[str, tuple[Cell, ...]]:
    """The cells that a leaderboard averages over, for each model."""
    finished = (cell for cell, methods in arranged.runs.items() if methods)
    return {model: tuple(cells) for model, cells in group_by(finished, lambda c: c.model).items()}


def paired_comparisons(arranged: Arrangement) -> list[Comparison]:
    """Per cell, or per model on a leaderboard; wherever two or more seeds pair up."""
    ranked = arranged.results.ranked
    pools = list(ranking_pools(arranged).values()) if ranked else [(c,) for c in arranged.runs]
    estimates = {
        (cells, method, figure): _estimate(paired, figure)
        for cells in pools
        for method in arranged.methods
        if method != arranged.results.reference and (paired := _paired(arranged, cells, method))
        for figure in FIGURES
    }
    # An oracle is a ceiling, not a contestant.
    contests = sum(method not in arranged.oracles for _, method, _ in estimates)
    comparisons = []
    for (cells, method, figure), found in estimates.items():
        low, high = found.interval()
        verdict = None if method in arranged.oracles else found.verdict(contests)
        interval = max(100 * low, -100), min(100 * high, 100)
        comparisons.append(
            Comparison(cells, method, figure, found.seeds, 100 * found.mean, interval, verdict)
        )
    return comparisons


def _paired(arranged: Arrangement, cells: tuple[Cell, ...], method: str) -> list[Pairs]:
    """For each cell, both methods' runs under the seeds that pair up in every cell."""
    paired: list[Pairs] = []
    for cell in cells:
        runs = arranged.runs[cell]
        theirs = {run.spec.seed: run for run in runs.get(arranged.results.reference or "", [])}
        both = [run for run in runs.get(method, []) if run.spec.seed in theirs]
        pairs = {run.spec.seed: (run, theirs[run.spec.seed]) for run in both}
        test_sets = {tuple(run.record.data.test_labels) for pair in pairs.values() for run in pair}
        if len(test_sets) != 1 or len(test_sets.pop()) < 2:
            return []
        paired.append(pairs)
    seeds = sorted(set(paired[0]).intersection(*paired))
    return [{seed: pairs[seed] for seed in seeds} for pairs in paired] if len(seeds) > 1 else []


def _estimate(paired: list[Pairs], figure: Figure) -> Estimate:
    # Imported here, so that a one-seed table prints without them.
    import numpy as np

    from bench.report.intervals import estimate

    def correct(run: Result) -> np.ndarray:
        predictions = getattr(run.record.outcome, figure).predictions
        return np.asarray(np.equal(predictions, run.record.data.test_labels), dtype=float)

    def test_set(pairs: Pairs) -> tuple[int, ...]:
        return tuple(next(iter(pairs.values()))[0].record.data.test_labels)

    # Cells that share a test set share its sampling error, so they are averaged row by row.
    test_sets = [
        np.array([[correct(a) - correct(b) for a, b in pairs.values()] for pairs in sharing])
        for sharing in group_by(paired, test_set).values()
    ]
    return estimate([cells.mean(axis=0) for cells in test_sets], list(map(len, test_sets)))

"""Run this file with `pytest -s` to see the measured coverage and family-wise error."""

import os

import numpy as np
import pytest
from scipy import stats

from bench.report.intervals import estimate

TRIALS = int(os.environ.get("SIMULATION_TRIALS", "1000"))
FAMILY = 10
# The share of rows on which two methods can differ; how far a row leans; how far a seed does.
WORLDS = {
    "no seed variance": (0.2, 0.6, 0.0),
    "some seed variance": (0.2, 0.5, 0.15),
    "unstable training": (0.5, 0.2, 0.25),
    "deterministic": (0.1, 1.0, 0.0),
    "rare disagreement": (0.01, 1.0, 0.0),
}


def simulate(world, seeds, lean=0.0, trials=1000, rows=500):
    """Each trial's differences in correctness, (seeds, rows), and their true mean."""
    rng = np.random.default_rng(seeds)
    contested, row_lean, seed_lean = WORLDS[world]

    def trial():
        by_row = row_lean * np.where(rng.random(rows) < (1 + lean) / 2, 1, -1)
        by_seed = seed_lean * rng.normal(size=(seeds, 1)).clip(-3, 3)
        wins = rng.random((seeds, rows)) < (1 + by_row + by_seed) / 2
        return np.where(wins, 1.0, -1.0) * (rng.random(rows) < contested)

    return (trial() for _ in range(trials)), contested * row_lean * lean


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("world", WORLDS)
def test_the_interval_covers_and_the_correction_holds(world, seeds):
    trials, truth = simulate(world, seeds, lean=0.3, trials=TRIALS)
    estimates = [estimate([differences]) for differences in trials]
    missed = {}
    for alpha in (0.05, 0.05 / FAMILY):
        intervals = (found.interval(alpha) for found in estimates)
        missed[alpha] = np.mean([not low <= truth <= high for low, high in intervals])
        assert missed[alpha] <= stats.binom.ppf(0.995, TRIALS, alpha) / TRIALS
    coverage, family_error = 1 - missed[0.05], 1 - (1 - missed[0.05 / FAMILY]) ** FAMILY
    print(f"\n{world}, {seeds} seeds: coverage {coverage:.1%}, family-wise {family_error:.1%}")


def test_equal_methods_rarely_give_a_family_a_winner():
    trials, _ = simulate("unstable training", seeds=5)
    estimates = [estimate([differences]) for differences in trials]

    def families_with_a_verdict(comparisons):
        marked = np.array([found.verdict(comparisons) is not None for found in estimates])
        return marked.reshape(-1, FAMILY).any(axis=1).mean()

    assert families_with_a_verdict(FAMILY) <= 0.1
    assert families_with_a_verdict(1) > 0.2


@pytest.mark.parametrize(("lean", "verdict"), [(1, "better"), (-1, "worse")])
def test_a_real_difference_is_found(lean, verdict):
    trials, truth = simulate("no seed variance", seeds=5, lean=lean, trials=100)
    assert truth == pytest.approx(0.12 * lean)
    assert np.mean([estimate([d]).verdict(FAMILY) == verdict for d in trials]) > 0.9


def test_seed_differences_alone_give_the_paired_t_interval():
    by_seed = np.array([0.01, 0.05, 0.06])
    found = estimate([np.repeat(by_seed[:, None], 100_000, axis=1)])
    expected = stats.ttest_1samp(by_seed, 0).confidence_interval()
    assert found.interval() == pytest.approx(tuple(expected), abs=1e-6)


def test_row_differences_alone_give_the_interval_over_rows():
    by_row = np.random.default_rng(0).choice([-1.0, 0, 1], 5000)
    expected = stats.ttest_1samp(by_row, 0).confidence_interval()
    assert estimate([np.stack([by_row] * 3)]).interval() == pytest.approx(tuple(expected), abs=2e-5)


def test_separate_test_sets_add_information():
    differences = np.stack([np.random.default_rng(0).choice([-1.0, 0, 1], 500)] * 2)
    one, two = estimate([differences]), estimate([differences, differences])
    assert two.row_variance == pytest.approx(one.row_variance / 2)
    assert estimate([differences, differences + 1], [3, 1]).mean == pytest.approx(one.mean + 0.25)


def test_two_seeds_that_tie_are_not_taken_for_certainty():
    differences = np.zeros((2, 500))
    differences[0, :20] = differences[1, 20:40] = 1
    assert estimate([differences]).verdict(FAMILY) is None


def test_one_seed_has_no_interval():
    with pytest.raises(ValueError, match="two seeds"):
        estimate([np.zeros((1, 500))])

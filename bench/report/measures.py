"""The figures that a table can show, and how they are written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal

from bench.core.outcome import Outcome
from bench.report.comparisons import Comparison
from bench.report.groups import group_by
from bench.report.table import MISSING, Entry
from bench.run.record import Result

Metric = Literal["accuracy", "macro-f1", "detection", "validation"]
MARKS = {"better": "↑", "worse": "↓", None: ""}


@dataclass(frozen=True)
class Measure:
    label: str
    read: Callable[[Outcome], float | None]
    decimals: int = 1

    def by_seed(self, runs: Sequence[Result]) -> list[float]:
        """Each seed's mean over the cells that have the figure, for the seeds that all have."""
        seeds = group_by(
            (run for run in runs if self.read(run.record.outcome) is not None),
            lambda run: run.spec.seed,
        ).values()
        cells = max(map(len, seeds), default=0)
        return [
            fmean(self.read(run.record.outcome) or 0 for run in same_seed)
            for same_seed in seeds
            if len(same_seed) == cells
        ]

    def entry(self, runs: Sequence[Result], comparison: Comparison | None = None) -> Entry:
        """The mean, with the standard deviation over seeds if there are several."""
        if not (values := self.by_seed(runs)):
            return Entry(MISSING)
        text = f"{fmean(values):.{self.decimals}f}"
        text += f"±{stdev(values):.{self.decimals}f}" if len(values) > 1 else ""
        won = comparison and comparison.verdict == "better"
        return Entry(MARKS["better"] + text, "winner") if won else Entry(text)


BEST = Measure("Best", lambda outcome: outcome.best.accuracy)
LAST = Measure("Last", lambda outcome: outcome.last.accuracy)
AUROC = Measure("AUROC", lambda outcome: outcome.detection.auroc, 3)
AVERAGE_PRECISION = Measure("AP", lambda outcome: outcome.detection.average_precision, 3)

MEASURES: dict[Metric, tuple[Measure, ...]] = {
    "accuracy": (BEST, LAST),
    "macro-f1": (
        Measure("Best", lambda outcome: outcome.best.macro_f1),
        Measure("Last", lambda outcome: outcome.last.macro_f1),
    ),
    "detection": (
        AUROC,
        AVERAGE_PRECISION,
        Measure("kept", lambda outcome: min(outcome.detection.kept.values(), default=None), 2),
    ),
    "validation": (
        Measure("Best", lambda outcome: outcome.curves[outcome.best_epoch - 1].clean_validation),
        Measure("Last", lambda outcome: outcome.curves[-1].clean_validation),
    ),
}
SUBJECTS: dict[Metric, str] = {
    "accuracy": "test accuracy (%)",
    "macro-f1": "test macro-F1 (%)",
    "detection": "finding the wrong labels",
    "validation": "accuracy on clean validation labels (%)",
}


def kept_in(given_class: str) -> Measure:
    return Measure(given_class, lambda outcome: outcome.detection.kept.get(given_class), 2)


def difference_entry(comparison: Comparison) -> Entry:
    difference, low, high = (signed(x) for x in (comparison.difference, *comparison.interval))
    text = f"{MARKS[comparison.verdict]}{difference} [{low}, {high}]"
    return Entry(text, "winner" if comparison.verdict == "better" else "plain")


def signed(points: float) -> str:
    return f"{points:+z.1f}"


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} h"
    if seconds >= 120:
        return f"{seconds / 60:.1f} min"
    return f"{seconds * 1000:.0f} ms" if 0 < seconds < 1 else f"{seconds:.1f} s"

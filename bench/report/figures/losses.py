"""The paper's Figure 2: training losses of clean and noisy rows, and the fitted mixture."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pydantic import BaseModel, PositiveFloat, ValidationError
from scipy.special import betaln

from bench.core.outcome import LossHistogram
from bench.report.figures.canvas import COLOURS, Chart, finish, panels, wrapped
from bench.report.groups import Arrangement, Cell, group_by
from bench.run.record import Result

PAPERS_RATE = 0.4
MOST_CHARTS = 8
CLEAN, NOISY = COLOURS[:2]


class Mixture(BaseModel):
    """A method's note `mixture`: pairs are (clean, noisy), over losses scaled from low to high."""

    weights: tuple[float, float]
    alphas: tuple[PositiveFloat, PositiveFloat]
    betas: tuple[PositiveFloat, PositiveFloat]
    low: float
    high: float
    epoch: int

    def density(self, component: int, losses: np.ndarray) -> np.ndarray:
        a, b, span = self.alphas[component], self.betas[component], self.high - self.low
        x = (losses - self.low) / span
        log_density = (a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b)
        return np.asarray(self.weights[component] * np.exp(log_density) / span)


def loss_charts(arranged: Arrangement) -> Iterator[Chart]:
    """One per dataset, model and noise, at the rate nearest the paper's."""
    noisy = {cell: rate for cell in arranged.runs if (rate := arranged.realised_rate(cell))}
    families = group_by(noisy, lambda cell: (cell.dataset, cell.model, cell.noise)).values()
    for cells in list(families)[:MOST_CHARTS]:
        cell = min(cells, key=lambda cell: abs(noisy[cell] - PAPERS_RATE))
        if chart := _chart(arranged, cell):
            yield chart


def _chart(arranged: Arrangement, cell: Cell) -> Chart | None:
    runs = [run for run in arranged.runs_in([cell]) if run.record.outcome.histograms]
    if not runs:
        return None
    shown = min(
        runs, key=lambda r: (r.spec.method.label != arranged.results.reference, r.spec.oracle)
    )
    recorded = shown.record.outcome.histograms
    first, middle, last = recorded[0], recorded[(len(recorded) - 1) // 2], recorded[-1]
    stages = {histogram.epoch: (shown, histogram) for histogram in (first, middle, last)}
    fit = _first_fit([run for run in runs if run.spec.seed == shown.spec.seed])
    if fit and fit[1].epoch not in stages:
        stages = {h.epoch: (run, h) for run, h in ((shown, first), fit[:2], (shown, last))}

    figure, axes = panels(len(stages) + bool(fit), 4, share_y=False)
    for ax, (epoch, (run, histogram)) in zip(axes, stages.items(), strict=False):
        for counts, colour in ((histogram.clean, CLEAN), (histogram.noisy, NOISY)):
            ax.stairs(counts, histogram.edges, fill=True, color=colour, alpha=0.6)
        ax.set_title(wrapped(f"epoch {epoch}, {arranged.methods[run.spec.method.label]}"))
    keys = [
        (Patch(color=CLEAN, alpha=0.6), "clean rows"),
        (Patch(color=NOISY, alpha=0.6), "noisy rows"),
    ]
    fitted = []
    if fit:
        run, histogram, mixture = fit
        _draw_mixture(axes[-1], histogram, mixture)
        name = arranged.methods[run.spec.method.label]
        axes[-1].set_title(wrapped(f"mixture at epoch {mixture.epoch}, {name}"))
        fitted = [
            (Patch(color="#cccccc"), "all rows"),
            (Line2D([], [], color=CLEAN), "clean component"),
            (Line2D([], [], color=NOISY), "noisy component"),
        ]
    for ax in axes:
        ax.set_xlabel("training loss")
    axes[0].set_ylabel("rows")
    finish(figure, f"{cell}, seed {shown.spec.seed}", [*keys, *fitted])
    caption = f"Cross-entropy on the given labels, for a sample of the training rows: {cell}."
    return Chart(f"losses {cell}", caption, figure)


def _first_fit(runs: Sequence[Result]) -> tuple[Result, LossHistogram, Mixture] | None:
    for run in runs:
        try:
            mixture = Mixture.model_validate(run.record.outcome.notes.get("mixture"))
        except ValidationError:
            continue  # no mixture, or another method's own kind of note
        for histogram in run.record.outcome.histograms:
            if histogram.epoch == mixture.epoch and mixture.low < mixture.high:
                return run, histogram, mixture
    return None


def _draw_mixture(ax: Axes, histogram: LossHistogram, mixture: Mixture) -> None:
    counts, edges = np.add(histogram.clean, histogram.noisy), np.array(histogram.edges)
    ax.stairs(counts, edges, fill=True, color="#cccccc")
    # The mixture describes only the rows between its two bounds.
    below, above = np.interp([mixture.low, mixture.high], edges, [0, *counts.cumsum()])
    rows_per_density = (above - below) * (edges[1] - edges[0])
    losses = np.linspace(mixture.low, mixture.high, 400)[1:-1]
    for component, colour in enumerate((CLEAN, NOISY)):
        ax.plot(losses, rows_per_density * mixture.density(component, losses), color=colour)
    ax.set_ylim(0, 1.15 * counts.max())

"""Test accuracy by epoch (the paper's Figure 3) and against the noise rate."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.report.figures import canvas
from bench.report.groups import Arrangement, Cell, group_by
from bench.report.measures import BEST, LAST, Measure
from bench.report.paper import paper_figure
from bench.run.record import Result

FEW_CELLS = 6
FEW_METHODS = 4
MOST_PANELS = 20


def has_curve(run: Result) -> bool:
    return all(scores.test is not None for scores in run.record.outcome.curves)


def epoch_charts(arranged: Arrangement) -> Iterator[canvas.Chart]:
    drawable = [cell for cell in arranged.runs if any(map(has_curve, arranged.runs_in([cell])))]
    for dataset, cells in group_by(drawable, lambda cell: cell.dataset).items():
        if len(cells) <= FEW_CELLS:
            yield _epoch_chart(arranged, dataset, cells)
            continue
        for noise, alike in group_by(cells, lambda cell: cell.noise).items():
            for start in range(0, len(alike), MOST_PANELS):
                yield _epoch_chart(arranged, f"{dataset}, {noise}", alike[start:][:MOST_PANELS])


def _epoch_chart(arranged: Arrangement, subject: str, cells: Sequence[Cell]) -> canvas.Chart:
    by_model = group_by(cells, lambda cell: cell.model).values()
    per_model = max(map(len, by_model))
    columns = per_model if 1 < per_model <= 5 else 3
    bands = len(arranged.methods) <= FEW_METHODS
    figure, axes = canvas.panels(len(cells), columns, height=_panel_height(arranged))
    for ax, cell in zip(axes, (cell for same in by_model for cell in same), strict=True):
        for method, runs in arranged.runs[cell].items():
            curves = [[s.test for s in run.record.outcome.curves] for run in runs if has_curve(run)]
            if not curves:
                continue
            seeds = np.array([curve[: min(map(len, curves))] for curve in curves], dtype=float)
            epochs, style = np.arange(seeds.shape[1]) + 1, canvas.method_style(arranged, method)
            ax.plot(epochs, seeds.mean(axis=0), marker="o" if len(epochs) == 1 else "", **style)
            if len(seeds) > 1 and bands:
                low, high = seeds.min(axis=0), seeds.max(axis=0)
                ax.fill_between(epochs, low, high, color=style["color"], alpha=0.15, linewidth=0)
        ax.set_title(canvas.wrapped(f"{cell.model}, {cell.noise} {arranged.level(cell)}"))
        ax.set_xlabel("epoch")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    for ax in axes[::columns]:
        ax.set_ylabel("test accuracy (%)")
    canvas.finish(figure, f"{subject}: test accuracy by epoch", canvas.method_keys(arranged))
    caption = f"Test accuracy after each epoch: {subject}."
    if len({run.spec.seed for run in arranged.runs_in(cells)}) > 1:
        caption += " Lines are means over seeds" + (", and bands their range." if bands else ".")
    return canvas.Chart(f"epochs {subject}", caption, figure)


def rate_charts(arranged: Arrangement) -> Iterator[canvas.Chart]:
    """One per dataset and noise that has several rates. Clean labels count as its rate 0."""
    rates = {
        cell: rate for cell in arranged.runs if (rate := arranged.realised_rate(cell)) is not None
    }
    noisy = [cell for cell in rates if rates[cell]]
    for (dataset, noise), cells in group_by(noisy, lambda c: (c.dataset, c.noise)).items():
        clean = [cell for cell in rates if cell.dataset == dataset and not rates[cell]]
        by_model = group_by(sorted(clean + cells, key=rates.__getitem__), lambda cell: cell.model)
        by_model = {model: same for model, same in by_model.items() if len(same) > 1}
        if not by_model:
            continue
        figure, axes = canvas.panels(2 * len(by_model), 4, height=_panel_height(arranged))
        subjects = [(model, measure) for model in by_model for measure in (BEST, LAST)]
        for ax, (model, measure) in zip(axes, subjects, strict=True):
            for method in arranged.methods:
                points = [(100 * rates[c], arranged.runs_in([c], method)) for c in by_model[model]]
                _draw_rates(ax, arranged, method, measure, [point for point in points if point[1]])
            ax.set_title(canvas.wrapped(f"{model}, {measure.label}"))
            ax.set_xlabel("wrong labels (%)")
            ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        for ax in axes[::4]:
            ax.set_ylabel("test accuracy (%)")
        keys = canvas.method_keys(arranged)
        caption = f"Test accuracy against the realised noise rate: {dataset}, {noise}."
        if any(paper_figure(run.spec) for run in arranged.runs_in(clean + cells)):
            keys.append((Line2D([], [], color="#777777", linestyle=":", marker="x"), "the paper's"))
            caption += " Dotted lines are the paper's figures, not measured here."
        if len({run.spec.seed for run in arranged.runs_in(cells)}) > 1:
            caption += " Bars are one standard deviation over seeds."
        canvas.finish(figure, f"{dataset}, {noise}: test accuracy against noise rate", keys)
        yield canvas.Chart(f"rates {dataset} {noise}", caption, figure)


def _panel_height(arranged: Arrangement) -> float:
    return canvas.PANEL_HEIGHT * (1 if len(arranged.methods) <= FEW_METHODS else 1.6)


def _draw_rates(
    ax: Axes,
    arranged: Arrangement,
    method: str,
    measure: Measure,
    points: Sequence[tuple[float, list[Result]]],
) -> None:
    style, rates = canvas.method_style(arranged, method), [rate for rate, _ in points]
    seeds = [measure.by_seed(runs) for _, runs in points]
    spreads = [stdev(values) if len(values) > 1 else np.nan for values in seeds]
    bars = None if np.isnan(spreads).all() else spreads
    ax.errorbar(rates, list(map(fmean, seeds)), bars, marker="o", markersize=3.5, **style)
    papers = [
        getattr(paper_figure(runs[0].spec), measure.label.lower(), None) for _, runs in points
    ]
    if any(papers):
        printed = np.array(papers, dtype=float)
        ax.plot(rates, printed, ":x", color=style["color"], alpha=0.6, linewidth=1, markersize=4)

"""The time of a run, split into training, mixture fit and evaluation."""

from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Patch

from bench.report.figures.canvas import COLOURS, Chart, finish, panels, wrapped
from bench.report.groups import Arrangement, group_by
from bench.report.timings import PARTS, mean_seconds


def time_charts(arranged: Arrangement) -> Iterator[Chart]:
    if not (seconds := mean_seconds(arranged)):
        return
    subjects = group_by(seconds, lambda keys: keys[0])
    figure, axes = panels(len(subjects), 2, share_y=False)
    rows = (len(subjects) + 1) // 2
    figure.set_figheight(0.9 + rows * (0.8 + 0.25 * len(arranged.methods)))
    colours = dict(zip(PARTS.values(), COLOURS, strict=False))
    for ax, (subject, bars) in zip(axes, subjects.items(), strict=True):
        left = np.zeros(len(bars))
        for part, colour in colours.items():
            spent = [seconds[bar][part] for bar in bars]
            ax.barh(range(len(bars)), spent, left=left, color=colour, height=0.65)
            left = left + spent
        ax.set_yticks(range(len(bars)), [wrapped(method) for _, method in bars])
        ax.set(title=wrapped(subject, 45), xlabel="seconds", xlim=(0, 1.05 * left.max() or 1))
        ax.invert_yaxis()
        ax.grid(False, axis="y")
    finish(figure, "Mean time of a run", [(Patch(color=c), part) for part, c in colours.items()])
    yield Chart("time", "The mean time of a run. A quick mixture fit is too thin to see.", figure)

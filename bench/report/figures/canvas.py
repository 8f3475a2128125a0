"""What all figures share: their style, their grid of panels and their legend."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.report.groups import Arrangement
from bench.report.table import printable

WIDTH = 11
"""Inches, for a full row of panels."""
PANEL_HEIGHT = 2.3
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ("-", "--", "-.")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is only a $
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
}


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Such a name shows as boxes in the figure, and as it should in the caption.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(
    count: int, columns: int, share_y: bool = True, height: float = PANEL_HEIGHT
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = ceil(count / columns)
    size = (min(WIDTH, 1.5 + 4 * columns), 1 + height * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def wrapped(text: str, width: int = 30) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def method_style(arranged: Arrangement, method: str) -> dict[str, Any]:
    """The same in every figure: black for the reference, grey for an oracle."""
    if method == arranged.results.reference:
        return {"color": "#222222", "linestyle": "-", "zorder": 3}
    if method in arranged.oracles:
        return {"color": "#999999", "linestyle": "--"}
    apart = {arranged.results.reference, *arranged.oracles}
    turn, colour = divmod(
        [m for m in arranged.methods if m not in apart].index(method), len(COLOURS)
    )
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def method_keys(arranged: Arrangement) -> list[tuple[Artist, str]]:
    return [
        (Line2D([], [], **method_style(arranged, method)), name)
        for method, name in arranged.methods.items()
    ]


def finish(figure: Figure, title: str, keys: Sequence[tuple[Artist, str]]) -> None:
    width = figure.get_figwidth()
    figure.suptitle(wrapped(title, int(width * 11)), fontweight="bold")
    # matplotlib leaves out a label that starts with an underscore.
    labels = [f" {wrapped(label, 40)}" for _, label in keys]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(1, int(width / (0.65 + 0.07 * longest)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (ceil(len(keys) / columns) - 1))
    figure.legend([key for key, _ in keys], labels, loc="outside lower center", ncols=columns)

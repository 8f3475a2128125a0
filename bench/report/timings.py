"""Where the time went, for each dataset, model and method."""

from statistics import fmean

from bench.report.groups import Arrangement, group_by
from bench.report.measures import duration
from bench.report.table import Column, Entry, Row, Table

PARTS = {"train": "training", "bmm": "mixture fit", "eval": "evaluation"}


def mean_seconds(arranged: Arrangement) -> dict[tuple[str, str], dict[str, float]]:
    """By (dataset and model, method), the mean seconds of a run in each part."""
    return {
        (subject, name): {
            label: fmean(getattr(run.record.outcome.seconds, part) for run in runs)
            for part, label in PARTS.items()
        }
        for subject, cells in group_by(arranged.runs, lambda c: f"{c.dataset}, {c.model}").items()
        for method, name in arranged.methods.items()
        if (runs := arranged.runs_in(cells, method))
    }


def timing_table(arranged: Arrangement) -> Table:
    rows = [
        Row(keys, {Column("", label): Entry(duration(spent)) for label, spent in parts.items()})
        for keys, parts in mean_seconds(arranged).items()
    ]
    columns = [Column("", label) for label in PARTS.values()]
    caption = "A shared warm-up counts in each run that used it."
    return Table("Mean time of a run", ["dataset, model", "method"], columns, rows, caption)

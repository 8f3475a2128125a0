"""Tables laid out like the paper's: a row per model and rate, a column group per method."""

from collections.abc import Callable, Iterator, Sequence

from bench.report.comparisons import Comparison
from bench.report.groups import Arrangement, Cell, brief, group_by
from bench.report.measures import MEASURES, SUBJECTS, Metric, difference_entry, kept_in
from bench.report.notes import caption
from bench.report.paper import paper_figure
from bench.report.table import MISSING, Column, Entry, Row, Table

MOST_CLASSES_LISTED = 20
Fill = Callable[[Cell, str], dict[str, Entry]]
"""From a cell and a method's label to its entries, by column label."""


def figure_entries(
    arranged: Arrangement, metric: Metric, comparisons: Sequence[Comparison] = ()
) -> Fill:
    compared = {(c.cells, c.method, c.figure.title()): c for c in comparisons}

    def fill(cell: Cell, method: str) -> dict[str, Entry]:
        if not (runs := arranged.runs[cell].get(method)):
            absent = Entry("failed" if (cell, method) in arranged.failed else MISSING)
            return {measure.label: absent for measure in MEASURES[metric]}
        entries = {
            m.label: m.entry(runs, compared.get(((cell,), method, m.label)))
            for m in MEASURES[metric]
        }
        if metric == "accuracy" and (printed := paper_figure(runs[0].spec)):
            entries["paper"] = Entry(str(printed), "paper")
        return entries

    return fill


def figure_tables(
    arranged: Arrangement, metric: Metric, comparisons: Sequence[Comparison] = ()
) -> Iterator[Table]:
    return _tables(arranged, SUBJECTS[metric], figure_entries(arranged, metric, comparisons))


def difference_tables(arranged: Arrangement, comparisons: Sequence[Comparison]) -> Iterator[Table]:
    compared = group_by(comparisons, lambda comparison: (comparison.cells, comparison.method))

    def fill(cell: Cell, method: str) -> dict[str, Entry]:
        return {c.figure.title(): difference_entry(c) for c in compared.get(((cell,), method), [])}

    reference = arranged.methods.get(arranged.results.reference or "")
    return _tables(arranged, f"difference from {reference} [95% interval]", fill)


def kept_tables(arranged: Arrangement) -> Iterator[Table]:
    def fill(cell: Cell, method: str) -> dict[str, Entry]:
        runs = arranged.runs_in([cell], method)
        classes = dict.fromkeys(name for run in runs for name in run.record.outcome.detection.kept)
        if len(classes) > MOST_CLASSES_LISTED:
            return {}
        return {name: kept_in(name).entry(runs) for name in classes}

    return _tables(arranged, "share of rows taken as clean, by given class", fill)


def tuning_tables(arranged: Arrangement) -> Iterator[Table]:
    def per_seed(values: Sequence[object]) -> str:
        shown = list(map(brief, values))
        return shown[0] if len(set(shown)) == 1 else ",".join(shown)

    def fill(cell: Cell, method: str) -> dict[str, Entry]:
        if not (tunings := [run.tuning for run in arranged.runs_in([cell], method) if run.tuning]):
            return {}
        chosen = [
            f"{option}={per_seed([tuning.chosen.get(option) for tuning in tunings])}"
            for option in tunings[0].chosen
        ]
        return {
            "chosen": Entry(" ".join(chosen) or MISSING),
            "tried": Entry(per_seed([tuning.tried for tuning in tunings])),
            "skipped": Entry(per_seed([tuning.skipped for tuning in tunings])),
        }

    return _tables(arranged, "settings chosen on noisy validation", fill)


def _tables(arranged: Arrangement, subject: str, fill: Fill) -> Iterator[Table]:
    for section, cells in arranged.sections().items():
        rows = []
        for same_model in group_by(cells, lambda cell: cell.model).values():
            for cell in same_model:
                entries = {
                    Column(name, label): entry
                    for method, name in arranged.methods.items()
                    for label, entry in fill(cell, method).items()
                }
                rows += [Row([cell.model, arranged.level(cell)], entries)] if entries else []
        used = dict.fromkeys(column for row in rows for column in row.entries)
        columns = [c for name in arranged.methods.values() for c in used if c.group == name]
        if rows:
            conditions = caption(arranged.runs_in(cells))
            yield Table(
                f"{section}: {subject}", ["model", "rate"], columns, rows, conditions, "method"
            )

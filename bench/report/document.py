"""From a grid's results to the tables and notes that every format shows."""

from bench.report import notes
from bench.report.comparisons import paired_comparisons
from bench.report.groups import Arrangement
from bench.report.leaderboard import leaderboard_legend, leaderboard_tables
from bench.report.measures import Metric
from bench.report.sections import difference_tables, figure_tables, kept_tables, tuning_tables
from bench.report.table import Document
from bench.run.record import GridResults


def build_document(results: GridResults, metric: Metric = "accuracy") -> Document:
    arranged = Arrangement(results)
    if not results.results:
        return Document(results.title, [], ["No run finished.", *notes.run_notes(arranged)])
    document = metric_document(arranged, metric)
    if tuning := list(tuning_tables(arranged)):
        document.tables.extend(tuning)
        document.notes.append(
            "Settings that differ between seeds are listed in seed order. Skipped settings have a "
            "warm-up as long as the run."
        )
    document.notes.extend(notes.run_notes(arranged))
    return document


def metric_document(arranged: Arrangement, metric: Metric) -> Document:
    """One metric's tables with their legend. Only `accuracy` has statistics and the paper's."""
    comparisons = paired_comparisons(arranged) if metric == "accuracy" else []
    lines = notes.legend(arranged, metric)
    if arranged.results.ranked:
        tables = list(leaderboard_tables(arranged, metric, comparisons))
        lines.append(leaderboard_legend(arranged, metric))
    else:
        tables = list(figure_tables(arranged, metric, comparisons))
        tables += difference_tables(arranged, comparisons)
    if metric == "detection":
        tables += kept_tables(arranged)
    if metric == "accuracy":
        lines += notes.paper_notes(arranged) + notes.statistics_notes(arranged, comparisons)
    return Document(arranged.results.title, tables, lines)

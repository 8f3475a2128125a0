"""A user's table, and perhaps a test file, as a grid's dataset."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.examples import Corpus, Examples
from bench.core.seeds import random_generator
from bench.data.tables import limits
from bench.data.tables.columns import choose_columns
from bench.data.tables.formats import read_table
from bench.data.tables.labelled import (
    Labelled,
    labelled_rows,
    read_labelled,
    report_copies,
    text_groups,
)
from bench.data.tables.labels import Classes, class_key
from bench.data.tables.splits import held_out
from bench.data.tables.table import Layout
from bench.data.tables.wording import counted, listed, quoted, row_list
from bench.data.tables.workbook import SeveralSheets

log = logging.getLogger(__name__)

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1
"""Of the rows that are not test rows."""


def table_corpus(
    path: Path,
    *,
    text: str | None = None,
    label: str | None = None,
    clean_label: str | None = None,
    test: Path | None = None,
    sheet: str | None = None,
) -> Corpus:
    """Reads and splits a CSV, TSV, JSON Lines, Parquet or xlsx file.

    Columns go by name or by number from 1; `text` and `label` are found if they are unambiguous.
    """
    layout = Layout(text, label, clean_label, sheet, option_format="{}=NAME")
    own = read_labelled(path, layout)
    other = None if test is None else _read_test(test, own, layout)
    test_texts, test_labels = (other.texts, other.labels) if other else ([], [])
    classes = Classes([*own.labels, *(own.clean_labels or []), *test_labels])
    given = Examples(own.texts, classes.indices(own.labels), classes.names)
    truth = classes.indices(own.clean_labels or own.labels)
    groups, test_groups = np.split(text_groups(own.texts + test_texts), [len(given)])
    report_copies(own, groups)

    # Splits follow the given labels, so that the clean ones cannot shape what a method sees.
    if other is None:
        left_out = held_out(given.labels, groups, TEST_SHARE, "test rows")
        tested = replace(given, labels=truth).take(np.flatnonzero(left_out))
    else:
        left_out = _also_tested(own, other, np.isin(groups, test_groups))
        tested = Examples(test_texts, classes.indices(test_labels), classes.names)
    pool = random_generator(0, "split").permutation(np.flatnonzero(~left_out))
    validates = held_out(given.labels[pool], groups[pool], VALIDATION_SHARE, "validation rows")
    if not (validates.any() and len(tested)):
        raise BenchError(
            f"{path} has too few different texts in each class to hold some out for validation "
            "and testing. Add rows that are not copies."
        )
    pool = np.concatenate([pool[~validates], pool[validates]])
    true_labels = None if clean_label is None else truth[pool]
    corpus = Corpus(given.take(pool), int(validates.sum()), tested, true_labels, _note(own, other))
    _report_split(path, test, corpus)
    return corpus


def _read_test(path: Path, own: Labelled, layout: Layout) -> Labelled:
    """Its `labels` are the clean ones where it has that column."""
    indices = (own.columns.text, own.columns.label, own.columns.clean_label)
    names = [None if index is None else own.table.headings[index] for index in indices]
    try:
        table = read_table(path, Layout(names[0], names[1]))
    except SeveralSheets as error:
        raise BenchError(
            f"{path} has several sheets. Save the test rows in a file of their own."
        ) from error
    if table.headings == own.table.headings:
        label, clean = own.columns.label, own.columns.clean_label
        columns = replace(own.columns, label=label if clean is None else clean, clean_label=None)
    else:
        # Numbers mean nothing in a file that is laid out differently.
        shared = [n if n and not n.isdecimal() and table.headed(n) else None for n in names]
        wanted = replace(layout, text=shared[0], label=shared[2] or shared[1], clean_label=None)
        columns = choose_columns(table, wanted)
    rows = labelled_rows(table, columns)
    if not rows.texts:
        raise BenchError(f"{path} has no row with a text and a label, so it cannot be a test file.")
    known = {*own.labels, *(own.clean_labels or [])}
    keys = set(map(class_key, set(rows.labels)))
    if keys.isdisjoint(map(class_key, known)):
        raise BenchError(
            f"{path} has the labels {listed(sorted(set(rows.labels)), quoted, most=4)}, but "
            f"{own.table.path} has {listed(sorted(known), quoted, most=4)}. Use the same in both."
        )
    if len(keys) > limits.MAX_CLASSES:
        raise BenchError(f"{path} has {len(keys):,} classes; the limit is {limits.MAX_CLASSES:,}.")
    return rows


def _also_tested(own: Labelled, other: Labelled, shared: np.ndarray) -> np.ndarray:
    if not shared.any():
        return shared
    overlap = f"{counted(int(shared.sum()), 'row')} whose text is also in {other.table.path}"
    if (~shared).sum() < limits.MIN_ROWS:
        raise BenchError(
            f"{own.table.path} has {overlap}, which leaves fewer than {limits.MIN_ROWS} to train "
            "on. Give a test file of other texts, or none."
        )
    log.warning("%s: left out %s (%s).", own.table.path, overlap, row_list(own.numbers[shared]))
    return shared


def _note(own: Labelled, other: Labelled | None) -> str:
    if own.columns.clean_label is None:
        return "no clean labels: the figures are against labels that may be noisy"
    clean_heading = own.table.headings[own.columns.clean_label]
    if other and other.columns.label not in other.table.headed(clean_heading):
        return "the test file's labels are taken to be clean"
    return ""


def _report_split(path: Path, test: Path | None, corpus: Corpus) -> None:
    names = corpus.pool.classes
    log.info(
        "%s: %s classes; %s rows to train, %s to validate and %s to test%s.",
        path,
        *(f"{count:,}" for count in (len(names), corpus.train_size, corpus.validation_size)),
        f"{len(corpus.test):,}",
        f", from {test}" if test else "",
    )
    sizes = np.bincount(corpus.pool.labels[: corpus.train_size], minlength=len(names))
    for size, problem in [(0, "no training row"), (1, "only one training row")]:
        if scarce := [names[index] for index in np.flatnonzero(sizes == size).tolist()]:
            log.warning("%s has %s for %s.", path, problem, listed(scarce, quoted))

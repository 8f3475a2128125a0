"""The rows of CSV and TSV text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bench.core.errors import BenchError
from bench.data.tables import limits

_DELIMITERS = "\t;,|"
"""A tie goes to the first: a comma is likelier than a tab to be part of every text."""
_EXCEL_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_SAMPLE_LINES = 500


def delimited_rows(path: Path, text: str) -> Iterator[Sequence[str]]:
    # The module's own limit is 128 KiB a cell, and can only be set for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BYTES))
    lines = text.split("\n")
    sample = list(islice(filter(str.strip, lines), _SAMPLE_LINES))
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        delimiter, lines[0] = hint[1], ""
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(sample, candidate))
    rows = [row for row in _sample_rows(sample, delimiter) if len(row) > 1]
    if delimiter == "\t":
        return _tab_rows(lines, _usual_width(rows)[0])
    padded = sum(row[1].startswith(" ") for row in rows) > len(rows) / 2
    return _csv_rows(path, lines, delimiter, padded)


def _ended(lines: Sequence[str], start: int = 0) -> Iterator[str]:
    return (lines[index] + "\n" for index in range(start, len(lines)))


def _sample_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == "\t":
        width = _usual_width([line.split("\t") for line in sample if "\t" in line])[0]
        return list(_tab_rows(sample, width))
    return list(csv.reader(_ended(sample), delimiter=delimiter))


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)


def _fit(sample: list[str], delimiter: str) -> tuple[float, float]:
    """The share of rows that the delimiter divides, then the share that it divides alike."""
    rows = _sample_rows(sample, delimiter)
    divided = [row for row in rows if len(row) > 1]
    total = max(len(rows), 1)
    return len(divided) / total, _usual_width(divided)[1] / total


def _csv_rows(path: Path, lines: list[str], delimiter: str, padded: bool) -> Iterator[list[str]]:
    reader = csv.reader(_ended(lines), delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise BenchError(
            f"{path}, line {line}: a quote opens a cell, but none closes it at the cell's end. "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from error


def _tab_rows(lines: list[str], width: int) -> Iterator[list[str]]:
    """Spreadsheets quote TSV cells and scripts do not, so each quote is judged where it stands."""
    start = 0
    while start < len(lines):
        row, span = None, 1
        if lines[start].startswith('"') or '\t"' in lines[start]:
            row, span = _quoted_row(lines, start, width)
        if row is None:
            yield from (line.split("\t") for line in lines[start : start + span])
        else:
            yield row
        start += span


def _quoted_row(lines: list[str], start: int, width: int) -> tuple[list[str] | None, int]:
    """The row and the lines it spans; no row if in those lines a quote is just a character."""
    reader = csv.reader(_ended(lines, start), delimiter="\t", strict=True)
    with suppress(csv.Error):
        row, span = next(reader), reader.line_num
        spanned = filter(str.strip, lines[start : start + span])
        swallows_rows = span > 1 and all(line.count("\t") == width - 1 for line in spanned)
        return (None if swallows_rows else row), span
    # The line where reading failed may itself start a properly quoted row.
    return None, max(reader.line_num - 1, 1)

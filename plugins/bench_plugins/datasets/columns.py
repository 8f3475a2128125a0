"""Named columns of a delimited file, however it was last saved."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.api import BenchError, read_text

_LINES_ABOVE_HEADER = 10


def read_columns(path: Path, names: Sequence[str]) -> list[list[str]]:
    """The columns with those headings. A title above the header and blank rows are skipped."""
    lines = read_text(path).split("\n")
    for above, line in enumerate(lines[: _LINES_ABOVE_HEADER + 1]):
        for delimiter in ",;\t":
            header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
            if set(names) <= set(header):
                rows = _rows(path, lines[above + 1 :], delimiter, len(header))
                return [[row[header.index(name)].strip() for row in rows] for name in names]
    raise BenchError(f"{path}: expected a header with the columns {', '.join(names)}.")


def _rows(path: Path, lines: list[str], delimiter: str, width: int) -> list[list[str]]:
    # Tab-separated files are often written with no quoting, so a quote may be just a character.
    unquoted = [line.split("\t") for line in lines if line.strip()]
    may_be_unquoted = delimiter == "\t" and all(len(row) >= width for row in unquoted)
    content = io.StringIO("\n".join(lines))
    try:
        rows = list(csv.reader(content, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if not may_be_unquoted:
            raise BenchError(f"{path} has a quote out of place: {error}.") from error
        rows = unquoted
    if may_be_unquoted and any("\n" in cell for row in rows for cell in row):
        rows = unquoted
    rows = [row for row in rows if "".join(row).strip()]
    for number, row in enumerate(rows, 1):
        if "".join(row[width:]).strip():
            raise BenchError(f"{path}, row {number}: {len(row)} cells under {width} headings.")
    return [row + [""] * (width - len(row)) for row in rows]


def class_numbers(path: Path, labels: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    numbers = {name.casefold(): number for number, name in enumerate(classes)}
    # pandas saves whole numbers as 1.0 once their column has held a gap.
    numbers |= {f"{name}.0": number for name, number in numbers.items() if name.isdigit()}
    for row, label in enumerate(labels, 1):
        if label.casefold() not in numbers:
            raise BenchError(
                f"{path}, row {row}: the class must be one of {', '.join(classes)}, "
                f"not {label[:30]!r}."
            )
    return np.array([numbers[label.casefold()] for label in labels], dtype=np.int64)

"""A transition matrix in a CSV file, with or without class names around it."""

import csv
from collections.abc import Sequence
from pathlib import Path

from bench.api import BenchError, read_text

Cells = list[list[str]]


def read_matrix(path: Path, classes: Sequence[str]) -> tuple[tuple[float, ...], ...]:
    """The rows, in the order of `classes` wherever the file names them."""
    size, cells = len(classes), _cells(path)
    above, body = cells[:-size], cells[-size:]
    if len(body) < size or {len(row) for row in body} not in ({size}, {size + 1}):
        raise BenchError(f"{path} must have {size} rows of {size} numbers: {', '.join(classes)}.")
    # Above the rows may stand titles, and then a header.
    has_header = above and len(above[-1]) >= size
    columns = _order(path, above[-1][-size:], classes) if has_header else None
    rows = _order(path, [row[0] for row in body], classes) if len(body[0]) > size else None
    # Names on one side only give the order of both.
    in_file_order = list(range(size))
    rows, columns = rows or columns or in_file_order, columns or rows or in_file_order
    return tuple(tuple(_share(path, body[r][-size:][c]) for c in columns) for r in rows)


def _cells(path: Path) -> Cells:
    lines = [line for line in read_text(path).split("\n") if line.strip(" ,;\t")]
    delimiter = next((mark for mark in "\t;," if lines and mark in lines[-1]), " ")
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise BenchError(f"{path} is not valid CSV: {error}.") from error
    cells = [[cell.strip() for cell in row] for row in rows]
    for row in cells:
        while row and not row[-1]:
            row.pop()
    return cells


def _order(path: Path, names: list[str], classes: Sequence[str]) -> list[int] | None:
    """Where each class is among `names`; None if they only count from 0, as pandas writes them."""
    for spelling in (str, str.casefold):
        found, wanted = list(map(spelling, names)), list(map(spelling, classes))
        if sorted(found) == sorted(wanted):
            return [found.index(name) for name in wanted]
    if names == [str(number) for number in range(len(classes))]:
        return None
    raise BenchError(
        f"{path}: expected the classes {', '.join(classes)} as headings, or none, "
        f"but found {', '.join(names)[:200]}."
    )


def _share(path: Path, cell: str) -> float:
    try:
        number = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        raise BenchError(f"{path}: {cell[:30]!r} is not a number.") from None
    return number / 100 if cell.endswith("%") else number

"""Reading a file of any supported format, told by its content before its name."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.data.tables import limits
from bench.data.tables.decoding import decode
from bench.data.tables.delimited import delimited_rows
from bench.data.tables.header import with_header
from bench.data.tables.records import read_json, read_parquet
from bench.data.tables.table import Layout, Row, Table, is_blank
from bench.data.tables.wording import counted
from bench.data.tables.workbook import workbook_rows

log = logging.getLogger(__name__)

_ZIP, _PARQUET = b"PK\3\4", b"PAR1\x15"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_table(path: Path, layout: Layout) -> Table:
    try:
        table = _read(path, layout)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    if not (table.rows and table.headings):
        raise BenchError(f"{path} has no rows of data.")
    limits.check_rows(path, len(table.rows))
    return table


def _read(path: Path, layout: Layout) -> Table:
    limits.check_bytes(path, path.stat().st_size)
    raw = path.read_bytes()
    if raw.startswith(_ZIP):
        return with_header(path, _filled(path, workbook_rows(path, layout)), layout)
    for start, problem in _UNSUPPORTED.items():
        if raw.startswith(start):
            raise BenchError(f"{path} is {problem}.")
    if layout.sheet is not None:
        raise BenchError(f"{path} is not an xlsx workbook: leave out {layout.option('sheet')}.")
    suffix = path.suffix.lower()
    if raw.startswith(_PARQUET) or suffix == ".parquet":
        return read_parquet(path)
    text = decode(path, raw)
    del raw
    if suffix in (".jsonl", ".ndjson", ".json") or (suffix != ".tsv" and _JSON_START.match(text)):
        return read_json(path, text)
    return with_header(path, _filled(path, delimited_rows(path, text)), layout)


def _filled(path: Path, rows: Iterable[Sequence[str]]) -> list[Row]:
    filled: list[Row] = []
    through_last_filled = 0
    for count, row in enumerate(rows, 1):
        if not is_blank(row):
            filled.append(tuple(row))
            through_last_filled = count
            limits.check_rows(path, len(filled) - limits.MAX_ROWS_ABOVE_HEADER - 1)
    if blank := through_last_filled - len(filled):
        log.info("%s: row numbers do not count %s.", path, counted(blank, "blank row"))
    return filled

"""The formats that name their columns: JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from bench.core.errors import BenchError, describe
from bench.data.tables import limits
from bench.data.tables.table import Row, Table
from bench.data.tables.values import cell_text

# Decimal keeps 1.10 apart from 1.1.
_JSON = json.JSONDecoder(parse_float=Decimal, strict=False)


def read_json(path: Path, text: str) -> Table:
    """One object a line, or one array of objects."""
    places: dict[str, None] = {}
    rows: list[Row] = []
    for number, record in enumerate(_json_values(path, text), 1):
        if not isinstance(record, dict):
            raise BenchError(
                f'{path}, row {number}: expected an object, such as {{"text": "…", "label": "…"}}.'
            )
        limits.check_rows(path, number)
        if not record.keys() <= places.keys():
            places |= dict.fromkeys(record)
            if len(places) > limits.MAX_JSON_KEYS:
                raise BenchError(
                    f"{path} has more keys than the limit of {limits.MAX_JSON_KEYS:,}. "
                    "Write one object a row, with the same keys in each."
                )
        rows.append(tuple([cell_text(record.get(key)) for key in places]))
    padded = [row + ("",) * (len(places) - len(row)) for row in rows]
    return Table(path, tuple(map(cell_text, places)), padded)


def _json_values(path: Path, text: str) -> Iterator[object]:
    is_array = text.lstrip().startswith("[")
    for above, piece in enumerate([text] if is_array else text.split("\n")):
        if not piece.strip():
            continue
        try:
            value = _JSON.decode(piece)
        except json.JSONDecodeError as error:
            raise BenchError(
                f"{path}, line {above + error.lineno}: not valid JSON ({error.msg}). "
                "Write one whole object on each line."
            ) from error
        yield from value if is_array else [value]


def read_parquet(path: Path) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    rows: list[Row] = []
    try:
        with ParquetFile(path) as file:
            limits.check_rows(path, file.metadata.num_rows)
            size = 0
            for batch in file.iter_batches(batch_size=4096):
                limits.check_bytes(path, size := size + batch.nbytes)
                columns = (map(cell_text, column.to_pylist()) for column in batch.columns)
                rows += zip(*columns, strict=True)
            return Table(path, tuple(file.schema_arrow.names), rows)
    except (pyarrow.ArrowException, OSError) as error:
        raise BenchError(
            f"{path} is not a whole Parquet file ({describe(error)}). Export it again."
        ) from error

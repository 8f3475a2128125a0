from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from bench.api import BenchError, Examples, Noise
from bench_plugins.noises.matrix_file import read_matrix

# Published matrices are rounded to two decimals.
_ROUNDING = 0.0201


class Matrix(Noise):
    """Redraws each label from its class's row of a transition matrix, inline or in a CSV file."""

    name = "matrix"
    example_options = {"matrix": (0.1 + 0.6 * np.eye(4)).tolist()}
    matrix: tuple[tuple[float, ...], ...] | None = None
    path: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.matrix is None) == (self.path is None):
            raise ValueError("give either matrix, a list of rows, or path, a CSV file")
        return self

    def input_files(self) -> Sequence[Path]:
        return () if self.path is None else (Path(self.path).expanduser(),)

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        rows = self.matrix
        if rows is None:
            rows = read_matrix(self.input_files()[0], examples.classes)
        labels = examples.labels.copy()
        for label, chances in enumerate(_transitions(rows, examples.classes)):
            members = examples.labels == label
            labels[members] = rng.choice(len(chances), members.sum(), p=chances)
        return labels


def _transitions(rows: Sequence[Sequence[float]], classes: Sequence[str]) -> np.ndarray:
    size = len(classes)
    if len(rows) != size or any(len(row) != size for row in rows):
        raise BenchError(
            f"the matrix must have {size} rows of {size} numbers, for {', '.join(classes)}."
        )
    matrix = np.array(rows, dtype=np.float64)
    for name, row in zip(classes, matrix, strict=True):
        if not (row >= 0).all() or abs(row.sum() - 1) > _ROUNDING:
            raise BenchError(
                f"the row of class {name} must be shares from 0 to 1 that add up to 1, but it is "
                f"{', '.join(f'{share:g}' for share in row)}. Rows are true classes, and columns "
                "given labels."
            )
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))

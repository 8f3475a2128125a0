"""A few rows times a matrix that every step shares.

BLAS copies that matrix into its own layout at each call, which for so few rows takes as long as
the product. Here it is copied once, into panels of columns.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bench_plugins.model_parts.kernels import helper

# On x86, a tile's sums fill eight registers: as many as a core can work on at once.
_ROWS = 4
_COLUMNS = 32 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16


@helper
def prepared(matrix: np.ndarray, most_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Its panels, and room for the product, in whole tiles."""
    depth, width = matrix.shape
    count = -(-width // _COLUMNS)
    # A vector that lies across two cache lines takes twice as long to load.
    spare = np.zeros(count * depth * _COLUMNS + 16, np.float32)
    first = -np.int64(spare.ctypes.data) % 64 // 4
    panels = spare[first : first - 16].reshape(count, depth, _COLUMNS)
    for index, panel in enumerate(panels):
        columns = matrix[:, index * _COLUMNS : (index + 1) * _COLUMNS]
        for row in range(depth):
            for column in range(columns.shape[1]):
                panel[row, column] = columns[row, column]
    return panels, np.zeros((most_rows + _ROWS, count * _COLUMNS), np.float32)


@helper
def multiply(left: np.ndarray, rows: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """Writes `left[rows] @ matrix` to the top left of `out`, and zeros up to a whole tile."""
    for index, panel in enumerate(panels):
        for first in range(0, len(rows), _ROWS):
            _tile(left, rows[first:], panel, out[first:, index * _COLUMNS :])


@intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, left: Any, rows: Any, panel: Any, out: Any) -> Any:
    """`multiply` for one tile. Given plain loops, LLVM would keep the sums in memory."""

    def generate(context: Any, build: Any, signature: Any, values: Any) -> None:
        whole, vector = cgutils.intp_t, ir.VectorType(ir.FloatType(), _COLUMNS)
        spread = ir.VectorType(ir.IntType(32), _COLUMNS)(None)
        left, rows, panel, out = (
            (kind, context.make_array(kind)(context, build, value))
            for kind, value in zip(signature.args, values, strict=True)
        )

        def place(array: Any, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, build, *array, index)

        def whole_row(array: Any, row: Any) -> Any:
            return build.bitcast(place(array, row, whole(0)), vector.as_pointer())

        count, depth = (build.extract_value(array.shape, 0) for _, array in (rows, panel))
        # Where the rows run out, the tile repeats its first, and gives zeros for it.
        real = [build.icmp_signed("<", whole(i), count) for i in range(_ROWS)]
        picks = (build.select(is_real, whole(i), whole(0)) for i, is_real in enumerate(real))
        tile = [build.load(place(rows, pick)) for pick in picks]
        sums = [cgutils.alloca_once_value(build, vector(None)) for _ in tile]
        with cgutils.for_range(build, depth) as loop:
            right = build.load(whole_row(panel, loop.index), align=4)
            for row, total in zip(tile, sums, strict=True):
                one = build.load(place(left, row, loop.index))
                one = build.insert_element(vector(None), one, whole(0))
                term = build.fmul(build.shuffle_vector(one, one, spread), right, flags=["contract"])
                build.store(build.fadd(build.load(total), term, flags=["contract"]), total)
        for i, total in enumerate(sums):
            result = build.select(real[i], build.load(total), vector(None))
            build.store(result, whole_row(out, whole(i)), align=4)

    return types.void(left, rows, panel, out), generate

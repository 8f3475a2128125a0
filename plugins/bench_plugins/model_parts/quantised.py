"""A frozen linear layer whose product is taken in int8, on a CPU.

Each token has its own scale, so a text's vector does not depend on the rest of its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from bench_plugins.model_parts.kernels import kernel


def quantise_layer(layer: nn.Linear) -> None:
    weight, weight_scales = _quantised(layer.weight.detach())
    bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
    # Copied, since torch misreads the strides of a transposed single column.
    columns = weight.T.clone(memory_format=torch.contiguous_format)

    def forward(input: Tensor) -> Tensor:
        rows, scales = _quantised(input.reshape(-1, input.shape[-1]))
        sums = torch._int_mm(rows, columns)
        _rescale(sums.numpy(), scales, weight_scales, bias.numpy())
        return sums.view(torch.float32).view(*input.shape[:-1], -1)

    layer.forward = forward  # type: ignore[method-assign]


def _quantised(rows: Tensor) -> tuple[Tensor, np.ndarray]:
    levels, scales = _round(rows.contiguous().numpy())
    return torch.from_numpy(levels), scales


@kernel("f4[:, ::1],")
def _round(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row as multiples of its scale, which is its largest magnitude over 127."""
    levels, scales = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    # Magnitudes are ordered as their bits are, and a maximum of integers can use vector code.
    bits = rows.view(np.int32)
    for row in range(len(rows)):
        largest = np.int32(0)
        for i in range(rows.shape[1]):
            largest = max(largest, np.int32(bits[row, i] & 0x7FFFFFFF))
        scales[row] = np.int32(largest).view(np.float32) / 127 + 1e-30
        inverse = np.float32(1 / scales[row])
        for i in range(rows.shape[1]):
            levels[row, i] = np.int32(np.rint(rows[row, i] * inverse))
    return levels, scales


@kernel("i4[:, ::1], f4[::1], f4[::1], f4[::1]")
def _rescale(sums: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, bias: np.ndarray) -> None:
    """Writes the bits of the float32 results over the sums."""
    for row in range(len(sums)):
        for i in range(sums.shape[1]):
            result = np.float32(sums[row, i]) * by_row[row] * by_column[i] + bias[i]
            sums[row, i] = np.float32(result).view(np.int32)

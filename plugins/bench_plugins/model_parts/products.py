"""Matrix products on a CPU, by the library that is quickest there."""

import torch
from torch import Tensor, nn

_CPU: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
_ONEDNN_IS_WIDE = (
    torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
)
MKL_IS_SLOW = _ONEDNN_IS_WIDE and bool(_CPU.get("sse4a"))  # Only AMD's processors have that.
"""torch multiplies float32 with MKL, which uses AVX-512 on Intel's processors alone."""


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias`, for code that computes its own gradients."""
    if _by_onednn(left):
        # With gaps between its rows, oneDNN would fall back to a plain loop.
        weight = right.T if right.T.is_contiguous() else right.contiguous().T
        result: Tensor = torch.ops.mkldnn._linear_pointwise(left, weight, bias, "none", [], "")
        return result
    return left @ right if bias is None else torch.addmm(bias, left, right)


def freeze_layout(layer: nn.Linear, usual_rows: int) -> None:
    """Keeps a copy of a frozen layer's weight in oneDNN's layout, which else each product makes."""
    weight, ops = layer.weight.detach(), torch.ops.mkldnn
    is_low = weight.dtype == torch.bfloat16 and _ONEDNN_IS_WIDE and ops._is_mkldnn_bf16_supported()
    if weight.is_cpu and (is_low or _by_onednn(weight)):
        packed, bias = ops._reorder_linear_weight(weight, usual_rows), layer.bias

        def forward(input: Tensor) -> Tensor:
            rows = input.numel() // input.shape[-1]
            padded = weight.new_empty(rows + spare_rows(rows, weight.dtype), input.shape[-1])
            padded[:rows].view(input.shape).copy_(input)
            padded[rows:] = 0
            output: Tensor = ops._linear_pointwise(padded, packed, bias, "none", [], "")
            return output[:rows].view(*input.shape[:-1], -1)

        layer.forward = forward  # type: ignore[method-assign]


def transposed(left: Tensor) -> Tensor:
    """`left.T`, for several products. oneDNN would copy it in each, and more slowly than numpy."""
    return torch.from_numpy(left.numpy().T.copy()) if _by_onednn(left) else left.T


def _by_onednn(left: Tensor) -> bool:
    return left.dtype == torch.float32 and MKL_IS_SLOW and left.numel() > 0


def product_dtype() -> torch.dtype:
    """The type that autocast asks for."""
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32


def spare_rows(rows: int, dtype: torch.dtype) -> int:
    """How many to add to an operand, so that few shapes arise: at most 16 as the rows double.

    For each new shape oneDNN compiles a kernel, which takes a millisecond and keeps a megabyte.
    """
    by_onednn = dtype == torch.bfloat16 or (dtype == torch.float32 and MKL_IS_SLOW)
    return -rows % 2 ** max(4, rows.bit_length() - 5) if by_onednn else 0

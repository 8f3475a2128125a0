"""Matrix products on a CPU, by the library that is quickest there."""

import torch
from torch import Tensor

_CPU: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
MKL_IS_SLOW = (
    bool(_CPU.get("sse4a"))  # Only AMD's processors have it.
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()
)
"""torch multiplies float32 with MKL, which uses AVX-512 on Intel's processors alone."""


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias`, for code that computes its own gradients."""
    if _by_onednn(left):
        # With gaps between its rows, oneDNN would fall back to a plain loop.
        weight = right.T if right.T.is_contiguous() else right.contiguous().T
        result: Tensor = torch.ops.mkldnn._linear_pointwise(left, weight, bias, "none", [], "")
        return result
    return left @ right if bias is None else torch.addmm(bias, left, right)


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

"""Loops over single tokens, compiled by numba: in torch their calls outlast their arithmetic.

They compute in float32, and check no index.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch
from torch import Tensor

from bench.api import Tokens

# Full `fastmath` would lose the nan by which a run that diverges is known.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True}
_F = TypeVar("_F", bound=Callable[..., Any])


def fits_kernels(vectors: Tensor, tokens: Tokens) -> bool:
    """Whether they can take these, as the vectors of those tokens."""
    is_float = vectors.is_cpu and vectors.dtype == torch.float32
    return (
        is_float and tokens.lengths.dtype == np.int64 and 0 < len(vectors) == tokens.lengths.sum()
    )


def kernel(types: str) -> Callable[[_F], _F]:
    """For a function that Python calls with those types.

    It is compiled at import, so that no epoch is timed with that, and then kept on disk.
    """

    def compiled(function: _F) -> _F:
        # numba watches the function's own file alone, and would miss a change to a helper's.
        sources = [Path(__file__), *sorted(Path(function.__code__.co_filename).parent.glob("*.py"))]
        function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):x}"
        try:
            return cast(_F, numba.njit(f"({types})", cache=True, **_OPTIONS)(function))
        except (RuntimeError, OSError):  # No folder can hold the code.
            return cast(_F, numba.njit(f"({types})", **_OPTIONS)(function))

    return compiled


def helper(function: _F) -> _F:
    """A function for kernels to call."""
    return cast(_F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))

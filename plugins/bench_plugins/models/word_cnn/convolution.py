"""The word-CNN's encoder: convolution, ReLU and max over time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from bench.api import Tokens
from bench_plugins.model_parts.kernels import fits_kernels, kernel
from bench_plugins.model_parts.pooling import max_by_text
from bench_plugins.model_parts.products import product, product_dtype, spare_rows


class MaxConvolution(nn.Module):
    """`nn.Conv1d` at several widths, ReLU, and the maximum over each text's own windows.

    A text shorter than a filter is extended with zero vectors to fill one window.
    """

    def __init__(
        self, input_width: int, filters: int = 300, widths: Sequence[int] = (3, 4, 5)
    ) -> None:
        super().__init__()
        self.width = filters * len(widths)
        layers = [nn.Conv1d(input_width, filters, width) for width in widths]
        # Held as (filters, width, input), so that a filter is laid out like a run of vectors.
        self.weights = nn.ParameterList(
            layer.weight.detach().transpose(1, 2).contiguous() for layer in layers
        )
        self.bias = nn.Parameter(torch.cat([layer.state_dict()["bias"] for layer in layers]))

    def forward(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """(tokens, input width) to (texts, `self.width`)."""
        return (self.unpadded if fits_kernels(vectors, tokens) else self.padded)(vectors, tokens)

    def unpadded(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """The CPU path: one matrix product per width, over real windows only."""
        lengths = tokens.lengths
        # Each text gets room for the widest filter.
        room = np.maximum(lengths, max(weight.shape[1] for weight in self.weights))
        firsts = room.cumsum() - room
        rows = torch.from_numpy(_runs(firsts, lengths))
        extended = vectors.new_zeros(room.sum(), vectors.shape[1]).index_copy_(0, rows, vectors)
        peaks = []
        for weight in self.weights:
            counts = np.maximum(lengths - weight.shape[1] + 1, 1)
            peaks.append(_MaxResponse.apply(extended, weight, _runs(firsts, counts), counts))  # type: ignore[no-untyped-call]
        return self._activate(peaks)

    def padded(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """The accelerator path: library convolutions on a padded batch."""
        batch, _ = tokens.pad(vectors, max(weight.shape[1] for weight in self.weights))
        peaks = []
        for weight in self.weights:
            responses = functional.conv1d(batch.transpose(1, 2), weight.transpose(1, 2))
            starts = torch.arange(responses.shape[2], device=vectors.device)
            last_start = (tokens.device_lengths - weight.shape[1]).clamp(min=0)
            outside = starts > last_start[:, None, None]
            peaks.append(responses.masked_fill(outside, -torch.inf).max(2).values)
        return self._activate(peaks)

    def _activate(self, peaks: list[Tensor]) -> Tensor:
        # Bias and ReLU keep the order of responses, so they can wait until after the maximum.
        return torch.relu(torch.cat(peaks, 1) + self.bias)


def _runs(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts` numbers in a row from each of `firsts`."""
    shifts = firsts + counts - counts.cumsum()
    return np.asarray(np.arange(counts.sum()) + shifts.repeat(counts))


class _MaxResponse(torch.autograd.Function):
    """Each filter's largest response to each text's windows. Only that window has a gradient.

    A window is a run of `vectors` from one of `starts`; each text has `counts` of them. Under
    autocast, the responses alone are computed in the lower precision.
    """

    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, filters: Tensor, starts: np.ndarray, counts: np.ndarray
    ) -> Tensor:
        low, each = product_dtype(), vectors.shape[1]
        places = torch.from_numpy(np.resize(starts, len(starts) + spare_rows(len(starts), low)))
        runs = vectors.to(low).view(-1).unfold(0, filters.shape[1] * each, each)
        windows = runs.index_select(0, places)
        responses = product(windows, filters.flatten(1).to(low).T).float()
        peaks, winners = max_by_text(responses.numpy(), counts)
        ctx.winners, ctx.offsets = winners, starts * each
        ctx.save_for_backward(vectors, filters)
        return torch.from_numpy(peaks)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        vectors, filters = (tensor.detach() for tensor in ctx.saved_tensors)
        won, shares = ctx.offsets[ctx.winners], grad.numpy()
        d_filters, d_vectors = filters.new_empty(filters.shape), None
        _filter_gradient(shares, won, vectors.view(-1).numpy(), d_filters.flatten(1).numpy())
        if ctx.needs_input_grad[0]:
            d_vectors = torch.zeros_like(vectors)
            _vector_gradient(
                shares, won, filters.flatten(1).contiguous().numpy(), d_vectors.view(-1).numpy()
            )
        return d_vectors, d_filters, None, None


@kernel("f4[:, :], i8[:, ::1], f4[::1], f4[:, ::1]")
def _filter_gradient(
    grad: np.ndarray, won: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """A filter's is a weighted sum of the windows that won, which begin at `vectors[won]`."""
    shares, starts = np.zeros(len(grad) + 4, np.float32), np.zeros(len(grad) + 4, np.int64)
    for column in range(len(out)):
        # ReLU and dropout leave many weights at zero, and those are skipped.
        live = 0
        for text in range(len(grad)):
            shares[live], starts[live] = grad[text, column], won[text, column]
            live += shares[live] != 0
        shares[live:] = 0
        total = out[column]
        total[:] = 0
        # Four at a time, since the sums take longer to store than to compute.
        for n in range(0, live, 4):
            a, b, c, d = shares[n], shares[n + 1], shares[n + 2], shares[n + 3]
            w, x = vectors[starts[n] :], vectors[starts[n + 1] :]
            y, z = vectors[starts[n + 2] :], vectors[starts[n + 3] :]
            for i in range(len(total)):
                total[i] = total[i] + a * w[i] + b * x[i] + c * y[i] + d * z[i]


@kernel("f4[:, :], i8[:, ::1], f4[:, ::1], f4[::1]")
def _vector_gradient(
    grad: np.ndarray, won: np.ndarray, filters: np.ndarray, out: np.ndarray
) -> None:
    for column in range(len(filters)):
        for text in range(len(grad)):
            share, window = grad[text, column], out[won[text, column] :]
            if share:
                for i in range(filters.shape[1]):
                    window[i] += share * filters[column, i]

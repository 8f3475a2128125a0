"""One direction of an LSTM layer on a CPU, for texts that are stored end to end.

Whatever does not wait for another step is one product over all tokens. The gates of `nn.LSTM`
(i, f, g, o) are here write, keep, new and show.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from bench_plugins.model_parts.kernels import helper, kernel
from bench_plugins.model_parts.products import product, product_dtype, transposed
from bench_plugins.models.word_lstm.small_products import multiply, prepared

# With a plain number in it, numba would compute an expression in float64.
_ONE, _HALF, _SATURATED = np.float32(1), np.float32(0.5), np.float32(9)


class LstmPass(torch.autograd.Function):
    """(tokens, input width) to (tokens, hidden). Rows past the last text give zeros.

    `step` is 1, or -1 to read each text from its end. Under autocast, the products over all
    tokens take its precision, and the time loop does not.
    """

    @staticmethod
    def forward(
        ctx: Any,
        values: Tensor,
        lengths: np.ndarray,
        step: int,
        weight_ih: Tensor,
        weight_hh: Tensor,
        bias: Tensor,
    ) -> Tensor:
        low = product_dtype()
        values, weight_ih = values.to(low), weight_ih.to(low)
        gates = product(values, weight_ih.T, bias.to(low)).float()
        longest_first = np.argsort(-lengths)
        ends, lengths = lengths.cumsum()[longest_first], lengths[longest_first]
        ctx.texts = ends - (lengths if step == 1 else 1), lengths, step
        states, *ctx.history = _forward(gates.numpy(), weight_hh.detach().numpy(), *ctx.texts)
        ctx.save_for_backward(values, gates, weight_ih, weight_hh)
        return torch.from_numpy(states)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        values, gates, weight_ih, weight_hh = ctx.saved_tensors
        last_states, last_cells, squashed = ctx.history
        arrays = grad.contiguous().numpy(), gates.numpy(), weight_hh.detach().numpy()
        d_gates = torch.from_numpy(_backward(*arrays, last_cells, squashed, *ctx.texts))
        d_bias, d_gates = d_gates.sum(0), d_gates.to(values.dtype)
        d_values = product(d_gates, weight_ih) if ctx.needs_input_grad[0] else None
        by_gate = transposed(d_gates)
        d_weight_hh = product(by_gate, torch.from_numpy(last_states).to(values.dtype))
        return d_values, None, None, product(by_gate, values), d_weight_hh, d_bias


@helper
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, since numba's own tanh takes one number at a time."""
    x = _SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x
    square, above, below = x * x, np.float32(29), _ONE
    for odd in range(27, 0, -2):
        above, below = np.float32(odd) * above + square * below, above
    return x * below / above


@helper
def _sigmoid(x: Any) -> Any:
    return _HALF + _HALF * _tanh(_HALF * x)


@helper
def _quarters(gates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    n = len(gates) // 4
    return gates[:n], gates[n : 2 * n], gates[2 * n : 3 * n], gates[3 * n :]


@helper
def _tokens_at(time: int, firsts: np.ndarray, lengths: np.ndarray, step: int) -> np.ndarray:
    tokens = np.empty(len(firsts), np.int64)
    count = 0
    while count < len(lengths) and lengths[count] > time:
        tokens[count] = firsts[count] + step * time
        count += 1
    return tokens[:count]


@kernel("f4[:, ::1], f4[:, ::1], i8[::1], i8[::1], i8")
def _forward(
    gates: np.ndarray, weight_hh: np.ndarray, firsts: np.ndarray, lengths: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Turns projected inputs into `gates` in place. The texts come longest first.

    Gives each token's state, the state and the cell before it, and the tanh of its cell.
    """
    width = weight_hh.shape[1]
    results = np.empty((4, len(gates), width), np.float32)
    results[:, lengths.sum() :] = 0
    states, last_states, last_cells, squashed = results[0], results[1], results[2], results[3]
    cells = np.zeros((len(firsts), width), np.float32)
    panels, recurrent = prepared(weight_hh.T, len(firsts))
    for time in range(lengths[0]):
        tokens = _tokens_at(time, firsts, lengths, step)
        for token in tokens:
            for i in range(width):
                last_states[token, i] = states[token - step, i] if time else 0
        if time:
            multiply(last_states, tokens, panels, recurrent)
        for text, token in enumerate(tokens):
            gate, added, cell = gates[token], recurrent[text], cells[text]
            for i in range(4 * width):
                gate[i] = gate[i] + added[i]
            write, keep, new, show = _quarters(gate)
            for i in range(2 * width):
                gate[i] = _sigmoid(gate[i])
            for i in range(width):
                new[i], show[i] = _tanh(new[i]), _sigmoid(show[i])
            for i in range(width):
                last_cells[token, i] = cell[i]
                cell[i] = keep[i] * cell[i] + write[i] * new[i]
            for i in range(width):
                squashed[token, i] = _tanh(cell[i])
                states[token, i] = show[i] * squashed[token, i]
    return states, last_states, last_cells, squashed


@kernel("f4[:, ::1], " * 5 + "i8[::1], i8[::1], i8")
def _backward(
    d_states: np.ndarray,
    gates: np.ndarray,
    weight_hh: np.ndarray,
    last_cells: np.ndarray,
    squashed: np.ndarray,
    firsts: np.ndarray,
    lengths: np.ndarray,
    step: int,
) -> np.ndarray:
    """The gradient of the projected inputs."""
    width = weight_hh.shape[1]
    d_gates = np.empty(gates.shape, np.float32)
    d_gates[lengths.sum() :] = 0
    d_cells = np.zeros((len(firsts), width), np.float32)
    # `multiply` leaves a text's row zero until the loop, going back, has passed its last token.
    panels, from_later = prepared(weight_hh, len(firsts))
    for time in range(lengths[0] - 1, -1, -1):
        tokens = _tokens_at(time, firsts, lengths, step)
        for text, token in enumerate(tokens):
            write, keep, new, show = _quarters(gates[token])
            d_write, d_keep, d_new, d_show = _quarters(d_gates[token])
            d_cell, tanh = d_cells[text], squashed[token]
            for i in range(width):
                d_shown = (d_states[token, i] + from_later[text, i]) * show[i]
                d_show[i] = d_shown * tanh[i] * (_ONE - show[i])
                d_cell[i] += d_shown * (_ONE - tanh[i] * tanh[i])
            for i in range(width):
                d_written = d_cell[i] * write[i]
                d_write[i] = d_written * new[i] * (_ONE - write[i])
                d_new[i] = d_written * (_ONE - new[i] * new[i])
            for i in range(width):
                d_cell[i] *= keep[i]
                d_keep[i] = d_cell[i] * last_cells[token, i] * (_ONE - keep[i])
        if time:
            multiply(d_gates, tokens, panels, from_later)
    return d_gates

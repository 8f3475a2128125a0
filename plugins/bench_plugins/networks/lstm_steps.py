"""The time loop of an LSTM layer on a CPU, for both directions at once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class LstmSteps(torch.autograd.Function):
    """Projected inputs (directions, rows, 4 × hidden) to states (directions, rows, hidden).

    Rows are ordered as in a `PackedSequence`: step `t` owns the next `sizes[t]`, longest text
    first. `weight` is (directions, 4 × hidden, hidden), with gates in the order of `nn.LSTM`.
    Whatever does not depend on the step before is computed for all rows at once.
    """

    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, sizes: list[int]) -> Tensor:
        gates = projected.clone()
        cells, squashed, states = (
            gates.new_empty(*gates.shape[:2], weight.shape[2]) for _ in range(3)
        )
        recurrent = weight.transpose(1, 2).contiguous()
        parts = (gates, *gates.chunk(4, 2), cells, squashed, states)
        last_cell = last_state = None
        for size, gate, write, keep, new, show, cell, squash, state in zip(
            sizes, *(part.split_with_sizes(sizes, 1) for part in parts), strict=True
        ):
            if last_state is not None:
                gate.baddbmm_(last_state[:, :size], recurrent)
            new.add_(new)
            gate.sigmoid_()
            new.add_(new).sub_(1)
            torch.mul(write, new, out=cell)
            if last_cell is not None:
                cell.addcmul_(keep, last_cell[:, :size])
            torch.tanh(cell, out=squash)
            torch.mul(show, squash, out=state)
            last_cell, last_state = cell, state
        ctx.sizes = sizes
        ctx.save_for_backward(weight, gates, cells, squashed, states)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        weight, gates, cells, squashed, states = ctx.saved_tensors
        sizes = ctx.sizes
        first = sizes[0]
        before = torch.from_numpy(
            np.arange(first, sum(sizes)) - np.repeat(np.array(sizes[:-1], np.int64), sizes[1:])
        )
        write, keep, new, show = gates.chunk(4, 2)
        grad_gates = torch.addcmul(gates, gates, gates, value=-1)
        grad_write, grad_keep, grad_new, grad_show = grad_gates.chunk(4, 2)
        grad_write.mul_(new)
        grad_keep[:, :first] = 0
        grad_keep[:, first:].mul_(cells.index_select(1, before))
        torch.addcmul(write, write * new, new, value=-1, out=grad_new)
        grad_show.mul_(squashed)
        grad_cells = torch.addcmul(show, states, squashed, value=-1)
        grad_states = grad.clone(memory_format=torch.contiguous_format)
        inner = grad_gates.unflatten(2, (4, -1))[:, :, :3]
        parts = (grad_gates, inner, grad_show, grad_cells, grad_states, keep)
        steps = list(zip(*(part.split_with_sizes(sizes, 1) for part in parts), strict=True))
        later = None
        for d_gate, d_inner, d_show, d_cell, d_state, kept in reversed(steps):
            if later is not None:
                d_state[:, : later[0].shape[1]].baddbmm_(later[0], weight)
            d_cell.mul_(d_state)
            if later is not None:
                d_cell[:, : later[0].shape[1]].addcmul_(later[1], later[2])
            d_inner.mul_(d_cell.unsqueeze(2))
            d_show.mul_(d_state)
            later = d_gate, d_cell, kept
        grad_weight = grad_gates[:, first:].transpose(1, 2) @ states.index_select(1, before)
        return grad_gates, grad_weight, None

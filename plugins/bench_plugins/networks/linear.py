"""A linear layer for wide weights and small batches."""

import torch
from torch import Tensor, nn


class Linear(nn.Module):
    """`nn.Linear` on (rows, input width), with its weight held as (input, output).

    Where the output is much the wider, MKL computes the weight's gradient faster in this layout.
    """

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        initial = nn.Linear(input_width, output_width)
        self.weight = nn.Parameter(initial.weight.detach().T.contiguous())
        self.bias = initial.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)

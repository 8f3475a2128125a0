"""The word-LSTM's encoder: a bidirectional LSTM and max over time."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import PackedSequence

from bench.api import Tokens
from bench_plugins.model_parts.dropout import Dropout
from bench_plugins.model_parts.kernels import fits_kernels
from bench_plugins.model_parts.pooling import max_by_text
from bench_plugins.model_parts.products import product_dtype, spare_rows
from bench_plugins.models.word_lstm.lstm_steps import LstmPass


class MaxBiLstm(nn.Module):
    """A bidirectional `nn.LSTM`, and the maximum over each text's own positions."""

    def __init__(
        self, input_width: int, hidden: int = 150, layers: int = 2, dropout: float = 0.3
    ) -> None:
        super().__init__()
        self.width = 2 * hidden
        between = dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(input_width, hidden, layers, dropout=between, bidirectional=True)
        self.dropout = Dropout(between)

    def forward(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """(tokens, input width) to (texts, `self.width`)."""
        return (self.stepped if fits_kernels(vectors, tokens) else self.packed)(vectors, tokens)

    def stepped(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """The CPU path: the weights of `self.lstm` in a time loop of our own."""
        values = pad(vectors, (0, 0, 0, spare_rows(len(vectors), product_dtype())))
        weights = iter(self.lstm.all_weights)
        for layer in range(self.lstm.num_layers):
            if layer:
                values = self.dropout(values)
            both = [
                LstmPass.apply(values, tokens.lengths, step, ih, hh, torch.add(*biases))  # type: ignore[no-untyped-call]
                for step, (ih, hh, *biases) in zip((1, -1), weights, strict=False)
            ]
            values = torch.cat(both, 1)
        _, winners = max_by_text(values.detach().numpy(), tokens.lengths)
        return values.gather(0, torch.from_numpy(winners))

    def packed(self, vectors: Tensor, tokens: Tokens) -> Tensor:
        """The accelerator path: `nn.LSTM` itself, on a packed batch."""
        lengths = tokens.lengths
        longest_first = np.argsort(-lengths, kind="stable")
        steps, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
        read = (lengths.cumsum() - lengths)[longest_first[ranks]] + steps
        rows = torch.from_numpy(np.stack([read, read.argsort()]))
        # Only CUDA takes its own copy of the host's memory before it returns.
        order, places = rows.to(vectors.device, non_blocking=vectors.is_cuda)
        inputs = PackedSequence(vectors.index_select(0, order), torch.tensor(np.bincount(steps)))
        # Any autocast runs cuDNN's LSTM in float16, whose small gradients would vanish.
        with torch.autocast("cuda", enabled=False):
            states, _ = self.lstm(inputs)
        batch, real = tokens.pad(states.data.index_select(0, places))
        return batch.masked_fill(~real[:, :, None], -torch.inf).max(1).values

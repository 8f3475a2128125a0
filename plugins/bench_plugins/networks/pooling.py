"""Max over time, for rows that are stored text after text with no padding."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def winning_rows(values: Tensor, counts: np.ndarray) -> Tensor:
    """The row of `values` with each text's maximum in each column: (texts, columns). CPU only.

    Text `i` owns the next `counts[i]` rows. The first of equal rows wins.
    """
    longest = int(counts.max())
    starts = (counts.cumsum() - counts)[:, None]
    # Repeating a text's last row pads it without changing its maximum.
    rows = starts + np.minimum(np.arange(longest), counts[:, None] - 1)
    padded = values.detach().index_select(0, torch.from_numpy(rows.ravel()))
    # Channels-last pooling is vectorised; `argmax` is not.
    image = padded.view(len(counts), longest, 1, -1).permute(0, 3, 1, 2)
    _, steps = functional.max_pool2d(image, (longest, 1), return_indices=True)
    winners: Tensor = steps.flatten(1) + torch.from_numpy(starts)
    return winners

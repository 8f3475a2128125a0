"""Max over time, for rows that are stored text after text with no padding."""

import numpy as np

from bench_plugins.model_parts.kernels import kernel


@kernel("f4[:, ::1], i8[:]")
def max_by_text(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each text's maximum in each column, and its row in `values`: (texts, columns).

    Text `i` owns the next `counts[i]` rows. The first of equal rows wins, and nan beats all.
    """
    peaks = np.empty((len(counts), values.shape[1]), np.float32)
    winners = np.empty(peaks.shape, np.int64)
    start = 0
    for text, count in enumerate(counts):
        peak, winner = peaks[text], winners[text]
        peak[:], winner[:] = -np.inf, start
        for row in range(start, start + count):
            candidates = values[row]
            for i in range(len(peak)):
                value, best, holder = candidates[i], peak[i], winner[i]
                wins = (value > best) | (value != value)
                peak[i] = value if wins else best
                winner[i] = row if wins else holder
        start += count
    return peaks, winners

from typing import Literal

import numpy as np

from bench.api import BenchError, Examples, Noise
from bench_plugins.noises.flipping import flip, matching

_NAMES = {"ap": ["AP"], "reuters": ["Reuters"], "either": ["AP", "Reuters"]}


class Agency(Noise):
    """Flips every text that names the news agency AP, Reuters, or either."""

    name = "agency"
    source: Literal["ap", "reuters", "either"] = "either"

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        names = _NAMES[self.source]
        rows = np.flatnonzero(matching(examples, rf"\b(?:{'|'.join(names)})\b"))
        if not len(rows):
            raise BenchError(
                f"no text has the word {' or '.join(names)}, so no label would change. "
                "It is meant for news, such as ag-news."
            )
        return flip(examples, rows, rng)

import numpy as np

from bench.api import Examples, Noise


class NoNoise(Noise):
    """Leaves the labels as they are."""

    name = "none"

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        return examples.labels.copy()

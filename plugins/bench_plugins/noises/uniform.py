import numpy as np

from bench.api import Examples, Noise
from bench_plugins.noises.flipping import flip


class Uniform(Noise):
    """Moves a random share of the labels to other classes."""

    name = "random"
    rate: float = 0.2

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        rows = rng.choice(len(examples), round(self.rate * len(examples)), replace=False)
        return flip(examples, rows, rng)

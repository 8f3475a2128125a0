import numpy as np

from bench.api import Examples, Noise
from bench_plugins.noises.flipping import flip


class Length(Noise):
    """Flips the longest texts, by characters."""

    name = "length"
    rate: float = 0.2

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        lengths = np.array([len(text) for text in examples.texts])
        longest_first = np.lexsort((rng.permutation(len(examples)), -lengths))
        return flip(examples, longest_first[: round(self.rate * len(examples))], rng)

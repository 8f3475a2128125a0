import numpy as np

from bench.api import Examples, Noise


class PairFlip(Noise):
    """Moves a random share of the labels to the next class, and the last class to the first."""

    name = "pair-flip"
    rate: float = 0.2

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        labels = examples.labels.copy()
        rows = rng.choice(len(labels), round(self.rate * len(labels)), replace=False)
        labels[rows] = (labels[rows] + 1) % len(examples.classes)
        return labels

from collections import Counter

import numpy as np
from pydantic import Field

from bench.api import Examples, Noise, hookimpl, split_words


class RareWords(Noise):
    """Flips texts with rare words more often than texts with common ones."""

    name = "rare-words"
    rate: float = 0.2
    sharpness: float = Field(4, ge=0, le=20)

    def corrupt(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        texts = [split_words(text) or [""] for text in examples.texts]
        counts = Counter(word for words in texts for word in words)
        rarity = np.array([np.mean([1 / counts[word] for word in words]) for words in texts])
        odds = rarity**self.sharpness
        count = round(self.rate * len(texts))
        rows = rng.choice(len(texts), count, replace=False, p=odds / odds.sum())
        labels, classes = examples.labels.copy(), len(examples.classes)
        labels[rows] = (labels[rows] + rng.integers(1, classes, count)) % classes
        return labels


@hookimpl
def bench_noises() -> list[type[Noise]]:
    return [RareWords]

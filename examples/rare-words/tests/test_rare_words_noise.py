import numpy as np
from rare_words_noise import RareWords

from bench.api import Examples, check_plugin


def test_it_passes_the_conformance_checks():
    check_plugin(RareWords)


def test_texts_with_rare_words_are_flipped_first():
    texts = ["the cat sat"] * 90 + [f"the word{number} sat" for number in range(10)]
    examples = Examples(texts, np.zeros(100, dtype=int), ["a", "b"])
    labels = RareWords(rate=0.1).corrupt(examples, np.random.default_rng(0))
    assert labels.tolist() == [0] * 90 + [1] * 10

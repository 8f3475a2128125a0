import numpy as np
import pytest
import torch

from bench.api import WordVectors
from bench_plugins.models.word_cnn import WordCnn
from bench_plugins.models.word_lstm import WordLstm

TABLE = np.random.default_rng(0).normal(size=(3, 300)).astype(np.float32)
VECTORS = WordVectors({"cat": 1, "sat": 2}, TABLE)
LONG = "the cat sat " * 20


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (WordCnn(), 300 * 300 * (3 + 4 + 5) + 900 + 901 * 6),
        (WordLstm(), 2 * 2 * 4 * 150 * (300 + 150 + 2) + 301 * 6),
    ],
)
def test_the_default_sizes_are_the_papers_with_frozen_vectors(model, weights):
    network = model.network(model.tokeniser([], VECTORS), 6)
    assert sum(parameter.numel() for parameter in network.parameters()) == weights


@pytest.mark.parametrize("vectors", [VECTORS, None], ids=["frozen", "scratch"])
@pytest.mark.parametrize("model", [WordCnn(), WordLstm()], ids=["cnn", "lstm"])
@pytest.mark.parametrize("text", ["", "cat", "never seen"])
def test_a_short_text_is_predicted_alike_alone_and_beside_a_long_one(model, vectors, text):
    tokeniser = model.tokeniser([LONG], vectors)
    network = model.network(tokeniser, 3).eval()
    torch.testing.assert_close(network(tokeniser([text]))[0], network(tokeniser([LONG, text]))[1])


def test_unknown_words_share_a_vector_and_long_texts_are_cut():
    tokens = WordCnn(max_tokens=4).tokeniser([], VECTORS)(["A Cat never sat down again"])
    np.testing.assert_array_equal(tokens.vectors(), TABLE[[0, 1, 0, 2]])

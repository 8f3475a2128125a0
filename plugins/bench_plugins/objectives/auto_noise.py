"""Where labels are wrong, and what they become: a model too small to memorise rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from bench.api import split_words

LENGTH_BANDS = 32
WORDS_READ = 256
MOST_WORDS = 100
SMALLEST_SHARE = 0.02
"""A word describes texts only if at least this share has it, and this share lacks it."""
INVERSE_PENALTY = 0.3
PRIOR_FLIPS = 5
"""Flips added to every pair of classes, which pulls thin counts towards uniform noise."""
LIKELIHOOD_FLOOR = 1e-4


@dataclass(frozen=True)
class Flips:
    rates: np.ndarray
    """The chance of a wrong label for a text like each row's, whatever its own label says."""
    log_likelihoods: np.ndarray
    """log P(the row's given label | true class, text): (rows, classes)."""


def describe(texts: Sequence[str], *, blank: bool = False) -> sparse.csr_array:
    """Yes-or-no facts about each text: its length, its frequent words and its first word."""
    if blank:
        return sparse.csr_array((len(texts), 0))
    lengths = np.array([len(text) for text in texts])
    edges = np.unique(np.quantile(lengths, np.linspace(0, 1, LENGTH_BANDS + 1)[1:-1]))
    longer = sparse.csr_array(lengths[:, None] > edges)
    return sparse.csr_array(sparse.hstack([longer, _frequent_words(texts)])).astype(np.float64)


def _frequent_words(texts: Sequence[str]) -> sparse.csr_array:
    split = (split_words(text, WORDS_READ) for text in texts)
    # No word holds a space, so the first word's entry cannot clash with another.
    bags = [{*words, *(f"first {word}" for word in words[:1])} for words in split]
    counts = Counter(word for bag in bags for word in bag)
    fewest = SMALLEST_SHARE * len(texts)
    usable = [word for word, count in counts.items() if fewest <= count <= len(texts) - fewest]
    if not usable:
        return sparse.csr_array((len(texts), 0))
    chosen = sorted(usable, key=lambda word: (-counts[word], word))[:MOST_WORDS]
    return sparse.csr_array(CountVectorizer(analyzer=list, vocabulary=chosen).transform(bags))


def fit_flips(
    descriptors: sparse.csr_array, votes: np.ndarray, labels: np.ndarray, classes: int
) -> Flips:
    """Fits the noise as if each row's voted class were its true one."""
    rates = _flip_rates(descriptors, votes, votes != labels, classes)
    into_label = flip_destinations(votes, labels, classes).T[labels]
    likelihoods = np.where(np.arange(classes) == labels[:, None], 1 - rates, rates * into_label)
    return Flips(rates[np.arange(len(votes)), votes], np.log(likelihoods + LIKELIHOOD_FLOOR))


def flip_destinations(votes: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """P(given label | true class, the label is wrong): (true, given)."""
    counts = np.full((classes, classes), float(PRIOR_FLIPS))
    np.add.at(counts, (votes, labels), 1)
    np.fill_diagonal(counts, 0)
    shares: np.ndarray = counts / counts.sum(axis=1, keepdims=True)
    return shares


def _flip_rates(
    descriptors: sparse.csr_array, votes: np.ndarray, wrong: np.ndarray, classes: int
) -> np.ndarray:
    """P(wrong label | descriptors, true class): (rows, classes)."""
    inputs = sparse.hstack([descriptors, sparse.eye_array(classes, format="csr")[votes]])
    # Two blank rows, one right and one wrong, keep the fit defined when all rows are alike.
    inputs = sparse.vstack([inputs, sparse.csr_array((2, inputs.shape[1]))])
    model = LogisticRegression(
        C=INVERSE_PENALTY,
        l1_ratio=1,
        solver="liblinear",
        tol=1e-2,
        intercept_scaling=10,  # liblinear penalises the intercept too; this all but frees it.
        random_state=0,
    ).fit(inputs, np.append(wrong, [False, True]))
    by_descriptor, by_class = np.split(model.coef_[0], [descriptors.shape[1]])
    rates: np.ndarray = expit((descriptors @ by_descriptor)[:, None] + by_class + model.intercept_)
    return rates

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.api import BenchError, Examples
from bench.data.corpora import load_corpus
from bench.data.labels import corrupt_labels
from bench_plugins.datasets.ag_news import AgNews
from bench_plugins.datasets.trec import Trec
from bench_plugins.noises.agency import Agency
from bench_plugins.noises.how_what import HowWhat
from bench_plugins.noises.length import Length
from bench_plugins.noises.none import NoNoise
from bench_plugins.noises.uniform import Uniform

OPENINGS = ["How far", "what is", "Whatever", "However", "Tell me what", "AP -", "cheap (Reuters)"]
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
rates, seeds = st.floats(0, 1), st.integers(0, 1000)


@st.composite
def corpora(draw):
    rng = np.random.default_rng(draw(seeds))
    rows, classes = draw(st.integers(len(OPENINGS), 150)), draw(st.integers(2, 6))
    texts = [OPENINGS[row % len(OPENINGS)] + " x" * rng.integers(6) for row in range(rows)]
    return Examples(texts, rng.integers(classes, size=rows), list("abcdef"[:classes]))


def flipped(noise, examples, seed=0):
    labels = corrupt_labels(noise, examples, seed)
    assert np.array_equal(labels, corrupt_labels(noise, examples, seed))
    return labels != examples.labels


def starting_with(examples, *openings):
    return np.array([text.startswith(openings) for text in examples.texts])


@seeded
@given(corpora(), seeds)
def test_none_changes_nothing(examples, seed):
    assert not flipped(NoNoise(), examples, seed).any()


@seeded
@given(corpora(), rates, seeds)
def test_random_changes_exactly_its_share(examples, rate, seed):
    assert flipped(Uniform(rate=rate), examples, seed).sum() == round(rate * len(examples))


def test_random_spreads_evenly_over_the_other_classes():
    examples = Examples(["x"] * 9000, np.zeros(9000, int), list("abcd"))
    counts = np.bincount(corrupt_labels(Uniform(rate=1), examples, 0))
    assert counts == pytest.approx([0, 3000, 3000, 3000], abs=150)


@seeded
@given(corpora(), st.floats(0, 0.28), seeds)
def test_how_what_takes_a_share_of_all_rows_from_those_openings(examples, rate, seed):
    changed = flipped(HowWhat(rate=rate), examples, seed)
    assert changed.sum() == round(rate * len(examples))
    assert starting_with(examples, "How far", "what is")[changed].all()


@seeded
@given(corpora(), rates, seeds)
def test_length_changes_exactly_the_longest(examples, rate, seed):
    changed = flipped(Length(rate=rate), examples, seed)
    lengths = np.array([len(text) for text in examples.texts])
    assert changed.sum() == round(rate * len(examples))
    assert lengths[changed].min(initial=999) >= lengths[~changed].max(initial=0)


def test_length_breaks_ties_by_the_seed():
    examples = Examples(["same"] * 40, np.zeros(40, int), ["a", "b"])
    assert (flipped(Length(rate=0.5), examples, 0) != flipped(Length(rate=0.5), examples, 1)).any()


@seeded
@given(corpora(), seeds)
def test_agency_changes_every_text_with_the_whole_word(examples, seed):
    for source, openings in {"ap": ["AP"], "reuters": ["cheap"], "either": ["AP", "cheap"]}.items():
        changed = flipped(Agency(source=source), examples, seed)
        assert np.array_equal(changed, starting_with(examples, *openings))


def test_how_what_names_its_ceiling_on_trec(needs_data):
    needs_data("trec")
    with pytest.raises(BenchError, match=r"0\.8 is above the ceiling of 0\.73"):
        corrupt_labels(HowWhat(rate=0.8), load_corpus(Trec()).pool, 0)


def test_agency_rates_on_the_ag_news_sample(needs_data):
    needs_data("ag-news-sample")
    pool = load_corpus(AgNews(path="ag-news-sample")).pool
    shares = [flipped(Agency(source=s), pool).mean() for s in ("ap", "reuters", "either")]
    assert shares == pytest.approx([0.071, 0.112, 0.183], abs=0.001)

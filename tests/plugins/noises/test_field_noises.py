"""pair-flip, matrix, confusion and keyword."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from bench.api import BenchError, Examples
from bench.data.labels import corrupt_labels
from bench_plugins.noises.agency import Agency
from bench_plugins.noises.confusion import Confusion
from bench_plugins.noises.keyword import Keyword
from bench_plugins.noises.matrix import Matrix
from bench_plugins.noises.matrix_file import read_matrix
from bench_plugins.noises.pair_flip import PairFlip

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
rates, seeds = st.floats(0, 1), st.integers(0, 1000)
CLASSES = ("cat", "dog", "eel")
MATRIX = ((0.7, 0.3, 0.0), (0.0, 1.0, 0.0), (0.25, 0.25, 0.5))


@st.composite
def corpora(draw):
    classes = "abcde"[: draw(st.integers(2, 5))]
    text = st.sampled_from(["", "AP says", "cheap fare", "a map", "by ap", "猫", "Reuters"])
    rows = draw(st.lists(st.tuples(text, st.integers(0, len(classes) - 1)), min_size=1))
    texts, labels = zip(("(AP)", 0), *rows, strict=True)
    return Examples(texts, np.array(labels), classes)


def blank(rows_per_class):
    return Examples([""] * 3 * rows_per_class, np.arange(3).repeat(rows_per_class), CLASSES)


@seeded
@given(corpora(), rates, seeds, st.sampled_from([PairFlip, Confusion]))
def test_exactly_the_rate_changes_and_the_seed_fixes_which(examples, rate, seed, noise):
    labels = corrupt_labels(noise(rate=rate), examples, seed)
    assert (labels != examples.labels).sum() == round(rate * len(examples))
    assert np.array_equal(labels, corrupt_labels(noise(rate=rate), examples, seed))


@seeded
@given(corpora(), rates, seeds)
def test_pair_flip_moves_only_to_the_next_class(examples, rate, seed):
    steps = corrupt_labels(PairFlip(rate=rate), examples, seed) - examples.labels
    assert set(steps % len(examples.classes)) <= {0, 1}


@pytest.mark.parametrize("seed", range(3))
def test_confusion_flips_ambiguous_texts_to_the_class_they_resemble(seed):
    texts = ["purr " * 4, "woof " * 4, "swim " * 4, "pet", "pet"] * 60
    examples = Examples(texts, np.array([0, 1, 2, 0, 1] * 60), CLASSES)
    labels = corrupt_labels(Confusion(rate=0.2), examples, seed)
    changed = np.flatnonzero(labels != examples.labels)
    assert {texts[row] for row in changed} == {"pet"}
    assert np.array_equal(labels[changed], 1 - examples.labels[changed])


@seeded
@given(corpora(), seeds)
def test_keyword_flips_every_match_and_agency_is_a_case_of_it(examples, seed):
    labels = corrupt_labels(Keyword(pattern=r"\bap\b"), examples, seed)
    named = [text in ("(AP)", "AP says", "by ap") for text in examples.texts]
    assert (labels != examples.labels).tolist() == named
    assert np.array_equal(labels, corrupt_labels(Agency(source="ap"), examples, seed))


def test_keyword_takes_its_rate_from_all_rows_up_to_a_ceiling():
    examples = Examples(["yes"] * 4 + ["no"] * 6, np.zeros(10, dtype=int), CLASSES)
    labels = corrupt_labels(Keyword(pattern="^y", rate=0.3), examples, 0)
    assert np.count_nonzero(labels[:4]) == 3 and not labels[4:].any()
    with pytest.raises(BenchError, match=r"ceiling of 0\.4"):
        corrupt_labels(Keyword(pattern="^y", rate=0.5), examples, 0)
    with pytest.raises(BenchError, match="no text matches"):
        corrupt_labels(Keyword(pattern="maybe"), examples, 0)


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        (Keyword, {"pattern": "(open"}, "not a regular expression"),
        (Keyword, {"pattern": "\bap\b"}, "single quotes"),
        (Keyword, {"pattern": "x", "rate": 30}, "write 0.3"),
        (Matrix, {}, "either matrix"),
        (Matrix, {"matrix": MATRIX, "path": "m.csv"}, "either matrix"),
    ],
)
def test_bad_options_are_refused(noise, options, message):
    with pytest.raises(ValidationError, match=message):
        noise(**options)


@seeded
@given(st.lists(st.sampled_from([*MATRIX, (0.33, 0.33, 0.33)]), min_size=3, max_size=3), seeds)
def test_matrix_rows_are_the_shares_of_given_labels(matrix, seed):
    labels = corrupt_labels(Matrix(matrix=matrix), blank(4000), seed).reshape(3, -1)
    shares = np.array([np.bincount(row, minlength=3) / 4000 for row in labels])
    assert shares == pytest.approx(np.array(matrix), abs=0.04)
    assert not shares[np.array(matrix) == 0].any()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (((1, 0), (0, 1)), "3 rows of 3"),
        (((1, 0, 0), (0, 1), (0, 0, 1)), "3 rows of 3"),
        (tuple(zip(*MATRIX, strict=True)), "class cat .* Rows are true classes"),
        (((1, 0, 0), (1.5, -0.5, 0), (0, 0, 1)), "class dog"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(matrix, message):
    with pytest.raises(BenchError, match=message):
        corrupt_labels(Matrix(matrix=matrix), blank(1), 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        "0.7,0.3,0\n0,1,0\n.25,.25,.5",
        "7e-1  3e-1 0\n 0 1 0\n0.25 0.25 0.5 \n",
        "Our matrix;;\r\n\r\n0,7;0,3;0;\r\n0;1;0;\r\n0,25;0,25;0,5;\r\n;;;\r\n",
        "Our matrix, by class\n70%\t30%\t0%\n0\t100 %\t0\n25%\t25%\t50%\n",
        "Noise of cats, dogs, eels\ncat,dog,eel\n0.7,0.3,0\n0,1,0\n0.25,0.25,0.5\n",
        ",0,1,2\n0,0.7,0.3,0\n1,0,1,0\n2,0.25,0.25,0.5\n",
        'true,"Dog",cat,eel\neel,0.25,0.25,0.5\ncat,"0,3",0.7,0\ndog ,1,0,0\n',
        "dog,cat,eel\n1,0,0\n0.3,0.7,0\n0.25,0.25,0.5\n",
        "dog,1,0,0\ncat,0.3,0.7,0\neel,0.25,0.25,0.5\n",
    ],
)
def test_a_matrix_file_as_people_save_it(tmp_path, content, encoding):
    (path := tmp_path / "m.csv").write_bytes(content.encode(encoding))
    assert read_matrix(path, CLASSES) == MATRIX
    from_file = Matrix(path=str(path))
    assert from_file.input_files() == (path,)
    expected = corrupt_labels(Matrix(matrix=MATRIX), blank(20), 0)
    assert np.array_equal(corrupt_labels(from_file, blank(20), 0), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "3 rows of 3"),
        ("1,0,0,0\n0,1,0,0\n0,0,1,0\n0,0,0,1", "expected the classes|3 rows of 3"),
        ("1,0,0\n1,0,0\n0,1,0\n0,0,1", "expected the classes|3 rows of 3"),
        ("cat,dog,fox\n1,0,0\n0,1,0\n0,0,1", "found cat, dog, fox"),
        ("1,0,0\n0,one,0\n0,0,1", "'one' is not a number"),
        ("1,0,0\n0,nan,0\n0,0,1", "class dog"),
    ],
)
def test_a_bad_matrix_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "m.csv").write_text(content)
    with pytest.raises(BenchError, match=message):
        corrupt_labels(Matrix(path=str(path)), blank(1), 0)

import numpy as np
import pytest

from bench.api import BenchError
from bench.data.corpora import corpus_digest, load_corpus, subsample
from bench_plugins.datasets.ag_news import AgNews
from bench_plugins.datasets.demo import Demo
from bench_plugins.datasets.trec import Trec

QUESTIONS = "HUM:ind Who owns the café ?\nNUM:date When was it built ?\nLOC:city Where is it ?\n"
NEWS = '"1","Vote","A close\\nrace, ""again"""\n"2","","Café cup"\n"3","Up","x"\n"4","Chip","y"\n'
SAVED_AS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def own_copy(dataset, folder, content):
    for file in dataset.files:
        (folder / file.name).write_bytes(content)
    return load_corpus(dataset(path=str(folder)))


def test_trec_has_the_papers_sizes(needs_data):
    needs_data("trec")
    corpus = load_corpus(Trec())
    assert (corpus.train_size, corpus.validation_size, len(corpus.test)) == (4949, 503, 500)
    assert np.bincount(corpus.pool.labels).tolist() == [86, 1162, 1250, 1223, 835, 896]
    assert corpus.test.texts[0] == "How far is it from Denver to Aspen ?"


def test_the_ag_news_sample_is_labelled_as_an_own_copy(needs_data):
    needs_data("ag-news-sample")
    corpus = load_corpus(AgNews(path="ag-news-sample"))
    assert (len(corpus.pool), len(corpus.test)) == (44_324, 7600)
    assert subsample(corpus, 4000).note == (
        "own copy ag-news-sample, not the published data; a sample of 4,000 of 41,369 training rows"
    )


def test_news_fields_are_joined_and_a_backslash_is_a_space(tmp_path):
    test = own_copy(AgNews, tmp_path, NEWS.encode()).test
    assert test.texts[:2] == ['Vote A close nrace, "again"', "Café cup"]
    assert test.labels.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("dataset", "text"), [(Trec, QUESTIONS), (AgNews, NEWS)], ids=["trec", "ag"]
)
def test_a_copy_reads_the_same_however_it_was_saved(tmp_path, dataset, text, save):
    clean = corpus_digest(own_copy(dataset, tmp_path, text.encode()))
    assert corpus_digest(own_copy(dataset, tmp_path, save(text))) == clean


def test_news_may_have_a_header_and_semicolons(tmp_path):
    clean = corpus_digest(own_copy(AgNews, tmp_path, NEWS.encode()))
    other = "Class Index;Title;Description\n" + NEWS.replace('","', '";"').replace('"1"', "1.0")
    assert corpus_digest(own_copy(AgNews, tmp_path, other.encode())) == clean


@pytest.mark.parametrize(
    ("dataset", "text", "message"),
    [
        (Trec, QUESTIONS + "Who is it ?", "line 4: expected 'CLASS:subclass"),
        (AgNews, NEWS + '"0","a","b"', "line 5: the class must be 1 to 4"),
        (AgNews, '"n/a","A title","and a longer text"\n' + NEWS, "line 1: the class must be"),
        (AgNews, "", "expected rows of class"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, dataset, text, message):
    with pytest.raises(BenchError, match=message):
        own_copy(dataset, tmp_path, text.encode())


def test_the_demo_is_seeded_varied_and_called_synthetic():
    corpus = load_corpus(Demo())
    assert corpus_digest(corpus) == corpus_digest(load_corpus(Demo()))
    assert corpus_digest(corpus) != corpus_digest(load_corpus(Demo(seed=1)))
    assert len({*corpus.pool.texts, *corpus.test.texts}) == len(corpus.pool) + len(corpus.test)
    assert "synthetic" in corpus.note

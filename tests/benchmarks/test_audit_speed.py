"""Whole `bench audit` and `bench fit` commands, on all cores, each run once.

They need the default encoder in the Hugging Face cache.
"""

import os
import sqlite3
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import loky
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from bench.api import hub_folder
from bench_plugins.model_parts.sentence_vectors import fast_precisions
from bench_plugins.models.hybrid import Hybrid

pytestmark = pytest.mark.scale
COLD_ROWS, NEW_ROWS, GRAM_ROWS, SHORT_ROWS, QUALITY_ROWS = 5_000, 100, 30_000, 100_000, 2_000
SHORT_WORDS, BUSY_ROWS = 6, 500
UNTUNED = "fc4d815"
"""The same estimate before it was tuned for speed. Move this when the estimate itself changes."""
COLUMNS = ("--text=text", "--label=label", "--force", "--device=cpu")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak: int

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.0f} CPU s, {self.peak / 1e9:.2f} GB"


@pytest.fixture
def cost(workspace, monkeypatch):
    """Runs a command to its end. The cache starts empty. Peak bytes are as Linux counts them."""
    monkeypatch.setenv("BENCH_CACHE_DIR", str(workspace.folder / "cache"))
    for library in ("OMP", "MKL", "OPENBLAS"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", str(loky.cpu_count()))

    def run(*args, **options):
        start = time.perf_counter()
        process = workspace.start(*args, **options)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, process.stderr.read()
        seconds = time.perf_counter() - start
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    return run


@pytest.fixture
def encoder():
    """Its folder. The cache may hold the tested commit alone, which other code cannot find."""
    return str(hub_folder(Hybrid().encoder))


@pytest.fixture
def data(needs_data):
    def path(name):
        needs_data(name)
        return Path(os.environ["BENCH_DATA_DIR"], name)

    return path


@pytest.fixture
def crowd(data):
    """AG-News with crowd workers' labels, and the true ones in `gt`."""
    table = pd.read_csv(data("noisy-ag-news/samples10000valMed.csv"))[["text", "label", "gt"]]
    return table.drop_duplicates("text").sample(frac=1, random_state=0)


@pytest.fixture
def news(data):
    table = pd.read_csv(data("ag-news-sample/train.csv"), header=None, keep_default_na=False)
    texts = (table[1] + " " + table[2]).str.replace("\\", " ").str.strip()
    return pd.DataFrame({"text": texts, "label": table[0]}).sample(frac=1, random_state=0)


def precision(file):
    found = pd.read_csv(file)
    return average_precision_score(found["label"] != found["gt"], found["p_noisy"])


def vectors_written():
    """A vector that is written again gets a new row number, so it counts twice."""
    (path,) = Path("cache").rglob("*.sqlite")
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT max(rowid) FROM vectors").fetchone()[0]


def test_cold_against_the_yardstick(cost, crowd, encoder, figures):
    crowd[:COLD_ROWS].to_csv("in.csv", index=False)
    script = str(Path(__file__).with_name("yardstick.py"))
    # Ours goes first, so it is the one that finds the libraries' files cold.
    ours = cost("audit", "in.csv", "--out=ours.csv", *COLUMNS)
    theirs = cost("in.csv", "theirs.csv", encoder, program=[sys.executable, script])
    ratio = ours.seconds / theirs.seconds
    most = 0.35 if "bfloat16" in fast_precisions("cpu") else 0.5
    figures["cold audit"] = f"{ratio:.2f} of the yardstick's time, at most {most}"
    figures["  ours"] = f"{ours}, average precision {precision('ours.csv'):.3f}"
    figures["  yardstick"] = f"{theirs}, average precision {precision('theirs.csv'):.3f}"
    assert ratio <= most


@pytest.mark.parametrize("name", ["audit", "fit"])
def test_all_threads_on_a_busy_machine(cost, crowd, workspace, figures, name):
    """The vectors are cached, which leaves the many short steps in which threads wait most."""
    crowd[:BUSY_ROWS].to_csv("in.csv", index=False)
    command = [name, "in.csv", *COLUMNS, *(["--out=model"] if name == "fit" else [])]
    cost(*command)
    for _ in range(loky.cpu_count()):
        workspace.start("while True: pass", program=[sys.executable, "-c"])
    ratios = [cost(*command).seconds / cost(*command, "--threads=1").seconds for _ in range(3)]
    figures[f"busy {name}"] = f"{', '.join(f'{r:.2f}' for r in ratios)} of one thread's time"
    assert statistics.median(ratios) <= 1.3


def test_new_rows_alone_are_encoded(cost, crowd, figures):
    rows = COLD_ROWS // 5
    crowd[:rows].to_csv("in.csv", index=False)
    crowd[: rows + NEW_ROWS].sample(frac=1, random_state=1).to_csv("more.csv", index=False)
    cold, first = cost("audit", "in.csv", *COLUMNS), vectors_written()
    warm, more = cost("audit", "more.csv", *COLUMNS), vectors_written() - first
    figures["new rows"] = (
        f"{more} encoded after {first}, in {warm.seconds / cold.seconds:.2f} of the time"
    )
    assert (first, more) == (rows, NEW_ROWS)


def test_quality_against_before(cost, crowd, encoder, code_of, figures):
    crowd[:QUALITY_ROWS].to_csv("in.csv", index=False)
    crowd[-QUALITY_ROWS // 2 :].to_csv("unseen.csv", index=False)

    def quality(name, *flags, **environment):
        flags += (f"--set=model.encoder={encoder}",)
        cost("audit", "in.csv", "--out=found.csv", *COLUMNS, *flags, **environment)
        cost("fit", "in.csv", "--out=model", *COLUMNS, *flags, **environment)
        cost("predict", "model", "unseen.csv", "--out=said.csv", "--force", **environment)
        said = pd.read_csv("said.csv")
        found = np.array([precision("found.csv"), 100 * (said["predicted"] == said["gt"]).mean()])
        figures[name] = "average precision {:.4f}, accuracy {:.2f}".format(*found)
        return found

    expected = quality("before", **code_of(UNTUNED))
    # Without its instructions, int8 falls back to a plain loop.
    precisions = sorted({"float32", "bfloat16", *fast_precisions("cpu")})
    found = [quality(p, f"--set=model.encoder_precision={p}") for p in precisions]
    assert (abs(found - expected) <= [0.01, 0.5]).all()


def test_n_grams_against_before(cost, news, code_of, figures):
    before = code_of("80549cc")
    news[:GRAM_ROWS].to_csv("in.csv", index=False)
    command = ["audit", "in.csv", "--model=n-grams", *COLUMNS]
    ours, theirs = cost(*command, "--out=now.csv"), cost(*command, "--out=then.csv", **before)
    ratio = theirs.seconds / ours.seconds
    figures["n-grams"] = f"{ratio:.2f}x ({ours} against {theirs})"
    cost(*command, "--out=then.csv", **code_of(UNTUNED))
    now, then = (pd.read_csv(name, index_col="row")["p_noisy"] for name in ("now.csv", "then.csv"))
    assert (now - then).abs().mean() < 0.005
    assert ratio >= 3


def test_ten_times_the_short_rows(cost, news, figures, monkeypatch):
    """`audit` starts cold, and `fit` finds the vectors that it cached."""
    words = news["text"].str.split()
    pieces = (
        news.assign(text=words.str[first : first + SHORT_WORDS].str.join(" "))
        for first in range(0, 4 * SHORT_WORDS, SHORT_WORDS)
    )
    table = pd.concat(pieces).drop_duplicates("text").query("text != ''")
    table = table.sample(SHORT_ROWS, random_state=0)
    costs = {"audit": [], "fit": []}
    for rows in (SHORT_ROWS // 10, SHORT_ROWS):
        table[:rows].to_csv("in.csv", index=False)
        monkeypatch.setenv("BENCH_CACHE_DIR", f"cache-{rows}")
        for name, out in (("audit", "found.csv"), ("fit", "model")):
            # Six words are too few to be plainly English, so the English model is named.
            costs[name].append(cost(name, "in.csv", f"--out={out}", "--model=hybrid", *COLUMNS))
    for name, (few, many) in costs.items():
        figures[f"{name}, short rows"] = f"{many.seconds / few.seconds:.1f}x ({many} against {few})"
    assert all(many.seconds <= 11 * few.seconds and many.peak < 4e9 for few, many in costs.values())

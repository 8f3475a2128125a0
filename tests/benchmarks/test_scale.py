"""Whole `bench run` commands: more workers, and more rows."""

import os
import time

import numpy as np
import pytest

pytestmark = pytest.mark.scale
VOCABULARY = 70_000
NEWS = f"""
class News(Dataset):
    name = "news"
    rows: int

    def load(self, files):
        rng = np.random.default_rng(0)
        total = self.rows * 8 // 7
        words = ({VOCABULARY} ** rng.random((total, 45))).astype(int)
        texts = [" ".join(f"w{{word}}" for word in row.tolist()) for row in words]
        examples = Examples(texts, rng.integers(4, size=total), list("abcd"))
        pool, test = np.split(np.arange(total), [self.rows * 15 // 14])
        return Corpus(examples.take(pool), len(pool) - self.rows, examples.take(test))
"""


def measured(workspace, *args):
    """The command's wall seconds, CPU seconds and peak bytes (on Linux)."""
    start = time.perf_counter()
    process = workspace.start("run", "--grid=grid.toml", "--device=cpu", "--fresh", *args)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def test_two_workers_against_one(workspace, figures):
    grid = ["--dataset=demo:rows=4949", "--model=word-cnn", "--method=baseline", "--seeds=2"]
    one, two = (
        measured(workspace, *grid, "--set=train.epochs=60", f"--jobs={n}")[0] for n in (1, 2)
    )
    figures["two workers"] = f"{one / two:.2f}x ({one:.0f} s against {two:.0f} s)"
    assert one / two >= 1.8


def test_time_and_memory_at_ten_times_the_rows(workspace, figures):
    numbers = " ".join(f"{x:.3f}" for x in np.random.default_rng(0).normal(size=300))
    workspace.write("vectors.txt", "".join(f"w{word} {numbers}\n" for word in range(VOCABULARY)))
    # One job keeps the driver and its worker in one process, so the peak bounds a worker's.
    grid = [*workspace.plugin(NEWS), "--vectors=vectors.txt", "--jobs=1", "--set=train.epochs=2"]
    grid += ["--method=dn-hard:warmup=1"]
    narrow = "--model=word-cnn:filters=10"
    # This run also parses the vectors, so that the two below do equal work per row.
    sizes = ["--model=word-cnn", "--model=word-lstm"]
    full_size = measured(workspace, *grid, *sizes, "--dataset=news:rows=224")[2]
    small, large = (
        measured(workspace, *grid, narrow, f"--dataset=news:rows={rows}")[1:]
        for rows in (11_200, 112_000)
    )
    figures["full-size models"] = f"{full_size / 1e6:.0f} MB"
    for name, (seconds, peak) in {"11,200 rows": small, "112,000 rows": large}.items():
        figures[name] = f"{seconds:.0f} CPU seconds, {peak / 1e6:.0f} MB"
    assert large[0] <= 10 * small[0]
    assert large[1] <= 10 * small[1]
    assert full_size + large[1] < 2e9

"""The speed gate. Shared machines are noisy, so it judges ratios taken side by side, not times."""

import runpy
import statistics
import time
import tomllib

import pytest
import torch

from bench.training.machine import tuned_for_training

FIGURES = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--rows", type=int, default=192, help="TREC rows in a timed epoch")
    parser.addoption("--rounds", type=int, default=5, help="pairs of timings")
    parser.addoption("--slowdown", type=int, default=1, help="plant a fault: do our work N times")


def pytest_configure(config):
    config.stash[FIGURES] = {}


@pytest.fixture
def figures(pytestconfig):
    """What is put here is printed at the end."""
    return pytestconfig.stash[FIGURES]


@pytest.fixture
def code_of(repository, tmp_path_factory):
    """From a commit, to the variables under which a command is that commit's."""
    gate = runpy.run_path(str(repository / ".ci/accuracy.py"))
    if not gate["has_history"]():
        pytest.skip("needs git's history")
    return lambda commit: gate["installed"](commit, tmp_path_factory.mktemp(commit))


@pytest.fixture
def race(benchmark, pytestconfig, repository, figures):
    """Times plain code and ours in turn, on one thread, and holds the ratio to its floor."""
    floors = tomllib.loads((repository / "results/baselines/speed.toml").read_text())["floors"]

    def run(name, plain, ours, floor=None):
        floor = floor or floors[name]
        plain_seconds, our_seconds = [], []

        def timed(work, seconds, repeats=1):
            start = time.process_time()
            for _ in range(repeats):
                work()
            seconds.append(time.process_time() - start)

        def plain_turn():
            torch.set_flush_denormal(False)
            timed(plain, plain_seconds)
            torch.set_flush_denormal(True)

        with tuned_for_training(1):
            benchmark.pedantic(
                lambda: timed(ours, our_seconds, pytestconfig.getoption("slowdown")),
                setup=plain_turn,
                rounds=pytestconfig.getoption("rounds"),
                warmup_rounds=1,
            )
        pairs = list(zip(plain_seconds, our_seconds, strict=True))[1:]
        assert pairs, "benchmarks are disabled, so the gate measured nothing"
        ratio = statistics.median(slow / fast for slow, fast in pairs)
        slow, fast = map(statistics.median, zip(*pairs, strict=True))
        benchmark.extra_info["ratio"] = ratio
        figures[name] = f"{ratio:.2f}x ({slow:.3f} s against {fast:.3f} s), floor {floor}"
        assert ratio >= floor, f"{name} is {ratio:.2f}x the plain code, below its floor"

    return run


def pytest_sessionfinish(session, exitstatus):
    if exitstatus == 0 and not session.config.stash[FIGURES]:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("figures")
    lines = [f"{name:18} {figure}" for name, figure in config.stash[FIGURES].items()]
    terminalreporter.line("\n".join(lines) or "The speed gate measured nothing.")

import sys

import pytest


@pytest.fixture(autouse=True)
def _outside_xdist(monkeypatch):
    """pytest-benchmark turns itself off in what it takes for a parallel worker."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


def speed_gate(workspace, repository, *args):
    program = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    process = workspace.start(repository / "tests/benchmarks", *args, program=program)
    output, _ = process.communicate()
    return process.returncode, output


def test_measuring_nothing_fails(workspace, repository):
    code, output = speed_gate(workspace, repository, "-m", "not scale", "--benchmark-skip")
    assert (code, "measured nothing" in output) == (1, True)


def test_a_planted_slowdown_fails(workspace, repository):
    small = ["-k", "cnn-trec", "-m", "not scale", "--rows=32", "--rounds=1"]
    code, output = speed_gate(workspace, repository, *small, "--slowdown=20")
    assert (code, "below its floor" in output) == (1, True)

"""Table 2's cells for How/What noise at 30%, as a whole command, against commit 4c401bb."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.scale
MOST, GATE_TOLERANCE = 0.67, 5
COMMAND = [
    *("run", "--grid=table2", "--budget=quick", "--only=noise=how-what", "--only=rate=0.3"),
    *("--vectors=hub:google-bert/bert-base-uncased", "--jobs=1", "--device=cpu", "--format=json"),
]


def cpu_seconds_in_turns(turns):
    """Each process runs alone for its turn's seconds, so the machine's swings reach them alike."""
    seconds = {}
    for process in turns:
        process.send_signal(signal.SIGSTOP)
    while waiting := [process for process in turns if process not in seconds]:
        for process in waiting:
            os.kill(process.pid, signal.SIGCONT)
            time.sleep(turns[process])
            os.kill(process.pid, signal.SIGSTOP)
            _, status, usage = os.wait4(process.pid, os.WUNTRACED)
            if not os.WIFSTOPPED(status):
                assert status == 0, process.stderr.read()
                seconds[process] = usage.ru_utime + usage.ru_stime
    return [seconds[process] for process in turns]


def test_table2_against_before(workspace, needs_data, code_of, figures):
    needs_data("trec")
    before = code_of("4c401bb")
    # Nothing reads a pipe while its process runs, so the long output goes to a file.
    program = [
        "sh",
        "-c",
        'exec "$@" > "$NAME.json"',
        "sh",
        Path(sys.executable).with_name("bench"),
    ]
    processes = {
        workspace.start(*COMMAND, f"--out={name}", program=program, NAME=name, **code): turn
        for name, code, turn in (("now", {}, MOST), ("then", before, 1))
    }
    ours, theirs = cpu_seconds_in_turns(processes)
    figures["table 2"] = f"{ours / theirs:.2f} of the time ({ours:.0f} s against {theirs:.0f} s)"
    now, then = (
        pd.DataFrame(json.loads(Path(f"{name}.json").read_text())["runs"]).set_index(
            ["model", "method"]
        )[["best", "last"]]
        for name in ("now", "then")
    )
    moved = (now - then).abs().max(axis=None, skipna=False)
    figures["  Best and Last"] = f"moved by at most {moved:.1f} points"
    assert ours / theirs <= MOST
    assert moved <= GATE_TOLERANCE

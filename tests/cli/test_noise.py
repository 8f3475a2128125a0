import csv

import numpy as np

from bench.grid.expand import expand
from bench.grid.request import Request
from bench.run.inputs import Inputs

AWKWARD = """
class Awkward(Dataset):
    name = "awkward"

    def load(self, files):
        rows = Examples(["=1+1", "two\\nlines, café"] * 2, np.array([0, 1, 0, 1]), ["-1", "@b"])
        return Corpus(rows, 1, rows)
"""


def exported(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_export_holds_the_labels_that_a_run_trains_on(workspace):
    args = ["noise", "random:rate=0.3", "--dataset=demo:rows=64", "--out=noisy.csv"]
    assert "Realised rate: 29.9% (109 of 364" in workspace.bench(*args).stdout
    grid = expand(Request("grid.toml"))
    inputs, spec = Inputs(grid.registry), grid.candidates[0]
    classes = np.array(inputs.data(spec).corpus.pool.classes)
    rows = exported(workspace.folder / "noisy.csv")
    assert [row["label"] for row in rows] == classes[inputs.noisy_labels(spec)].tolist()
    assert sum(row["split"] == "train" for row in rows) == 64
    assert "exists already" in workspace.bench(*args).stderr
    assert workspace.bench(*args, "--force").exit_code == 0


def test_the_matrix_and_samples_are_shown_and_text_stays_text(workspace):
    plugin = workspace.plugin(AWKWARD)
    result = workspace.bench("noise", "random:rate=1", "--dataset=awkward", "--out=x.csv", *plugin)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["-1", "0.0%", "100.0%"] in lines
    assert ["-1", "@b", "=1+1"] in lines
    first, second, *_ = exported(workspace.folder / "x.csv")
    assert (first["text"], first["label"], first["clean_label"]) == ("'=1+1", "'@b", "-1")
    assert second["text"] == "two\nlines, café"

from collections.abc import Mapping
from pathlib import Path

from bench.api import Corpus, Dataset
from bench_plugins.datasets.votes import read_classes, read_votes, voted_corpus


class Wrench(Dataset):
    """Any folder of texts in WRENCH's JSON format, labelled by its rules' majority vote."""

    name = "wrench"
    train_defaults = {"epochs": 20}
    path: str

    def load(self, files: Mapping[str, Path]) -> Corpus:
        folder = Path(self.path).expanduser()
        names = read_classes(folder / "label.json")
        test, _ = read_votes(folder / "test.json", names, tuple(names.values()))
        return voted_corpus(folder / "train.json", folder / "valid.json", names, test)

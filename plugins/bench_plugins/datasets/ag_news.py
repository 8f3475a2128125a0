import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bench.api import BenchError, Corpus, Dataset, Examples, read_text
from bench_plugins.datasets.published import published

CLASSES = ("World", "Sports", "Business", "Sci/Tech")
VALIDATION_SHARE = 8_000 / 120_000
_SITE = (
    "https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/"
    "555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv"
)
_FIRST_ROW = re.compile(r'^ *"? *[1-4](?:\.0)? *"? *([,;\t])', re.MULTILINE)
_HEADER_WORDS = 4


class AgNews(Dataset):
    """AG-News topics (Gulli 2005; Zhang et al. 2015): 127,600 news items in 4 classes."""

    name = "ag-news"
    files = published(
        "ag-news",
        _SITE,
        (
            "train.csv",
            29_470_338,
            "76a0a2d2f92b286371fe4d4044640910a04a803fdd2538e0f3f29a5c6f6b672e",
        ),
        ("test.csv", 1_857_427, "521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699"),
    )
    train_defaults = {"epochs": 30}
    quick_limits = {"epochs": 15, "rows": 4000}
    path: str | None = None

    def load(self, files: Mapping[str, Path]) -> Corpus:
        train, test = (_read_news(files[file.name]) for file in self.files)
        return Corpus.split(train, test, max(1, round(VALIDATION_SHARE * len(train))))


def plain_news(text: str) -> str:
    """In these files a backslash stands for a break between words."""
    return " ".join(text.replace("\\", " ").split())


def _read_news(path: Path) -> Examples:
    content = read_text(path)
    first = _FIRST_ROW.search(content)
    if first is None:
        raise BenchError(f"{path}: expected rows of class (1 to 4), title and description.")
    rows = csv.reader(io.StringIO(content), delimiter=first[1], skipinitialspace=True)
    texts: list[str] = []
    labels = []
    for row in rows:
        label, text = "".join(row[:1]).strip().removesuffix(".0"), plain_news(" ".join(row[1:]))
        if label in ("1", "2", "3", "4"):
            texts.append(text)
            labels.append(int(label) - 1)
        # Only blank rows, and a title or a header above the first row, may lack a class.
        elif (label or text) and (texts or len(text.split()) > _HEADER_WORDS):
            raise BenchError(
                f"{path}, line {rows.line_num}: the class must be 1 to 4, not {label[:30]!r}."
            )
    if len(set(labels)) < len(CLASSES):
        raise BenchError(f"{path}: expected rows of each of the classes 1 to 4.")
    return Examples(texts, np.array(labels, dtype=np.int64), CLASSES)

"""The built-in datasets."""

from bench.api import Dataset, hookimpl
from bench_plugins.datasets.ag_news import AgNews
from bench_plugins.datasets.demo import Demo
from bench_plugins.datasets.trec import Trec


@hookimpl
def bench_datasets() -> list[type[Dataset]]:
    return [Trec, AgNews, Demo]

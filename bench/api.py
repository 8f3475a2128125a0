"""The public interface, and the only module that plugins import.

Names that need torch or the whole harness load on first use, so that importing a plugin is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench.core.copies import text_groups
from bench.core.dataset import Dataset, Download
from bench.core.errors import BenchError
from bench.core.examples import Corpus, Examples
from bench.core.files import read_text
from bench.core.method import Method
from bench.core.model import Model, WordVectors
from bench.core.noise import Noise
from bench.core.plugin import hookimpl
from bench.core.words import split_words

if TYPE_CHECKING:
    from bench.core.network import Network
    from bench.core.objective import Batch, Objective
    from bench.core.progress import tracked
    from bench.core.tokens import Tokens
    from bench.data.hub import hub_folder
    from bench.data.places import cache_folder
    from bench.data.tables.corpus import table_corpus
    from bench.library import run_grid
    from bench.own.estimator import Classifier, audit_labels
    from bench.tools.conformance import check_plugin
    from bench.train.trainer import Trainer

_LAZY = {
    "Batch": "bench.core.objective",
    "Classifier": "bench.own.estimator",
    "Network": "bench.core.network",
    "Objective": "bench.core.objective",
    "Tokens": "bench.core.tokens",
    "Trainer": "bench.train.trainer",
    "audit_labels": "bench.own.estimator",
    "cache_folder": "bench.data.places",
    "check_plugin": "bench.tools.conformance",
    "hub_folder": "bench.data.hub",
    "run_grid": "bench.library",
    "table_corpus": "bench.data.tables.corpus",
    "tracked": "bench.core.progress",
}

__all__ = [
    "Batch",
    "BenchError",
    "Classifier",
    "Corpus",
    "Dataset",
    "Download",
    "Examples",
    "Method",
    "Model",
    "Network",
    "Noise",
    "Objective",
    "Tokens",
    "Trainer",
    "WordVectors",
    "audit_labels",
    "cache_folder",
    "check_plugin",
    "hookimpl",
    "hub_folder",
    "read_text",
    "run_grid",
    "split_words",
    "table_corpus",
    "text_groups",
    "tracked",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

"""Printing a grid's results."""

import json
import logging
import sys
from importlib import import_module
from typing import Literal

from bench.report.document import build_document
from bench.report.measures import Metric
from bench.report.rows import as_csv, as_json
from bench.run.record import GridResults

Format = Literal["table", "markdown", "latex", "csv", "json"]
log = logging.getLogger(__name__)


def print_results(results: GridResults, format: Format, metric: Metric = "accuracy") -> None:
    """CSV and JSON hold every metric, whichever is asked for."""
    if format == "json":
        sys.stdout.write(json.dumps(as_json(results), indent=1) + "\n")
    elif format == "csv":
        sys.stdout.write(as_csv(results))
        for note in results.notes:
            log.warning(note)
    else:
        # Each renderer loads a library that the others do not need.
        renderer = import_module(
            f"bench.report.render.{'terminal' if format == 'table' else format}"
        )
        sys.stdout.write(renderer.render(build_document(results, metric)))

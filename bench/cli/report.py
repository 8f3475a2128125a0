from pathlib import Path
from typing import Any

import click

from bench.cli.selection import selection_flags


@click.command("report")
@selection_flags
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the page and figures.  [default: report-GRID in the store]",
)
@click.option("--figures", type=click.Choice(["png", "pdf"]), default="png", show_default=True)
def command(
    out: Path, output_format: Any, metric: Any, to: Path | None, figures: Any, **selection: Any
) -> None:
    """Print tables and write an HTML page with figures, from stored runs."""
    from bench.grid.expand import expand
    from bench.grid.request import Request
    from bench.report.formats import print_results
    from bench.report.page import write_report
    from bench.run.results import stored_results
    from bench.run.store import Store

    grid = expand(Request(**selection))
    results = stored_results(grid, Store(out))
    print_results(results, output_format, metric)
    page = write_report(results, to or out / f"report-{grid.name}", figures)
    click.echo(f"Wrote {page}", err=True)

from pathlib import Path

import click

DEFAULT_TOLERANCE = 3.0


@click.command("compare")
@click.argument("base", type=click.Path(path_type=Path), metavar="BASE.json")
@click.argument("new", type=click.Path(path_type=Path), metavar="NEW.json")
@click.option(
    "--tolerance",
    type=float,
    default=DEFAULT_TOLERANCE,
    show_default=True,
    metavar="POINTS",
    help="The largest drop in a run's Best or Last that passes.",
)
@click.option(
    "--mean-tolerance",
    type=float,
    metavar="POINTS",
    help="The largest drop in a method's mean Best or Last that passes.  [default: no limit]",
)
def command(base: Path, new: Path, tolerance: float, mean_tolerance: float | None) -> None:
    """Compare two outputs of --format json; exit 1 if accuracy dropped or runs are missing."""
    from bench.report.gate import compare_runs
    from bench.report.render.terminal import render
    from bench.report.saved import read_saved

    outcome = compare_runs(read_saved(base), read_saved(new), tolerance, mean_tolerance)
    click.echo(render(outcome.document) + "\n".join(outcome.findings))
    if not outcome.passed:
        raise click.exceptions.Exit(1)

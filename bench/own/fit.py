"""From labelled rows to a saved model."""

from collections.abc import Sequence
from pathlib import Path

from bench.core.examples import Examples
from bench.own.examples import count_too_long, report_too_long
from bench.own.fitting import Fitting, working
from bench.own.manifest import Label
from bench.own.recipe import Options, choose_recipe
from bench.own.saved_model import SavedModel, write_model


def fit_model(
    examples: Examples,
    options: Options,
    folder: Path,
    labels: Sequence[Label],
    text_column: str | None = None,
) -> SavedModel:
    """Trains, saves into the empty `folder`, and reads it back. `labels` stand for the classes."""
    recipe = choose_recipe(options, examples.texts)
    report_too_long(recipe.model, count_too_long(recipe.model, examples.texts))
    with working(options.threads):
        fitting = Fitting(recipe, examples, validate=recipe.method.needs_validation)
        write_model(folder, recipe, fitting, fitting.train(), labels, text_column)
    del fitting
    return SavedModel(folder, recipe.registry, options.device)

"""Runs sorted into cells and methods, each with the shortest name that tells it apart."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from statistics import fmean
from typing import Any, TypeVar

from bench.core.spec import KINDS, Choice, RunSpec
from bench.run.record import GridResults, Result

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
RATE_TOLERANCE = 0.005


@dataclass(frozen=True)
class Cell:
    """Everything about a run but its method and seed."""

    dataset: str
    model: str
    """With the training settings, where the grid varies them."""
    noise: str
    level: str
    """The noise's rate and other varied options."""

    def __str__(self) -> str:
        return ", ".join([self.dataset, self.model, f"{self.noise} {self.level}".strip()])


class Arrangement:
    """`runs[cell][method label]` holds a result per seed. All is in the grid's order."""

    def __init__(self, results: GridResults) -> None:
        self.results = results
        specs = [run.spec for run in results.results] + [f.spec for f in results.failures]
        self._names = {kind: _short_names([spec.choice(kind) for spec in specs]) for kind in KINDS}
        self._levels = _levels([spec.noise for spec in specs])
        self._varied_training = {
            owner: _varying([_training(spec) for spec in alike])
            for owner, alike in group_by(specs, _training_owner).items()
        }
        self.oracles = {spec.method.label for spec in specs if spec.oracle}
        self.methods = {
            label: f"{name} (oracle)" if label in self.oracles else name
            for label, name in self._names["method"].items()
        }
        """Each method's label, with the name to show."""
        self.runs: dict[Cell, dict[str, list[Result]]] = {}
        for run in results.results:
            methods = self.runs.setdefault(self.cell_of(run.spec), {})
            methods.setdefault(run.spec.method.label, []).append(run)
        self.failed = {(self.cell_of(f.spec), f.spec.method.label) for f in results.failures}
        for failure in results.failures:
            self.runs.setdefault(self.cell_of(failure.spec), {})

    def cell_of(self, spec: RunSpec) -> Cell:
        training = _training(spec)
        varied = [f"{n}={training[n]}" for n in self._varied_training[_training_owner(spec)]]
        return Cell(
            self._names["dataset"][spec.dataset.label],
            " ".join([self._names["model"][spec.model.label], *varied]),
            spec.noise.name,
            self._levels[spec.noise.label],
        )

    def sections(self) -> dict[str, list[Cell]]:
        """The cells of each dataset and noise, under a title."""
        sections = group_by(self.runs, lambda cell: f"{cell.dataset}, noise: {cell.noise}")
        return dict(sections)

    def runs_in(self, cells: Iterable[Cell], method: str | None = None) -> list[Result]:
        return [
            run
            for cell in cells
            for label, runs in self.runs[cell].items()
            if method in (None, label)
            for run in runs
        ]

    def realised_rate(self, cell: Cell) -> float | None:
        runs = self.runs_in([cell])
        return fmean(run.record.data.realised_rate for run in runs) if runs else None

    def level(self, cell: Cell) -> str:
        """The level as asked for, and in brackets the realised rate where that is not evident."""
        if (realised := self.realised_rate(cell)) is None:
            return cell.level
        asked = self.runs_in([cell])[0].spec.rate
        if asked is not None and abs(asked - realised) <= RATE_TOLERANCE:
            return cell.level
        return f"{cell.level} ({realised:.1%})".strip() if realised or cell.level else "0%"


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def brief(value: Any) -> str:
    """An option's value, with an absolute path cut to its last part."""
    for path in (PurePosixPath(str(value)), PureWindowsPath(str(value))):
        if path.is_absolute() and path.name:
            return path.name
    return str(value)


def with_options(choice: Choice, options: Iterable[str]) -> str:
    shown = ",".join(f"{option}={brief(choice.options.get(option))}" for option in options)
    return f"{choice.name}({shown})" if shown else choice.name


def _training(spec: RunSpec) -> dict[str, Any]:
    return dict(spec.train) | {"vectors": spec.vectors}


def _training_owner(spec: RunSpec) -> tuple[str, str]:
    """Datasets and models bring training defaults, which are no variation by the grid."""
    return spec.dataset.label, spec.model.label


def _varying(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for setting in settings for name in setting)
    return [name for name in names if len({repr(setting.get(name)) for setting in settings}) > 1]


def _asked(choice: Choice) -> dict[str, Any]:
    return {option: choice.options[option] for option in choice.explicit}


def _distinct(
    choices: Iterable[Choice], name: Callable[[Choice, list[str]], str]
) -> dict[str, str]:
    """By label, `name(choice, varied options)`; the label itself where two names would clash."""
    names = {}
    unique = {choice.label: choice for choice in choices}
    by_plugin = group_by(unique.values(), lambda choice: choice.name)
    for choice in unique.values():
        alike = by_plugin[choice.name]
        varied = _varying([_asked(other) for other in alike])
        clash = len({name(other, varied) for other in alike}) < len(alike)
        names[choice.label] = choice.label if clash else name(choice, varied)
    return names


def _short_names(choices: Iterable[Choice]) -> dict[str, str]:
    return _distinct(
        choices,
        lambda choice, varied: with_options(choice, [o for o in varied if o in _asked(choice)]),
    )


def _levels(noises: Iterable[Choice]) -> dict[str, str]:
    def level(noise: Choice, varied: list[str]) -> str:
        rate = noise.options.get("rate")
        if isinstance(rate, int | float):
            others = [f"{o}={brief(noise.options[o])}" for o in varied if o != "rate"]
            return " ".join([f"{100 * rate:g}%", *others])
        shown = {o: brief(noise.options[o]) for o in varied or noise.explicit}
        return " ".join(f"{o}={value}" if len(shown) > 1 else value for o, value in shown.items())

    return _distinct(noises, level)

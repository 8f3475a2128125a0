"""Rough running times, from what plugins declare and what stored runs took."""

from collections.abc import Iterable

from bench.core.spec import RunSpec
from bench.registry.registry import Registry
from bench.run.inputs import Inputs
from bench.run.record import Record
from bench.run.steps import Step, plain_epochs

BYTES_PER_WORD = 6
TYPICAL_ROW_WORDS = 40
SCORING_OVERHEAD = 1.2


class Estimator:
    def __init__(self, registry: Registry, inputs: Inputs, stored: Iterable[Record]) -> None:
        self._registry = registry
        self._inputs = inputs
        totals: dict[str, list[float]] = {}
        for record in stored:
            total = totals.setdefault(record.spec.model.name, [0, 0])
            total[0] += sum(record.outcome.seconds.model_dump().values())
            total[1] += self._declared(Step(record.spec, 0))
        self._corrections = {model: took / said for model, (took, said) in totals.items()}

    def seconds(self, step: Step) -> float:
        return self._declared(step) * self._corrections.get(step.spec.model.name, 1)

    def tree_seconds(self, root: Step) -> float:
        return sum(map(self.seconds, root.walk()))

    def wall_seconds(self, roots: list[Step], jobs: int) -> float:
        def chain(step: Step) -> float:
            return self.seconds(step) + max(map(chain, step.children), default=0)

        return max([sum(map(self.tree_seconds, roots)) / jobs, *map(chain, roots)])

    def _declared(self, step: Step) -> float:
        spec, plain = step.spec, plain_epochs(self._registry, step.spec)
        epochs: float = (step.warm_up_to or plain) - step.first_epoch
        if step.warm_up_to is None:
            epochs += (spec.train.epochs - plain) * self._registry.method(spec.method).relative_cost
        per_word = self._registry.model(spec.model).seconds_per_word()
        return max(epochs * self._words(spec) * per_word * SCORING_OVERHEAD, 1e-3)

    def _words(self, spec: RunSpec) -> float:
        if self._inputs.has_data(spec):
            return self._inputs.data(spec).words
        words = (
            sum(file.size for file in self._registry.dataset(spec.dataset).files) / BYTES_PER_WORD
        )
        return min(words, spec.train.rows * TYPICAL_ROW_WORDS) if spec.train.rows else words


def duration_in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

from bench.api import Method


class Baseline(Method):
    """Cross-entropy on the labels as given."""

    name = "baseline"

    def warmup_epochs(self) -> None:
        return None

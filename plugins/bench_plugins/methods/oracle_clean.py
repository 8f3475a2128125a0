from bench.api import Method


class OracleClean(Method):
    """Cross-entropy on the true labels: a ceiling, not a method that anyone could use."""

    name = "oracle-clean"
    oracle = True

    def warmup_epochs(self) -> None:
        return None

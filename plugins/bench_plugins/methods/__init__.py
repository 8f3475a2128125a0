"""The built-in methods. Their torch code is in `objectives`, and loads only when a run trains."""

from bench.api import Method, hookimpl
from bench_plugins.methods.baseline import Baseline
from bench_plugins.methods.denoising import HardDenoising, SoftDenoising


@hookimpl
def bench_methods() -> list[type[Method]]:
    return [
        Baseline,
        HardDenoising,
        SoftDenoising,
    ]

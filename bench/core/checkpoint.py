"""A finished warm-up, from which several runs go on."""

from dataclasses import dataclass

from bench.core.outcome import EpochScores, LossHistogram


@dataclass(frozen=True)
class Checkpoint:
    """Tensors are safetensors bytes, so forks share no memory and the driver needs no torch."""

    weights: bytes
    moments: bytes
    best_weights: bytes
    best_epoch: int
    curves: tuple[EpochScores, ...]
    histograms: tuple[LossHistogram, ...]
    seconds: dict[str, float]

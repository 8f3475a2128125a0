"""torch's process-wide state: devices, generators, threads and clocks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from bench.core.cost import Meter
from bench.core.network import Network
from bench.core.objective import Objective
from bench.core.seeds import derive_seed

GPU_TYPES = ("cuda", "mps")


@contextmanager
def seeded(device: torch.device, seed: int, purpose: str, epoch: int = 0) -> Iterator[None]:
    """Seeds torch's global generator for the block, and puts it back afterwards."""
    kind, gpus = (device.type, [device]) if device.type in GPU_TYPES else ("cuda", [])
    with torch.random.fork_rng(gpus, device_type=kind):
        torch.manual_seed(derive_seed(seed, purpose, epoch))
        yield


def moved(objective: Objective, device: torch.device) -> Objective:
    """An Apple GPU has no float64, so there the objective's buffers become float32."""
    return objective.to(device, torch.float32) if device.type == "mps" else objective.to(device)


@contextmanager
def tuned_for_training(threads: int) -> Iterator[None]:
    previous = torch.get_num_threads()
    torch.set_num_threads(threads)
    # Adam's moments decay into denormal numbers, which many CPUs handle very slowly.
    torch.set_flush_denormal(True)
    # glibc keeps freed memory only for sizes that it has freed before, up to 32 MiB. Without this
    # block, each batch of an encoder would take its memory from the system anew.
    np.empty(31 * 2**20, np.uint8)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous)


@contextmanager
def threads_for(module: nn.Module) -> Iterator[None]:
    """One thread for the block, if the networks in `module` are light."""
    lights = {part.light for part in module.modules() if isinstance(part, Network)}
    if (threads := torch.get_num_threads()) == 1 or lights != {True}:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def wait_for(device: torch.device) -> None:
    """Returns once the device has done all the work that was queued for it."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    elif device.type == "mps":
        torch.mps.synchronize()


def training_reference() -> None:
    """The unit of training costs: a step of a small network, with no random numbers in it."""
    # A method may fit its mixture with gradients off.
    with torch.inference_mode(False), torch.enable_grad():
        inputs = torch.linspace(-1, 1, 32 * 128).view(32, 128)
        weights = torch.linspace(-0.1, 0.1, 128 * 128).view(128, 128).requires_grad_()
        loss = (inputs @ weights).relu().log_softmax(dim=1).mean()
        (gradient,) = torch.autograd.grad(loss, weights)
    weights.detach().addcdiv_(gradient, gradient.square().add(1).sqrt())


class Stopwatch:
    """Adds up time by activity. Time in a nested activity counts for that one alone."""

    def __init__(self, device: torch.device, meter: Meter | None = None) -> None:
        self.seconds = {"train": 0.0, "bmm": 0.0, "eval": 0.0}
        self.meter = meter
        self._device = device
        self._activities: list[str] = []
        self._since = 0.0

    @contextmanager
    def timing(self, activity: str, part: str | None = None) -> Iterator[None]:
        """With a meter, the block is also a lap of the cost called `part`."""
        with self.meter.lap(part) if self.meter and part else nullcontext():
            self._lap()
            self._activities.append(activity)
            try:
                yield
            finally:
                self._lap()
                self._activities.pop()

    def _lap(self) -> None:
        wait_for(self._device)
        now = time.perf_counter()
        if self._activities:
            self.seconds[self._activities[-1]] += now - self._since
        self._since = now

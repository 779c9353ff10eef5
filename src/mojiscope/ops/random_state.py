"""The random number generators of one training step, with dropout and Gaussian noise."""

import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.backend import get_backend
from mojiscope.ops.types import Flags

_GLOBAL_GENERATOR_LOCK = threading.RLock()


@contextmanager
def fork_global_generator() -> Iterator[None]:
    """Reserve PyTorch's global generator for this thread, and restore its state afterwards."""
    with _GLOBAL_GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        yield


class StepRandomState:
    """A generator seeded with `seed`. Without a seed it is inactive, as inference requires.

    Each step creates its own, so a checkpoint resumes exactly without any saved generator state.
    """

    def __init__(self, *seed: int) -> None:
        self.active = bool(seed)
        self.rng = np.random.default_rng(seed)

    def sample_bernoulli(self, probabilities: np.ndarray) -> Flags:
        """Sample one flag for each of `probabilities`. All are false if the state is inactive."""
        return (self.rng.random(probabilities.shape) < probabilities) & self.active

    def sample_dropout_mask(
        self, rate: float, shape: tuple[int, ...], device: torch.device
    ) -> Tensor:
        """Sample a mask of `shape`: 0 with probability `rate`, and 1 / (1 - rate) otherwise."""
        if not (self.active and rate):
            return torch.ones(shape, device=device)
        if device.type != "cpu":
            uniform = torch.rand(shape, device=device, generator=self._make_generator(device))
            return (uniform >= rate) / (1 - rate)
        # Each 64-bit draw yields four 16-bit samples.
        element_count = math.prod(shape)
        raw_bits = self.rng.bit_generator.random_raw(element_count // 4 + 1)
        samples = raw_bits.view(np.uint16)[:element_count]
        mask = (samples >= int(rate * 2**16)).astype(np.float32)
        mask *= 1 / (1 - rate)
        return torch.from_numpy(mask.reshape(shape))

    def dropout(self, inputs: Tensor, rate: float) -> Tensor:
        """Apply inverted dropout to `inputs` with probability `rate`."""
        if not (self.active and rate):
            return inputs
        return inputs * self.sample_dropout_mask(rate, inputs.shape, inputs.device)

    def add_gaussian_noise(self, inputs: Tensor, std: float) -> Tensor:
        """Return `inputs` plus zero-mean Gaussian noise with standard deviation `std`."""
        if not (self.active and std):
            return inputs
        generator = self._make_generator(inputs.device)
        noise = torch.randn(inputs.shape, device=inputs.device, generator=generator)
        return inputs.add(noise, alpha=std)

    def _make_generator(self, device: torch.device) -> torch.Generator:
        return torch.Generator(device).manual_seed(int(self.rng.integers(2**63)))


class DeviceRandomState(StepRandomState):
    """A counter-based generator for a step that is captured as a CUDA graph.

    A sample depends only on `key`, the number of earlier calls, and the element's index, so rows of
    padding at the end change no other row. Create one for each forward pass. It has no host
    generator: `rng` and `sample_bernoulli` are unavailable.

    Args:
        key: An int64 scalar on the inputs' device. It must not change before the backward pass.
    """

    def __init__(self, key: Tensor) -> None:
        self.active = True
        self._key = key
        self._ordinals = itertools.count()

    def sample_dropout_mask(
        self, rate: float, shape: tuple[int, ...], device: torch.device
    ) -> Tensor:
        return self.dropout(torch.ones(shape, device=device), rate)

    def dropout(self, inputs: Tensor, rate: float) -> Tensor:
        if not rate:
            return inputs
        return get_backend(inputs.device).dropout(inputs, rate, self._key, next(self._ordinals))

    def add_gaussian_noise(self, inputs: Tensor, std: float) -> Tensor:
        if not std:
            return inputs
        backend = get_backend(inputs.device)
        return backend.add_gaussian_noise(inputs, std, self._key, next(self._ordinals))


NO_DROPOUT = StepRandomState()

"""A running average of a network's weights (Polyak and Juditsky 1992)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


class WeightAverage:
    """Averages `parameters` over about the last `window` of training. At 0 it does nothing."""

    def __init__(self, parameters: dict[str, Tensor], window: float) -> None:
        self._parameters = parameters
        self._window = window
        self.tensors = clone_tensors(parameters) if window else {}

    @torch.no_grad()
    def update(self, update_count: int) -> None:
        """Move the average towards the weights, after `update_count` earlier updates."""
        step_size = 1 / (1 + self._window * update_count)
        for name, average in self.tensors.items():
            average.lerp_(self._parameters[name], step_size)

    @contextmanager
    def swap_in(self) -> Iterator[None]:
        """Give the network the averaged weights within the block."""
        training_weights = {name: self._parameters[name].data for name in self.tensors}
        for name, average in self.tensors.items():
            self._parameters[name].data = average
        try:
            yield
        finally:
            for name, weight in training_weights.items():
                self._parameters[name].data = weight


def clone_tensors(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}

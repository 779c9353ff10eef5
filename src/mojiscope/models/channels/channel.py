"""The base classes of input channels."""

from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import batched
from typing import Any

import torch
from torch import Tensor, nn

from mojiscope.data.encoded_dataset import Column, EncodedDataset
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState

_MEAN_BATCH_SIZE = 512


class Channel(nn.Module, ABC):
    """A module whose output is (rows, `output_size`). The probe `mean` hooks that output."""

    supports_graph_capture = False
    """Whether this channel's inputs can be padded, and `forward` never waits for the device."""

    def __init__(self, name: str, output_size: int) -> None:
        super().__init__()
        self.name = name
        self.output_size = output_size

    def fit(self, dataset: EncodedDataset) -> None:
        """Set any buffer that depends on the training `dataset`."""

    @abstractmethod
    def compute_mean(self, dataset: EncodedDataset, device: torch.device) -> Tensor:
        """Return this channel's mean output (output_size,) over the symbols of `dataset`."""


class TokenChannel(Channel):
    """A channel that gives each token one vector."""

    @abstractmethod
    def forward(self, inputs: Any, random_state: StepRandomState) -> Tensor:
        """Map `inputs`, this channel's entry of `Batch.inputs`, to (token_count, output_size)."""

    def precompute(self, column: Column, cache: VectorCache | None) -> Column:
        """Return a column that gives the outputs of `column` faster, for inference on the CPU."""
        return column

    def compute_mean(self, dataset: EncodedDataset, device: torch.device) -> Tensor:
        dataset = replace(dataset, inputs={self.name: dataset.inputs[self.name]})
        batch_sums = []
        for sentence_indices in batched(range(len(dataset)), _MEAN_BATCH_SIZE, strict=False):
            batch = dataset.collate(sentence_indices).to(device)
            batch_sums.append(self(batch.inputs[self.name], NO_DROPOUT).sum(0))
        return torch.stack(batch_sums).sum(0) / int(dataset.sentences.lengths.sum())

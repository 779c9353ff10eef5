"""A corpus as flat integer arrays, from which batches are collated without touching a string."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from mojiscope.data.batch import Batch
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.types import Ints


class BatchIndices(NamedTuple):
    """The indices, within a dataset, of a batch's sentences and of their tokens."""

    sentences: Ints
    tokens: Ints


class Column(Protocol):
    """What one field encoded for a whole dataset."""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> Any:
        """Return the tensors for `indices`. `random_state` drops rare symbols in training."""


@dataclass(frozen=True)
class TokenColumn:
    """One integer a token."""

    values: Ints

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> Tensor:
        return torch.from_numpy(self.values[indices.tokens])


@dataclass(frozen=True)
class Ranges:
    """Consecutive ranges of a flat array."""

    starts: Ints
    lengths: Ints

    @classmethod
    def from_lengths(cls, lengths: Iterable[int]) -> Ranges:
        length_array = np.fromiter(lengths, np.int64)
        return cls(length_array.cumsum() - length_array, length_array)

    def select(self, range_indices: Ints) -> tuple[Ints, SequenceLayout]:
        """Return the flat indices that the ranges `range_indices` cover, and their layout."""
        lengths = self.lengths[range_indices]
        ends = lengths.cumsum()
        shifts = self.starts[range_indices] - (ends - lengths)
        flat_indices = np.arange(ends[-1]) + shifts.repeat(lengths)
        return flat_indices, SequenceLayout(torch.from_numpy(lengths))


@dataclass(frozen=True)
class EncodedDataset:
    """Sentences of at least one token, with a column for each input field and each label."""

    sentences: Ranges
    """Each sentence's range of tokens."""
    inputs: Mapping[str, Column]
    targets: Mapping[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sentences.lengths)

    def collate(
        self, sentence_indices: Sequence[int], random_state: StepRandomState = NO_DROPOUT
    ) -> Batch:
        """Return the batch of the sentences `sentence_indices`, on the CPU."""
        sentences = np.array(sentence_indices)
        tokens, layout = self.sentences.select(sentences)
        indices = BatchIndices(sentences, tokens)

        def collate_columns(columns: Mapping[str, Column]) -> dict[str, Any]:
            return {name: column.collate(indices, random_state) for name, column in columns.items()}

        return Batch(layout, collate_columns(self.inputs), collate_columns(self.targets))

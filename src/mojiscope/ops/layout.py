"""Layouts of variable-length sequences without padding.

*Text order* concatenates the sequences. *Packed order* is that of PyTorch's `PackedSequence`:
sequences are sorted by decreasing length, and each time step is one contiguous block of rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.types import Ints


class PackedLayout(NamedTuple):
    """The mapping between text order and packed order, on the host."""

    lengths: Ints  # (sequence_count,)
    starts: Ints  # (sequence_count,): the index of each sequence's first token in text order
    sorted_indices: Ints  # (sequence_count,): the sequences by decreasing length
    batch_sizes: Ints  # (max_length,): the number of active sequences at each time step
    token_indices: Ints  # (2, token_count): each packed row's token, forward and backward

    @classmethod
    def from_lengths(cls, lengths: Ints) -> Self:
        """Compute the packed order of sequences with the given `lengths`."""
        starts = lengths.cumsum() - lengths
        sorted_indices = np.argsort(-lengths, kind="stable")
        batch_sizes = len(lengths) - np.bincount(lengths).cumsum()[:-1]

        # Find the time step and the sequence of each packed row.
        steps = np.arange(len(batch_sizes)).repeat(batch_sizes)
        step_starts = batch_sizes.cumsum() - batch_sizes
        sequences = sorted_indices[np.arange(len(steps)) - step_starts[steps]]
        first_tokens = starts[sequences]
        last_tokens = first_tokens + lengths[sequences] - 1
        token_indices = np.array([first_tokens + steps, last_tokens - steps])
        return cls(lengths, starts, sorted_indices, batch_sizes, token_indices)


@dataclass(frozen=True, eq=False)
class SequenceLayout:
    """The boundaries of the sequences in a flat tensor of tokens in text order.

    With `token_count` and `max_length`, only `packed` synchronizes with the device, so the layout
    can be used in a CUDA graph.
    """

    lengths: Tensor  # (sequence_count,), int64
    token_count: int | None = None  # the exact sum of `lengths`
    max_length: int | None = None  # an upper bound of `lengths`

    @classmethod
    def from_lengths(cls, lengths: Iterable[int]) -> Self:
        """Create a layout on the CPU from the sequence `lengths`."""
        return cls(torch.from_numpy(np.fromiter(lengths, np.int64)))

    @cached_property
    def starts(self) -> Tensor:
        """The index of each sequence's first token: (sequence_count,)."""
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def sequence_indices(self) -> Tensor:
        """The index of each token's sequence: (token_count,)."""
        return torch.repeat_interleave(self.lengths, output_size=self.token_count)

    @cached_property
    def positions(self) -> Tensor:
        """The index of each token within its sequence: (token_count,)."""
        token_indices = torch.arange(len(self.sequence_indices), device=self.lengths.device)
        return token_indices - self.starts[self.sequence_indices]

    @cached_property
    def packed(self) -> PackedLayout:
        """The packed order. The first access copies `lengths` to the host."""
        return PackedLayout.from_lengths(to_numpy(self.lengths))

    def get_max_length(self) -> int:
        """Return `max_length`, or else the longest length, which synchronizes with the device."""
        if self.max_length is not None:
            return self.max_length
        return len(self.packed.batch_sizes)

"""Sequence layouts against PyTorch's `PackedSequence`."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence

from mojiscope.ops.layout import SequenceLayout


def test_layout_locates_sequences():
    layout = SequenceLayout.from_lengths([2, 1, 3])
    assert layout.starts.tolist() == [0, 2, 3]
    assert layout.sequence_indices.tolist() == [0, 0, 1, 2, 2, 2]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=7))
def test_packed_layout_matches_pytorch(lengths):
    packed = SequenceLayout.from_lengths(lengths).packed
    sequences = sorted(torch.arange(sum(lengths)).split(lengths), key=len, reverse=True)
    forward = pack_sequence(sequences)
    backward = pack_sequence([sequence.flip(0) for sequence in sequences])
    assert packed.batch_sizes.tolist() == forward.batch_sizes.tolist()
    assert packed.token_indices.tolist() == [forward.data.tolist(), backward.data.tolist()]

"""Padding batches to a fixed capacity."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mojiscope.data.batch import Batch
from mojiscope.data.padding import BatchArrays, BatchPadder
from mojiscope.models.seq2seq.codec import DecoderTargets
from mojiscope.ops.layout import SequenceLayout

LENGTH_PAIRS = st.lists(st.tuples(st.integers(1, 70), st.integers(1, 70)), min_size=1, max_size=30)


def make_batch_arrays(length_pairs):
    source, target = map(SequenceLayout.from_lengths, zip(*length_pairs, strict=True))
    vectors = torch.arange(1, 3 * source.lengths.sum() + 1).view(-1, 3).half()
    ids = torch.arange(1, target.lengths.sum() + 1)
    targets = DecoderTargets(target, ids, ids[::2], ids)
    return BatchArrays(Batch(source, {"vectors": vectors}, {"target": targets}))


def pad_batch(padder, batch):
    buffer_format = padder.get_format(batch)
    buffer = np.full(buffer_format.byte_count, 255, np.uint8)
    buffer_format.write(batch, buffer)
    return buffer_format.read(torch.from_numpy(buffer))


def assert_zero_padded(padded, original):
    assert torch.equal(padded[: len(original)], original)
    assert not padded[len(original) :].any()


@given(st.lists(LENGTH_PAIRS, min_size=1, max_size=3), LENGTH_PAIRS)
def test_padded_batch_is_valid_and_starts_with_original(sample, length_pairs):
    batch_arrays = make_batch_arrays(length_pairs)
    original = batch_arrays.source
    padded = pad_batch(BatchPadder(map(make_batch_arrays, sample)), batch_arrays)
    targets, original_targets = padded.targets["target"], original.targets["target"]

    assert len(targets.layout.lengths) == padded.sentence_count
    for layout, tokens, original_layout in (
        (padded.layout, padded.inputs["vectors"], original.layout),
        (targets.layout, targets.token_ids, original_targets.layout),
    ):
        assert torch.equal(layout.lengths[: len(length_pairs)], original_layout.lengths)
        assert 1 <= layout.lengths.min() <= layout.lengths.max() <= layout.max_length
        assert layout.lengths.sum() == layout.token_count == len(tokens)
    assert_zero_padded(padded.inputs["vectors"], original.inputs["vectors"])
    assert_zero_padded(targets.token_ids, original_targets.token_ids)
    assert_zero_padded(targets.distinct_input_ids, original_targets.distinct_input_ids)


def test_format_is_shared_within_target_length_bucket():
    padder = BatchPadder([make_batch_arrays([(20, 20)] * 10)])
    first, second, third = (
        padder.get_format(make_batch_arrays(length_pairs))
        for length_pairs in ([(3, 17)], [(25, 24)] * 5, [(3, 25)])
    )
    assert first is second
    assert first is not third

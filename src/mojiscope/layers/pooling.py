"""Pooling the vectors of a sequence."""

from torch import Tensor

from mojiscope.ops.layout import SequenceLayout


def sum_sequences(vectors: Tensor, layout: SequenceLayout) -> Tensor:
    """Sum `vectors` (token_count, size) over each sequence of `layout`, and divide by √length.

    Unlike that of a sum or a mean, the variance of the result does not depend on the length.
    """
    sums = vectors.new_zeros(len(layout.lengths), vectors.shape[1])
    sums.index_add_(0, layout.sequence_indices, vectors)
    return sums * layout.lengths[:, None].rsqrt()

"""Padding batches to a fixed capacity in one flat buffer, so that one CUDA graph serves many.

The padding is a set of extra sequences with at least one token each, and every padded id is 0.
A padded batch is thus an ordinary batch, and only the loss has to mask the extra terms. The
optimizer counts the embedding of the unknown word, whose id is 0, as used by every padded batch.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mojiscope.data.axes import AxisVisitor, HasAxes
from mojiscope.ops.layout import SequenceLayout

_SAMPLE_MARGIN = 1.25
"""The base bounds exceed the largest sizes of the sample by this factor."""
_MIN_BUCKET_WIDTH = 8
_ALIGNMENT = 16  # bytes


class _Array(NamedTuple):
    """One array of a batch. For the lengths of a layout, `token_axis` is what they sum to."""

    values: NDArray[Any]
    axis: str | None
    token_axis: str | None = None


class BatchArrays[T: HasAxes](AxisVisitor):
    """The arrays of `source`, which is on the CPU, and the sizes of their axes."""

    def __init__(self, source: T) -> None:
        self.source = source
        self.arrays: list[_Array] = []
        self.sizes: dict[str, int] = {}
        """The size of each axis, and the maximum length of each layout."""
        self.bucketed_sizes: set[str] = set()
        source.visit_axes(self)

    def visit_tensor(self, tensor: Tensor, axis: str | None) -> Tensor:
        values = tensor.numpy()
        self.arrays.append(_Array(values, axis))
        if axis is not None:
            self.sizes[axis] = len(values)
        return tensor

    def visit_layout(
        self, layout: SequenceLayout, axis: str, token_axis: str, *, is_unrolled: bool = False
    ) -> SequenceLayout:
        lengths = layout.lengths.numpy()
        self.arrays.append(_Array(lengths, axis, token_axis))
        self.sizes[axis] = len(lengths)
        self.sizes[token_axis] = int(lengths.sum())
        self.sizes[_get_length_key(token_axis)] = int(lengths.max())
        if is_unrolled:
            self.bucketed_sizes.add(_get_length_key(token_axis))
        return layout


def _get_length_key(token_axis: str) -> str:
    return f"max_length({token_axis})"


class BufferFormat[T: HasAxes]:
    """The byte ranges of the padded arrays of any batch like `example` that is within `bounds`."""

    def __init__(self, example: BatchArrays[T], bounds: dict[str, int]) -> None:
        self._example = example
        self._capacities = _add_padding_capacity(example, bounds)
        self._byte_ranges: list[slice] = []
        self.byte_count = 0
        for values, axis, _ in example.arrays:
            size = values.nbytes
            if axis is not None:
                size = size // len(values) * self._capacities[axis]
            self._byte_ranges.append(slice(self.byte_count, self.byte_count + size))
            self.byte_count += _round_up(size, _ALIGNMENT)

    def write(self, batch: BatchArrays[T], buffer: NDArray[np.uint8]) -> None:
        """Write `batch` and its padding into `buffer`, which has `byte_count` bytes."""
        buffer.fill(0)
        for array, byte_range in zip(batch.arrays, self._byte_ranges, strict=True):
            padded = buffer[byte_range].view(array.values.dtype)
            padded[: array.values.size] = array.values.ravel()
            if array.token_axis is not None:
                padding_lengths = padded[len(array.values) :]
                token_count = self._capacities[array.token_axis] - batch.sizes[array.token_axis]
                length, remainder = divmod(token_count, len(padding_lengths))
                padding_lengths.fill(length)
                padding_lengths[:remainder] = length + 1

    def read(self, buffer: Tensor) -> T:
        """Return the padded batch, whose tensors are views of `buffer`, on any device."""
        views = (buffer[byte_range] for byte_range in self._byte_ranges)
        return self._example.source.visit_axes(_BufferReader(views, self._capacities))


def _add_padding_capacity(example: BatchArrays[Any], bounds: dict[str, int]) -> dict[str, int]:
    """Return capacities at which padding sequences of valid lengths complete any bounded batch."""
    layouts = [(axis, tokens) for _, axis, tokens in example.arrays if axis and tokens]
    capacities = dict(bounds)
    for axis, token_axis in layouts:
        # In the worst case the padding holds all tokens, and one more for each sequence.
        tokens_per_sequence = bounds[_get_length_key(token_axis)] - 1
        padding_count = math.ceil((bounds[token_axis] + bounds[axis]) / tokens_per_sequence)
        capacities[axis] = max(capacities[axis], bounds[axis] + padding_count)
    for axis, token_axis in layouts:
        capacities[token_axis] += capacities[axis]
    return capacities


class _BufferReader(AxisVisitor):
    """Replaces each tensor of a batch by the next of `byte_views`."""

    def __init__(self, byte_views: Iterator[Tensor], capacities: dict[str, int]) -> None:
        self._byte_views = byte_views
        self._capacities = capacities

    def visit_tensor(self, tensor: Tensor, axis: str | None) -> Tensor:
        shape = torch.Size(tensor.shape if axis is None else (-1, *tensor.shape[1:]))
        return next(self._byte_views).view(tensor.dtype).view(shape)

    def visit_layout(
        self, layout: SequenceLayout, axis: str, token_axis: str, *, is_unrolled: bool = False
    ) -> SequenceLayout:
        return SequenceLayout(
            self.visit_tensor(layout.lengths, axis),
            token_count=self._capacities[token_axis],
            max_length=self._capacities[_get_length_key(token_axis)],
        )


class BatchPadder[T: HasAxes]:
    """Assigns batches to few formats, which depend only on the batch and on `sample`."""

    def __init__(self, sample: Iterable[BatchArrays[T]]) -> None:
        sample_sizes = [batch.sizes for batch in sample]
        self._base_bounds = {
            key: math.ceil(_SAMPLE_MARGIN * max(sizes[key] for sizes in sample_sizes))
            for key in sample_sizes[0]
        }
        self._formats: dict[tuple[int, ...], BufferFormat[T]] = {}

    def get_format(self, batch: BatchArrays[T]) -> BufferFormat[T]:
        """Return the format for `batch`, doubling each base bound that the batch exceeds."""
        bounds = dict(self._base_bounds)
        for key, size in batch.sizes.items():
            while bounds[key] < size:
                bounds[key] *= 2
        for key in batch.bucketed_sizes:
            bounds[key] = _round_to_bucket(batch.sizes[key])
        format_key = tuple(bounds.values())
        if format_key not in self._formats:
            self._formats[format_key] = BufferFormat(batch, bounds)
        return self._formats[format_key]


def _round_to_bucket(length: int) -> int:
    """Round `length` up to 8, 16, ... 64, 80, 96, ...: at most four buckets per doubling."""
    return _round_up(length, max(_MIN_BUCKET_WIDTH, 2 ** length.bit_length() // 8))


def _round_up(value: int, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple

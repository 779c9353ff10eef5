"""Grouping sentences into batches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from mojiscope.settings.base import Settings

STREAM_TOKENS = 65_536
"""The number of tokens of a streamed file that are in memory at a time."""
_BATCHES_PER_POOL = 100
"""When grouping by length, the sentences of this many batches are sorted together."""


def batch_by_tokens[T](
    items: Iterable[T],
    get_length: Callable[[T], int],
    max_tokens: float = STREAM_TOKENS,
    max_items: float = math.inf,
) -> Iterator[list[T]]:
    """Yield consecutive `items`. A batch ends with the item that reaches either maximum."""
    batch: list[T] = []
    token_count = 0
    for item in items:
        batch.append(item)
        token_count += get_length(item)
        if token_count >= max_tokens or len(batch) >= max_items:
            yield batch
            batch = []
            token_count = 0
    if batch:
        yield batch


def make_sorted_batches(lengths: Sequence[int], max_tokens: float) -> list[list[int]]:
    """Return batches of indices into `lengths`, shortest sentences first, for prediction."""
    get_length = lengths.__getitem__
    sorted_indices = sorted(range(len(lengths)), key=get_length)
    return list(batch_by_tokens(sorted_indices, get_length, max_tokens))


def make_epoch_batches(
    lengths: Sequence[int], settings: Settings, seed: int, epoch: int
) -> list[list[int]]:
    """Return the shuffled batches of one `epoch`, as indices into `lengths`."""
    rng = np.random.default_rng([seed, epoch])
    shuffled_indices: list[int] = rng.permutation(len(lengths)).tolist()
    get_length = lengths.__getitem__
    max_tokens = settings.batch_tokens or math.inf
    if settings.scale_batches:
        max_tokens = min(max_tokens, sum(lengths) ** (2 / 3) / 3)
    if not settings.group_by_length:
        return list(batch_by_tokens(shuffled_indices, get_length, max_tokens, settings.batch_size))

    pool_tokens = _BATCHES_PER_POOL * max_tokens
    pool_size = _BATCHES_PER_POOL * settings.batch_size
    batches: list[list[int]] = []
    for pool in batch_by_tokens(shuffled_indices, get_length, pool_tokens, pool_size):
        pool.sort(key=get_length)
        batches += batch_by_tokens(pool, get_length, max_tokens, settings.batch_size)
    return [batches[index] for index in rng.permutation(len(batches))]

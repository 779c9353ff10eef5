"""Thread-level parallelism."""

import threading

import pytest

from mojiscope.ops.threads import map_parallel, partition_range, use_threads


@pytest.mark.parametrize("item_count", [0, 1, 2, 9])
def test_map_parallel_preserves_order(item_count):
    with use_threads(2):
        assert map_parallel(str, range(item_count)) == list(map(str, range(item_count)))


def test_map_parallel_runs_items_concurrently():
    barrier = threading.Barrier(2, timeout=30)
    with use_threads(2):
        assert sorted(map_parallel(lambda _: barrier.wait(), range(2))) == [0, 1]


@pytest.mark.parametrize("item_count", [2, 3])
def test_map_parallel_does_not_nest(item_count):
    with use_threads(2):
        assert partition_range(9) == [slice(0, 4), slice(4, 9)]
        assert map_parallel(partition_range, [9] * item_count) == [[slice(0, 9)]] * item_count


def test_map_parallel_propagates_worker_exception():
    with use_threads(2), pytest.raises(ValueError, match="invalid literal"):
        map_parallel(int, ["1", "x", "3"])

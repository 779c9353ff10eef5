"""Thread-level parallelism over independent work items.

No reduction is split between threads, so results do not depend on the thread count.
"""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import pairwise

import torch


class _WorkerPool:
    """Up to `thread_count` worker threads. The executor is created on the first `submit`."""

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        self._executor: ThreadPoolExecutor | None = None

    def submit[T, R](self, function: Callable[[T], R], item: T) -> Future[R]:
        """Schedule `function(item)` with the caller's context variables."""
        if self._executor is None:
            self._executor = ThreadPoolExecutor(
                self.thread_count, initializer=torch.set_num_threads, initargs=(1,)
            )
        return self._executor.submit(copy_context().run, function, item)

    def shutdown(self) -> None:
        """Cancel the pending items, which only an exception leaves, and join the workers."""
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)


_SERIAL_POOL = _WorkerPool(1)


class _ThreadPoolState(threading.local):
    """The current thread's pool. Workers keep the serial default, so parallelism never nests."""

    pool = _SERIAL_POOL


_state = _ThreadPoolState()


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Run `map_parallel` on `count` threads.

    PyTorch's intra-op pool is limited to one thread meanwhile, because its idle threads spin.
    """
    previous_pool = _state.pool
    torch_thread_count = torch.get_num_threads()
    if torch_thread_count != 1:
        torch.set_num_threads(1)
    pool = _WorkerPool(count)
    _state.pool = pool
    try:
        yield
    finally:
        _state.pool = previous_pool
        pool.shutdown()
        if torch_thread_count != 1:
            torch.set_num_threads(torch_thread_count)


def map_parallel[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Apply `function` to `items` on the threads of `use_threads`, preserving their order."""
    pool = _state.pool
    if pool.thread_count == 1 or len(items) < 2:
        return [function(item) for item in items]
    if len(items) > pool.thread_count:
        return _collect_results([pool.submit(function, item) for item in items])

    # Every item has a thread. The calling thread takes the first, which saves one wake-up.
    futures = [pool.submit(function, item) for item in items[1:]]
    _state.pool = _SERIAL_POOL
    try:
        return [function(items[0]), *_collect_results(futures)]
    finally:
        _state.pool = pool


def _collect_results[R](futures: list[Future[R]]) -> list[R]:
    """Wait for the results of `futures`. After an exception, cancel those still pending."""
    try:
        return [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


def run_concurrently[R](*functions: Callable[[], R], parallel: bool = True) -> list[R]:
    """Return the results of `functions`. Disable `parallel` if they cost less than a wake-up."""
    if parallel:
        return map_parallel(operator.call, functions)
    return [function() for function in functions]


def partition_range(count: int, min_size: int = 1) -> list[slice]:
    """Split `range(count)` into at most one slice per thread, each of at least `min_size` items."""
    partition_count = min(_state.pool.thread_count, count // min_size)
    if partition_count <= 1:
        return [slice(0, count)]
    boundaries = [count * index // partition_count for index in range(partition_count + 1)]
    return [slice(start, stop) for start, stop in pairwise(boundaries)]

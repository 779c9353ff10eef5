"""Replaying a function of one input buffer as a CUDA graph."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

MAX_QUEUED_LAUNCHES = 16
"""How far the host may run ahead of the device, for each graph."""
_GRAPH_LOCK = threading.Lock()
"""All graphs register with PyTorch's default generator, which forbids a replay during a capture."""


class CaptureError(RuntimeError):
    """A function cannot be captured, as when it synchronizes. It has not run on the device."""


class _StagingSlot(NamedTuple):
    """Pinned memory for the input of one launch, and the event after which it is free again."""

    tensor: Tensor
    array: NDArray[np.uint8]
    copied: torch.cuda.Event


class GraphPool(NamedTuple):
    """The memory that several graphs share, if they never run at the same time."""

    handle: Any
    capture_stream: torch.cuda.Stream
    """The allocator reuses a block only on the stream that allocated it."""

    @classmethod
    def create(cls, device: torch.device) -> Self:
        stream = torch.cuda.current_stream(device)
        if stream == torch.cuda.default_stream(device):  # which cannot capture
            stream = torch.cuda.Stream(device)
        return cls(torch.cuda.graph_pool_handle(), stream)


class GraphLauncher:
    """Enqueues `function(buffer)` on the current stream, without waiting for the device.

    The first launch is eager, which compiles the kernels, and the second captures the graph.
    `function` must not synchronize, and must store its results in tensors that outlive it.
    """

    def __init__(
        self, function: Callable[[Tensor], None], byte_count: int, pool: GraphPool
    ) -> None:
        self._function = function
        self._pool = pool
        device = pool.capture_stream.device
        self._buffer = torch.empty(byte_count, dtype=torch.uint8, device=device)
        pinned = torch.empty(MAX_QUEUED_LAUNCHES, byte_count, dtype=torch.uint8, pin_memory=True)
        self._slots = cycle([_StagingSlot(row, row.numpy(), torch.cuda.Event()) for row in pinned])
        self._is_warm = False
        self._graph: torch.cuda.CUDAGraph | None = None

    def launch(self, write_input: Callable[[NDArray[np.uint8]], None]) -> None:
        """Let `write_input` fill a host buffer, copy that to the device, and run the function."""
        slot = next(self._slots)
        slot.copied.synchronize()
        write_input(slot.array)
        self._buffer.copy_(slot.tensor, non_blocking=True)
        slot.copied.record()
        if not self._is_warm:
            self._warm_up()
            return
        with _GRAPH_LOCK:
            if self._graph is None:
                self._graph = self._capture()
            self._graph.replay()

    def _warm_up(self) -> None:
        """Run eagerly on the capture stream, which gives that stream its cuBLAS workspace."""
        capture_stream = self._pool.capture_stream
        current_stream = torch.cuda.current_stream(capture_stream.device)
        capture_stream.wait_stream(current_stream)
        with torch.cuda.stream(capture_stream):
            self._function(self._buffer)
        current_stream.wait_stream(capture_stream)
        self._is_warm = True

    def _capture(self) -> torch.cuda.CUDAGraph:
        # `torch.cuda.graph` would synchronize the device, and so stall the other runs on it.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self._pool.capture_stream), _pause_collector():
            graph.capture_begin(self._pool.handle, capture_error_mode="thread_local")
            try:
                try:
                    self._function(self._buffer)
                finally:
                    graph.capture_end()
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                raise CaptureError(str(error)) from error
        return graph


def release_cached_memory() -> None:
    """Return unused memory to the GPU. That of deleted graphs is never reused otherwise."""
    with _GRAPH_LOCK:
        torch.cuda.empty_cache()


@contextmanager
def _pause_collector() -> Iterator[None]:
    """Disable garbage collection: destroying another graph would invalidate a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""One CUDA stream for each job of a process, so that their kernels overlap on the device."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import torch

from mojiscope.inference.device import DeviceConfig
lazy from mojiscope.training.cuda_graph import release_cached_memory

MAX_STREAMS = 32
"""PyTorch then repeats its streams, and a job that captures a graph needs one to itself."""
_idle_streams: defaultdict[str, list[Any]] = defaultdict(list)  # by device name


@contextmanager
def use_own_stream(device_config: DeviceConfig) -> Iterator[None]:
    """Enqueue this thread's work on an idle stream, and free the cached memory afterwards."""
    device = device_config.resolve_device()
    if device.type == "cpu":
        yield
        return
    idle_streams = _idle_streams[device_config.device]
    try:
        stream = idle_streams.pop()
    except IndexError:
        stream = torch.cuda.Stream(device)
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream):
            yield
    finally:
        idle_streams.append(stream)
        release_cached_memory()

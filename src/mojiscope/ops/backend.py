"""Backend selection: the only code that decides which implementation of an operation runs.

To add a backend, define a `Backend` in its own package, add it to `_LOADERS`, and select it for
its device type in `get_backend`.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from mojiscope.logging import log
from mojiscope.ops.interface import Backend
lazy from mojiscope.ops.cpu.backend import CPU_BACKEND
lazy from mojiscope.ops.reference.backend import REFERENCE_BACKEND
lazy from mojiscope.ops.triton.backend import TRITON_BACKEND
lazy from mojiscope.ops.verification import verify_backend

# A backend is imported on first use.
_LOADERS: dict[str, Callable[[], Backend]] = {
    "reference": lambda: REFERENCE_BACKEND,
    "cpu": lambda: CPU_BACKEND,
    "triton": lambda: TRITON_BACKEND,
}
_MIN_COMPUTE_CAPABILITY = (8, 0)  # TF32 and bfloat16 tensor cores

_forced_name: ContextVar[str | None] = ContextVar("forced_backend_name", default=None)
_cuda_backends: dict[int, Backend] = {}  # by device index
_cuda_lock = threading.Lock()

BACKEND_NAMES = tuple(_LOADERS)


def get_backend(device: torch.device) -> Backend:
    """Return the backend that `use_backend` forces, or else the default for `device`."""
    if forced_name := _forced_name.get():
        return _LOADERS[forced_name]()
    if device.type == "cpu":
        return CPU_BACKEND
    if device.type == "cuda":
        return _get_cuda_backend(device)
    return REFERENCE_BACKEND


def _get_cuda_backend(device: torch.device) -> Backend:
    """Return the backend for the GPU `device`, which the first call in a process selects."""
    index = torch.cuda.current_device() if device.index is None else device.index
    with _cuda_lock:
        if index not in _cuda_backends:
            _cuda_backends[index] = _select_cuda_backend(torch.device("cuda", index))
        return _cuda_backends[index]


def _select_cuda_backend(device: torch.device) -> Backend:
    """Return the Triton backend if it computes correctly on `device`, and else the reference."""
    if torch.cuda.is_current_stream_capturing():
        raise RuntimeError(f"Call supports_graph_capture({device}) before capturing a CUDA graph.")
    try:
        capability = torch.cuda.get_device_capability(device)
        if capability < _MIN_COMPUTE_CAPABILITY:
            raise RuntimeError(f"compute capability {capability} < {_MIN_COMPUTE_CAPABILITY}")
        verify_backend(TRITON_BACKEND, device)
    except torch.OutOfMemoryError:
        raise  # says nothing about the kernels
    except Exception as error:  # Triton's import, compiler and launcher share no error class
        cause = str(error).strip().rpartition("\n")[2]
        log.error(  # a study's workers show no warnings
            "The Triton kernels failed on %s, so the slower reference backend is used (%s: %s).",
            device,
            type(error).__name__,
            cause,
        )
        return REFERENCE_BACKEND
    return TRITON_BACKEND


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Force the backend `name` in this thread and in the workers of its `map_parallel` calls."""
    if name not in _LOADERS:
        raise ValueError(f"Unknown backend {name!r}. Valid backends: {', '.join(BACKEND_NAMES)}.")
    token = _forced_name.set(name)
    try:
        yield
    finally:
        _forced_name.reset(token)

"""Control of cuDNN's floating-point precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def use_full_precision(device: torch.device) -> Iterator[None]:
    """Disable TF32 in cuDNN's RNNs if `device` is a GPU: it makes scores depend on the batch."""
    if device.type != "cuda":
        yield
        return
    cudnn: Any = torch.backends.cudnn  # its `rnn` flags are not in the type stubs
    flags = cudnn.rnn
    previous_precision = flags.fp32_precision
    flags.fp32_precision = "ieee"
    try:
        yield
    finally:
        flags.fp32_precision = previous_precision

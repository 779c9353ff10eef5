"""Kernel launches, and the device properties that select a kernel's configuration."""

from typing import Any

import torch

_INTERPRETER_SHARED_MEMORY_BYTES = 99 * 1024  # as on the smallest supported cards


def launch_kernel(kernel: Any, grid: tuple[int, ...], **arguments: Any) -> None:
    """Enqueue `kernel` over `grid` on the device of the first of `arguments`, which is a tensor."""
    first_tensor = next(iter(arguments.values()))
    with torch.cuda.device_of(first_tensor):
        kernel[grid](**arguments, enable_fp_fusion=True)


def get_shared_memory_bytes(device: torch.device) -> int:
    """Return the shared memory available to one program on `device`."""
    if device.type != "cuda":
        return _INTERPRETER_SHARED_MEMORY_BYTES
    return int(torch.cuda.get_device_properties(device).shared_memory_per_block_optin)


def get_operand_dtype(use_bfloat16: bool) -> torch.dtype:
    """Return the type of the operands of matrix products."""
    return torch.bfloat16 if use_bfloat16 else torch.float32

"""The per-module switch for bfloat16 matrix products."""

import torch
from torch import nn

from mojiscope import ops


class MixedPrecisionModule(nn.Module):
    """A module whose matrix products round their operands to bfloat16 if `use_bfloat16` is set."""

    use_bfloat16 = False


def enable_bfloat16(network: nn.Module, device: torch.device) -> bool:
    """Enable bfloat16 throughout `network` if `device` supports it, and return whether it does."""
    is_supported = ops.supports_bfloat16(device)
    for module in network.modules():
        if isinstance(module, MixedPrecisionModule):
            module.use_bfloat16 = is_supported
    return is_supported

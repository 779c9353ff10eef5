"""The reference backend's table of operations, and those that are a single PyTorch call."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from mojiscope.ops.interface import Backend, TopLogits
from mojiscope.ops.reference.arcs import score_arcs
from mojiscope.ops.reference.decoder import attention_decoder, make_attention_decoder_step
from mojiscope.ops.reference.lstm import bilstm
from mojiscope.ops.reference.multi_head_attention import attend_to_cache, multi_head_attention
from mojiscope.ops.reference.noise import add_gaussian_noise, dropout


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, use_bfloat16: bool) -> Tensor:
    """Compute `ops.linear`, under autocast if `use_bfloat16`."""
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=use_bfloat16):
        return nn.functional.linear(inputs, weight.T, bias).float()


def prepack_linear(weight: Tensor, bias: Tensor, use_bfloat16: bool) -> Callable[[Tensor], Tensor]:
    """Bind `weight` and `bias` to `linear`. This backend has no packed format."""
    return partial(linear, weight=weight, bias=bias, use_bfloat16=use_bfloat16)


def cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
    """Compute `ops.cross_entropy` without modifying `logits`."""
    return nn.functional.cross_entropy(
        logits, targets, reduction="none", label_smoothing=label_smoothing
    )


def select_top_logits(logits: Tensor, count: int) -> TopLogits:
    """Compute `ops.select_top_logits`."""
    values, indices = logits.topk(count)
    return TopLogits(values, indices, logits.logsumexp(1))


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` is a GPU with native bfloat16."""
    return device.type == "cuda" and bool(torch.cuda.is_bf16_supported(including_emulation=False))


REFERENCE_BACKEND = Backend(
    linear=linear,
    prepack_linear=prepack_linear,
    bilstm=bilstm,
    attention_decoder=attention_decoder,
    make_attention_decoder_step=make_attention_decoder_step,
    multi_head_attention=multi_head_attention,
    attend_to_cache=attend_to_cache,
    cross_entropy=cross_entropy,
    select_top_logits=select_top_logits,
    score_arcs=score_arcs,
    dropout=dropout,
    add_gaussian_noise=add_gaussian_noise,
    supports_bfloat16=supports_bfloat16,
    supports_graph_capture=False,
)

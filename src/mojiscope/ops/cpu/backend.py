"""The CPU backend's table of operations."""

from dataclasses import replace

import torch

from mojiscope.ops.cpu.arcs import score_arcs
from mojiscope.ops.cpu.cross_entropy import cross_entropy
from mojiscope.ops.cpu.decoder import attention_decoder, make_attention_decoder_step
from mojiscope.ops.cpu.linear import linear, prepack_linear
from mojiscope.ops.cpu.lstm import bilstm
from mojiscope.ops.cpu.microkernel import HAS_BFLOAT16
from mojiscope.ops.cpu.multi_head_attention import attend_to_cache, multi_head_attention
from mojiscope.ops.cpu.top_k import select_top_logits
from mojiscope.ops.reference.backend import REFERENCE_BACKEND


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` is a CPU with the AVX-512 BF16 instructions."""
    return device.type == "cpu" and HAS_BFLOAT16


CPU_BACKEND = replace(
    REFERENCE_BACKEND,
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
    supports_bfloat16=supports_bfloat16,
)

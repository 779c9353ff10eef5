"""Tensor operations, with backends in PyTorch (`reference`), Numba (`cpu`) and Triton (`triton`).

The exports are lazy, so that `mojiscope.ops.types` can be imported without PyTorch or Numba.
"""

lazy from mojiscope.ops.functional import (
    attend_to_cache,
    attention_decoder,
    bilstm,
    cross_entropy,
    linear,
    make_attention_decoder_step,
    multi_head_attention,
    prepack_linear,
    score_arcs,
    select_top_logits,
    supports_bfloat16,
    supports_graph_capture,
)

__all__ = [
    "attend_to_cache",
    "attention_decoder",
    "bilstm",
    "cross_entropy",
    "linear",
    "make_attention_decoder_step",
    "multi_head_attention",
    "prepack_linear",
    "score_arcs",
    "select_top_logits",
    "supports_bfloat16",
    "supports_graph_capture",
]

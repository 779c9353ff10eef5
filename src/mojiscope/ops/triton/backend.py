"""The Triton backend's table of operations. The others are PyTorch's, as in the reference."""

from dataclasses import replace

from mojiscope.ops.reference.backend import REFERENCE_BACKEND
from mojiscope.ops.triton.arcs import score_arcs
from mojiscope.ops.triton.cross_entropy import cross_entropy
from mojiscope.ops.triton.decoder import attention_decoder
from mojiscope.ops.triton.lstm import bilstm
from mojiscope.ops.triton.noise import add_gaussian_noise, dropout

TRITON_BACKEND = replace(
    REFERENCE_BACKEND,
    bilstm=bilstm,
    attention_decoder=attention_decoder,
    cross_entropy=cross_entropy,
    score_arcs=score_arcs,
    dropout=dropout,
    add_gaussian_noise=add_gaussian_noise,
    supports_graph_capture=True,
)

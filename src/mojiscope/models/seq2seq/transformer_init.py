"""Initial weights with which a Transformer reads neighbouring characters and can copy them.

From random weights, a Transformer over characters spends a short run on learning these two things.
Every weight stays trainable, and the architecture is unchanged.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mojiscope.layers.linear import Linear
from mojiscope.layers.transformer import MultiHeadAttention, compute_position_frequencies

ENCODER_OFFSETS = (-1, 1, -2, 2)
DECODER_OFFSETS = (-1, -2, -3)
_UNITS_PER_FREQUENCY = 16
_LOCAL_LOGIT = 15
"""The attention logit at a head's offset, if the layer's input has unit variance per sinusoid."""
_CONTENT_SCALE = 0.3
"""The factor on a local head's random query and key weights."""


def list_position_units(size: int) -> Tensor:
    """Return the units, of `size`, that have the sines and then the cosines of high frequencies.

    If nothing else is written to them, a head can compare positions without noise.
    """
    sine_units = torch.arange(size // _UNITS_PER_FREQUENCY)
    return torch.cat([sine_units, size // 2 + sine_units])


def init_local_heads(attention: MultiHeadAttention, offsets: Sequence[int]) -> None:
    """Make one head of `attention` attend around each of `offsets` from its own position."""
    size = len(attention.query.weight)
    head_size = size // attention.head_count
    units = list_position_units(size)
    frequency_count = len(units) // 2
    if not 0 < len(units) <= head_size:
        return
    frequencies = compute_position_frequencies(size, units.device)[:frequency_count]
    gain = (_LOCAL_LOGIT * head_size**0.5 / frequency_count) ** 0.5
    identity = torch.eye(len(units))
    for head, offset in enumerate(offsets[: attention.head_count]):
        # The encoding of position p, times this matrix, is that of p + offset.
        cosines = (frequencies * offset).cos().diag()
        sines = (frequencies * offset).sin().diag()
        rotation = torch.cat([torch.cat([cosines, -sines], 1), torch.cat([sines, cosines], 1)])
        head_columns = slice(head * head_size, (head + 1) * head_size)
        _set_position_weights(attention.query, head_columns, units, gain * rotation)
        _set_position_weights(attention.key_value, head_columns, units, gain * identity)


def _set_position_weights(
    linear: Linear, head_columns: slice, units: Tensor, matrix: Tensor
) -> None:
    """Make the first of `head_columns` map only the input `units`, by the square `matrix`."""
    head_weight = linear.weight.data[:, head_columns]
    head_weight *= _CONTENT_SCALE
    head_weight[:, : len(units)] = 0
    head_weight[units, : len(units)] = matrix


def init_matching_heads(attention: MultiHeadAttention) -> None:
    """Give queries and keys one projection, so that `attention` prefers similar vectors."""
    size = len(attention.query.weight)
    attention.key_value.weight.data[:, :size] = nn.init.orthogonal_(attention.query.weight.data)


def init_copying_heads(attention: MultiHeadAttention) -> None:
    """Make the output projection invert the values', so that `attention` returns what it reads."""
    size = len(attention.query.weight)
    attention.key_value.weight.data[:, size:] = nn.init.orthogonal_(attention.output.weight.data).T

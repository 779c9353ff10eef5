"""Transformer layers (Vaswani et al. 2017) that normalize the input of each sublayer.

They equal those of `torch.nn.Transformer` with `norm_first=True`, on tokens in text order without
padding. Dropout applies only to the output of a sublayer.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mojiscope import ops
from mojiscope.layers.linear import Linear
from mojiscope.layers.precision import MixedPrecisionModule
from mojiscope.ops.interface import AttentionInputs, CachedAttention
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.types import Ints

type TensorFunction = Callable[[Tensor], Tensor]

_MAX_WAVELENGTH = 10_000


def compute_position_frequencies(size: int, device: torch.device) -> Tensor:
    """Return the radians per position of each sinusoid (size / 2,), highest first."""
    frequencies: Tensor = _MAX_WAVELENGTH ** (-torch.arange(0, size, 2, device=device) / size)
    return frequencies


def compute_position_encodings(length: int, size: int, device: torch.device) -> Tensor:
    """Return sinusoidal encodings (length, size): the sines, followed by the cosines."""
    frequencies = compute_position_frequencies(size, device)
    angles = torch.arange(length, device=device)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], 1)


class MultiHeadAttention(MixedPrecisionModule):
    """An attention sublayer of `head_count` heads, which together have `size` units."""

    def __init__(self, size: int, head_count: int, *, is_causal: bool = False) -> None:
        super().__init__()
        self.head_count = head_count
        self.is_causal = is_causal
        self.norm = nn.LayerNorm(size)
        self.query = Linear(size, size)
        self.key_value = Linear(size, 2 * size)
        self.output = Linear(size, size)

    def forward(
        self,
        inputs: Tensor,
        layout: SequenceLayout,
        memory: Tensor | None = None,
        memory_layout: SequenceLayout | None = None,
    ) -> Tensor:
        """Attend from `inputs` (token_count, size) to `memory`, or by default to themselves."""
        normalized = self.norm(inputs)
        attention_inputs = AttentionInputs(
            queries=self.query(normalized),
            keys_values=self.key_value(normalized if memory is None else memory),
            query_layout=layout,
            key_layout=memory_layout or layout,
            head_count=self.head_count,
            is_causal=self.is_causal,
        )
        contexts = ops.multi_head_attention(attention_inputs, use_bfloat16=self.use_bfloat16)
        outputs: Tensor = self.output(contexts)
        return outputs


class FeedForward(nn.Module):
    """A sublayer with one hidden layer of `hidden_size` rectified units."""

    def __init__(self, size: int, hidden_size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.hidden = Linear(size, hidden_size)
        self.output = Linear(hidden_size, size)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` (token_count, size) to the same shape."""
        outputs: Tensor = self.output(self.hidden(self.norm(inputs)).relu_())
        return outputs

    def prepack(self) -> TensorFunction:
        """Return `forward` with the weights packed once. Inference only."""
        hidden = self.hidden.prepack()
        output = self.output.prepack()
        return lambda inputs: output(hidden(self.norm(inputs)).relu_())


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward sublayer, each with a residual connection."""

    def __init__(self, size: int, head_count: int, feedforward_size: int) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(size, head_count)
        self.feedforward = FeedForward(size, feedforward_size)

    def forward(self, states: Tensor, layout: SequenceLayout, dropout: TensorFunction) -> Tensor:
        """Return the next `states` (token_count, size)."""
        states = states + dropout(self.self_attention(states, layout))
        return states + dropout(self.feedforward(states))


class DecoderLayer(nn.Module):
    """Causal self-attention, attention to the source, and a feed-forward sublayer."""

    def __init__(self, size: int, head_count: int, feedforward_size: int) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(size, head_count, is_causal=True)
        self.source_attention = MultiHeadAttention(size, head_count)
        self.feedforward = FeedForward(size, feedforward_size)

    def forward(
        self,
        states: Tensor,
        layout: SequenceLayout,
        memory: Tensor,
        source_layout: SequenceLayout,
        dropout: TensorFunction,
    ) -> Tensor:
        """Return the next `states` (target_token_count, size), given the encoder's `memory`."""
        states = states + dropout(self.self_attention(states, layout))
        states = states + dropout(self.source_attention(states, layout, memory, source_layout))
        return states + dropout(self.feedforward(states))


class _CachedSublayer:
    """An attention sublayer with packed weights, and the keys and values that it has computed.

    The cache only grows. Hypotheses share the rows of their common prefix, so reordering a beam
    copies nothing.
    """

    def __init__(self, attention: MultiHeadAttention, memory: Tensor | None = None) -> None:
        self._attention = attention
        self._query = attention.query.prepack()
        self._key_value = attention.key_value.prepack()
        self._output = attention.output.prepack()
        self._is_self_attention = memory is None
        if memory is None:
            bias = attention.key_value.bias
            self._cache = bias.new_empty(0, len(bias))
        else:
            self._cache = self._key_value(memory)
        self._row_count = len(self._cache)

    def __call__(self, inputs: Tensor, cache_rows: Ints) -> CachedAttention:
        """Attend to `cache_rows`. Self-attention first appends a row for each of `inputs`."""
        normalized = self._attention.norm(inputs)
        if self._is_self_attention:
            self._append_rows(self._key_value(normalized))
        contexts, weights = ops.attend_to_cache(
            self._query(normalized), self._cache, cache_rows, self._attention.head_count
        )
        return CachedAttention(self._output(contexts), weights)

    def _append_rows(self, rows: Tensor) -> None:
        start = self._row_count
        self._row_count += len(rows)
        if self._row_count > len(self._cache):
            filled_rows = self._cache[:start]
            self._cache = rows.new_empty(2 * self._row_count, rows.shape[1])
            self._cache[:start] = filled_rows
        self._cache[start : self._row_count] = rows


class CachedDecoderLayer:
    """Runs `layer` for one position at a time, attending to `memory`. Inference only."""

    def __init__(self, layer: DecoderLayer, memory: Tensor) -> None:
        self._self_attention = _CachedSublayer(layer.self_attention)
        self._source_attention = _CachedSublayer(layer.source_attention, memory)
        self._feedforward = layer.feedforward.prepack()

    def __call__(
        self, states: Tensor, prefix_rows: Ints, source_rows: Ints
    ) -> tuple[Tensor, Tensor]:
        """Return the next `states` (row_count, size), and the weights of the source attention.

        Args:
            prefix_rows: (row_count, length): each row's ancestors and itself, numbered over the
                rows of all calls so far.
            source_rows: (row_count, max_source_length): rows of `memory`, padded with -1.
        """
        states = states + self._self_attention(states, prefix_rows).contexts
        contexts, weights = self._source_attention(states, source_rows)
        states = states + contexts
        return states + self._feedforward(states), weights

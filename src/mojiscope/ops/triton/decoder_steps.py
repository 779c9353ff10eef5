"""The launchers of the attention decoder: `layer_count + 2` kernels a step in each pass."""

from typing import Any, NamedTuple

import torch
import triton
from torch import Tensor

from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.triton.kernels.attention import run_attention_backward, run_attention_forward
from mojiscope.ops.triton.kernels.decoder import (
    run_cell_backward,
    run_cell_forward,
    run_output_backward,
    run_output_forward,
)
from mojiscope.ops.triton.launch import launch_kernel

_BLOCK_SENTENCES = 16
_BLOCK_UNITS = 16
_BLOCK_INNER_BYTES = 256
_TILE_OPTIONS = {"num_warps": 2, "num_stages": 4}
_ATTENTION_TILE_ELEMENTS = 8192
_ATTENTION_WARPS = 8


class DecoderBuffers(NamedTuple):
    """The operands and the activations of one batch. Rows are tokens in text order."""

    keys: Tensor  # (source_token_count, hidden_size)
    values: Tensor  # (source_token_count, hidden_size)
    layer_weight: Tensor  # (layer_count, 2 * hidden_size, 4 * hidden_size), in the operand type
    output_weight: Tensor  # (hidden_size, hidden_size), in the operand type
    dropout_masks: Tensor  # (layer_count, token_count, hidden_size)
    layer_inputs: Tensor  # (layer_count, token_count, 2 * hidden_size), in the operand type
    previous_cells: Tensor  # (layer_count, token_count, hidden_size)
    gates: Tensor  # (layer_count, token_count, 4 * hidden_size), activated
    top_hidden: Tensor  # (token_count, hidden_size)
    contexts: Tensor  # (token_count, hidden_size)
    log_normalizers: Tensor  # (token_count,)
    attentional: Tensor  # (token_count, hidden_size), before dropout


class DecoderGradients(NamedTuple):
    """The gradients of the `DecoderBuffers` with the same names; `gates` is before activation."""

    keys: Tensor
    values: Tensor
    previous_cells: Tensor
    gates: Tensor
    contexts: Tensor
    queries: Tensor  # the part of the gradient of `top_hidden` that attention contributes


class DecoderLauncher:
    """Runs every step up to the target layout's maximum length, over all sentences."""

    def __init__(
        self, buffers: DecoderBuffers, target_layout: SequenceLayout, source_layout: SequenceLayout
    ) -> None:
        self._buffers = buffers
        self._target_layout = target_layout
        self._source_layout = source_layout
        self._layer_count, _, self._hidden_size = buffers.dropout_masks.shape

    def run_forward(self, gate_biases: Tensor) -> None:
        """Fill the activations, given `gate_biases` (layer_count, token_count, 4 * hidden_size)."""
        buffers = self._buffers
        for step in range(self._target_layout.get_max_length()):
            for layer in range(self._layer_count):
                self._launch_cell_forward(step, layer, gate_biases[layer])
            self._launch_attention(run_attention_forward, step)
            self._launch_tiles(
                run_output_forward,
                step,
                contexts=buffers.contexts,
                top_hidden=buffers.top_hidden,
                weight=buffers.output_weight,
                dropout_mask=buffers.dropout_masks[-1],
                attentional=buffers.attentional,
                layer_inputs=buffers.layer_inputs[0],
            )

    def run_backward(self, grad_outputs: Tensor) -> DecoderGradients:
        """Backpropagate `grad_outputs` (token_count, hidden_size) through all steps."""
        buffers = self._buffers
        gradients = DecoderGradients(
            keys=torch.zeros_like(buffers.keys),
            values=torch.zeros_like(buffers.values),
            previous_cells=torch.empty_like(buffers.previous_cells),
            gates=torch.empty_like(buffers.gates, dtype=buffers.layer_weight.dtype),
            contexts=torch.empty_like(buffers.contexts),
            queries=torch.empty_like(buffers.top_hidden),
        )
        for step in reversed(range(self._target_layout.get_max_length())):
            self._launch_tiles(
                run_output_backward,
                step,
                grad_outputs=grad_outputs,
                grad_gates=gradients.gates[0],
                weight=buffers.layer_weight[0],
                dropout_mask=buffers.dropout_masks[-1],
                attentional=buffers.attentional,
                grad_contexts=gradients.contexts,
            )
            self._launch_attention(
                run_attention_backward,
                step,
                grad_contexts=gradients.contexts,
                grad_queries=gradients.queries,
                grad_keys=gradients.keys,
                grad_values=gradients.values,
            )
            for layer in reversed(range(self._layer_count)):
                self._launch_cell_backward(step, layer, gradients)
        return gradients

    def _launch_cell_forward(self, step: int, layer: int, gate_biases: Tensor) -> None:
        buffers = self._buffers
        is_top = layer == self._layer_count - 1
        outputs = buffers.top_hidden if is_top else buffers.layer_inputs[layer + 1]
        self._launch_tiles(
            run_cell_forward,
            step,
            gate_biases=gate_biases,
            layer_inputs=buffers.layer_inputs[layer],
            weight=buffers.layer_weight[layer],
            previous_cells=buffers.previous_cells[layer],
            gates=buffers.gates[layer],
            outputs=outputs,
            dropout_mask=None if is_top else buffers.dropout_masks[layer],
            OUTPUT_STRIDE=outputs.shape[1],
        )

    def _launch_cell_backward(self, step: int, layer: int, gradients: DecoderGradients) -> None:
        buffers = self._buffers
        is_top = layer == self._layer_count - 1
        grad_upper = gradients.contexts if is_top else gradients.gates[layer + 1]
        self._launch_tiles(
            run_cell_backward,
            step,
            gates=buffers.gates[layer],
            previous_cells=buffers.previous_cells[layer],
            weight=buffers.layer_weight[layer],
            grad_upper=grad_upper,
            upper_weight=buffers.output_weight if is_top else buffers.layer_weight[layer + 1],
            dropout_mask=None if is_top else buffers.dropout_masks[layer],
            grad_queries=gradients.queries if is_top else None,
            grad_gates=gradients.gates[layer],
            grad_previous_cells=gradients.previous_cells[layer],
            UPPER_SIZE=grad_upper.shape[1],
        )

    def _launch_tiles(self, kernel: Any, step: int, **arguments: Tensor | int | None) -> None:
        """Launch `kernel` with one program for each tile of sentences and units."""
        sentence_count = len(self._target_layout.lengths)
        sentence_blocks = triton.cdiv(sentence_count, _BLOCK_SENTENCES)
        launch_kernel(
            kernel,
            (sentence_blocks, triton.cdiv(self._hidden_size, _BLOCK_UNITS)),
            **arguments,
            starts=self._target_layout.starts,
            lengths=self._target_layout.lengths.contiguous(),
            step=step,
            sentence_count=sentence_count,
            HIDDEN_SIZE=self._hidden_size,
            BLOCK_SENTENCES=_BLOCK_SENTENCES,
            BLOCK_UNITS=_BLOCK_UNITS,
            BLOCK_INNER=_BLOCK_INNER_BYTES // self._buffers.layer_weight.itemsize,
            **_TILE_OPTIONS,
        )

    def _launch_attention(self, kernel: Any, step: int, **gradients: Tensor) -> None:
        """Launch `kernel` with one program for each sentence."""
        buffers = self._buffers
        block_units = triton.next_power_of_2(self._hidden_size)
        launch_kernel(
            kernel,
            (len(self._target_layout.lengths),),
            queries=buffers.top_hidden,
            keys=buffers.keys,
            values=buffers.values,
            contexts=buffers.contexts,
            log_normalizers=buffers.log_normalizers,
            **gradients,
            starts=self._target_layout.starts,
            lengths=self._target_layout.lengths.contiguous(),
            source_starts=self._source_layout.starts,
            source_lengths=self._source_layout.lengths.contiguous(),
            step=step,
            HIDDEN_SIZE=self._hidden_size,
            BLOCK_SOURCE=min(64, triton.cdiv(_ATTENTION_TILE_ELEMENTS, block_units)),
            BLOCK_UNITS=block_units,
            num_warps=_ATTENTION_WARPS,
        )

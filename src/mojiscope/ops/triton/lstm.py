"""The bidirectional LSTM on a GPU: one product for the inputs, one kernel for the recurrence."""

from typing import Any

import torch
import triton
from torch import Tensor

from mojiscope.ops.interface import LSTMStates, LSTMWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.reference.backend import linear
from mojiscope.ops.triton.kernels.lstm import run_lstm_backward, run_lstm_forward
from mojiscope.ops.triton.launch import get_operand_dtype, get_shared_memory_bytes, launch_kernel

_BLOCK_SEQUENCES = 16  # the fewest rows of a tensor-core product
_MIN_BLOCK_UNITS = 16
_WORKSPACE_BYTES = 16 * 1024  # shared memory beside the resident weights


def _get_options(hidden_weight: Tensor) -> dict[str, int]:
    """Return the tile sizes and the compiler options for `hidden_weight`."""
    hidden_size = hidden_weight.shape[1]
    block_units = max(_MIN_BLOCK_UNITS, triton.next_power_of_2(hidden_size))
    # A float32 weight is kept as two TF32 terms.
    element_bytes = 2 if hidden_weight.dtype == torch.bfloat16 else 8
    resident_bytes = 4 * block_units**2 * element_bytes + _WORKSPACE_BYTES
    is_resident = resident_bytes <= get_shared_memory_bytes(hidden_weight.device)
    if not is_resident:
        block_units = 64
    return {
        "HIDDEN_SIZE": hidden_size,
        "BLOCK_SEQUENCES": _BLOCK_SEQUENCES,
        "BLOCK_UNITS": block_units,
        "BLOCK_INNER": 32,
        "IS_RESIDENT": is_resident,
        "STEP_STAGES": 1,  # a tiled step must not load the state ahead of its barrier
        "num_warps": min(8, block_units // 8),
        "num_stages": 3,
    }


def _launch_recurrence(
    kernel: Any, hidden_weight: Tensor, layout: SequenceLayout, **buffers: Tensor | None
) -> None:
    """Launch `kernel` with one program for each block of sequences and each direction."""
    sequence_count = len(layout.lengths)
    options = _get_options(hidden_weight)
    launch_kernel(
        kernel,
        (triton.cdiv(sequence_count, options["BLOCK_SEQUENCES"]), 2),
        hidden_weight=hidden_weight,
        starts=layout.starts,
        lengths=layout.lengths.contiguous(),
        sequence_count=sequence_count,
        **buffers,
        **options,
    )


def _make_contiguous(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()


class BiLSTMFunction(torch.autograd.Function):
    """The autograd function of the recurrence. `projected` is (row_count, 2 * 4 * hidden_size)."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,
        hidden_weight: Tensor,
        layout: SequenceLayout,
        input_indices: Tensor | None,
        final_only: bool,
        use_bfloat16: bool,
        is_training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        hidden_weight = hidden_weight.to(get_operand_dtype(use_bfloat16)).contiguous()
        hidden_size = hidden_weight.shape[1]
        token_count = len(projected if input_indices is None else input_indices)
        state_shape = token_count, 2 * hidden_size
        is_tiled = not _get_options(hidden_weight)["IS_RESIDENT"]
        outputs = projected.new_empty(state_shape) if is_tiled or not final_only else None
        cells = projected.new_empty(state_shape) if is_tiled or is_training else None
        gates = projected.new_empty(token_count, 2, 4 * hidden_size) if is_training else None
        previous_hidden = hidden_weight.new_empty(state_shape) if is_training else None
        final_hidden = projected.new_empty(len(layout.lengths), 2 * hidden_size)
        final_cells = torch.empty_like(final_hidden)
        _launch_recurrence(
            run_lstm_forward,
            hidden_weight,
            layout,
            projected=projected.contiguous(),
            input_indices=_make_contiguous(input_indices),
            outputs=outputs,
            cells=cells,
            gates=gates,
            previous_hidden=previous_hidden,
            final_hidden=final_hidden,
            final_cells=final_cells,
        )

        ctx.set_materialize_grads(False)
        ctx.save_for_backward(hidden_weight, input_indices, gates, cells, previous_hidden)
        ctx.layout = layout
        ctx.projected_shape = projected.shape
        if outputs is None or final_only:
            outputs = projected.new_empty(0, 2 * hidden_size)
            ctx.mark_non_differentiable(outputs)
        return outputs, final_hidden, final_cells

    @staticmethod
    def backward(ctx: Any, *grad_states: Tensor | None) -> tuple[Tensor | None, ...]:
        hidden_weight, input_indices, gates, cells, previous_hidden = ctx.saved_tensors
        grad_outputs, grad_final_hidden, grad_final_cells = map(_make_contiguous, grad_states)
        grad_gates = torch.empty_like(gates)
        _launch_recurrence(
            run_lstm_backward,
            hidden_weight,
            ctx.layout,
            gates=gates,
            cells=cells,
            grad_outputs=grad_outputs,
            grad_final_hidden=grad_final_hidden,
            grad_final_cells=grad_final_cells,
            grad_gates=grad_gates,
            grad_cells=torch.empty_like(cells),
        )

        # (2, hidden_size, token_count) @ (2, token_count, 4 * hidden_size)
        hidden_columns = previous_hidden.unflatten(1, (2, -1)).permute(1, 2, 0)
        grad_weight = hidden_columns.bmm(grad_gates.to(hidden_weight.dtype).transpose(0, 1))
        grad_projected = grad_gates.flatten(1)
        if input_indices is not None:
            grad_rows = gates.new_zeros(ctx.projected_shape)
            grad_projected = grad_rows.index_add_(0, input_indices, grad_projected)
        return grad_projected, grad_weight.float(), None, None, None, None, None


def bilstm(
    inputs: Tensor,
    weights: LSTMWeights,
    layout: SequenceLayout,
    input_indices: Tensor | None,
    final_only: bool,
    use_bfloat16: bool,
) -> LSTMStates:
    """Compute `ops.bilstm`."""
    input_weight = weights.input_weight.transpose(0, 1).flatten(1)  # both directions side by side
    projected = linear(inputs, input_weight, weights.bias.flatten(), use_bfloat16)
    states = BiLSTMFunction.apply(
        projected,
        weights.hidden_weight,
        layout,
        input_indices,
        final_only,
        use_bfloat16,
        torch.is_grad_enabled(),
    )
    return LSTMStates(*states)

"""The bidirectional LSTM through PyTorch's own implementation, which is cuDNN on a GPU."""

import warnings

import torch
from torch import Tensor

from mojiscope.ops.interface import LSTMStates, LSTMWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import copy_to_device


def _convert_weights(weights: LSTMWeights) -> list[Tensor]:
    """Return `weights` in the order and layout of `torch.nn.LSTM.all_weights`, flattened."""
    converted = []
    for input_weight, hidden_weight, bias in zip(*weights, strict=True):
        converted += [input_weight.T, hidden_weight.T, bias, torch.zeros_like(bias)]
    return [weight.contiguous() for weight in converted]


def bilstm(
    inputs: Tensor,
    weights: LSTMWeights,
    layout: SequenceLayout,
    input_indices: Tensor | None,
    final_only: bool,
    use_bfloat16: bool,
) -> LSTMStates:
    """Compute `ops.bilstm` in float32, regardless of `use_bfloat16`."""
    packed = layout.packed
    hidden_size = weights.hidden_weight.shape[1]
    packed_indices = copy_to_device(packed.token_indices[0], inputs.device)
    if input_indices is not None:
        packed_indices = input_indices[packed_indices]
    zero_state = inputs.new_zeros(2, len(packed.lengths), hidden_size)

    # `torch.nn.LSTM` has no documented functional form, and `torch.func.functional_call` mutates
    # the module, which is not thread-safe. cuDNN warns that the weights are not one flat buffer.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        packed_outputs, hidden, cells = torch.lstm(
            data=inputs[packed_indices],
            batch_sizes=torch.from_numpy(packed.batch_sizes),
            hx=(zero_state, zero_state),
            params=_convert_weights(weights),
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=True,
        )

    # (2, sequence_count, hidden_size), sorted -> (sequence_count, 2 * hidden_size), unsorted
    unsorted_indices = copy_to_device(packed.sorted_indices.argsort(), inputs.device)
    final_hidden = hidden.transpose(0, 1).flatten(1)[unsorted_indices]
    final_cells = cells.transpose(0, 1).flatten(1)[unsorted_indices]
    if final_only:
        return LSTMStates(packed_outputs[:0], final_hidden, final_cells)
    text_order = copy_to_device(packed.token_indices[0].argsort(), inputs.device)
    return LSTMStates(packed_outputs[text_order], final_hidden, final_cells)

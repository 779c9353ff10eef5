"""`BiLSTM` against `torch.nn.LSTM`."""

import pytest
import torch
from backend_helpers import assert_outputs_and_gradients_close, make_layout
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from mojiscope.layers.lstm import BiLSTM

SHAPES = [  # lengths, input_size, hidden_size
    ([1], 1, 1),
    ([9], 70, 16),
    ([1, 1, 1], 17, 40),
    ([2, 9, 1, 9, 4], 33, 19),
    ([3, 1, 2] * 70, 5, 6),  # more sequences than one kernel block
]


def run_pytorch_lstm(layer, tokens, lengths):
    """Return the outputs and final states of `torch.nn.LSTM` with the parameters of `layer`."""
    lstm = torch.nn.LSTM(tokens.shape[1], layer.hidden_weight.shape[1], bidirectional=True)
    parameters = {}
    for direction, suffix in enumerate(["l0", "l0_reverse"]):
        parameters[f"weight_ih_{suffix}"] = layer.input_weight[direction].T
        parameters[f"weight_hh_{suffix}"] = layer.hidden_weight[direction].T
        parameters[f"bias_ih_{suffix}"] = layer.bias[direction]
        parameters[f"bias_hh_{suffix}"] = torch.zeros_like(layer.bias[direction])
    parameters = {name: weight.cpu() for name, weight in parameters.items()}
    packed = pack_sequence(tokens.cpu().split(lengths), enforce_sorted=False)
    outputs, (hidden, cells) = torch.func.functional_call(lstm, parameters, (packed,))
    states = torch.cat(unpack_sequence(outputs)), torch.cat([*hidden], 1), torch.cat([*cells], 1)
    return [state.to(tokens.device) for state in states]


@pytest.mark.parametrize("share_rows", [False, True])
@pytest.mark.parametrize(("lengths", "input_size", "hidden_size"), SHAPES)
def test_bilstm_matches_pytorch(backend, lengths, input_size, hidden_size, share_rows):
    torch.manual_seed(hidden_size)
    layer = BiLSTM(input_size, hidden_size).to(backend.device)
    torch.nn.init.normal_(layer.bias)
    inputs = torch.randn(sum(lengths), input_size, device=backend.device, requires_grad=True)
    input_indices = torch.arange(sum(lengths), device=backend.device) % 3 if share_rows else None
    tokens = inputs[input_indices] if share_rows else inputs

    actual = layer(inputs, make_layout(lengths, backend.device), input_indices)
    expected = run_pytorch_lstm(layer, tokens, lengths)
    assert_outputs_and_gradients_close(actual, expected, [inputs, *layer.parameters()])


@pytest.mark.parametrize(("lengths", "input_size", "hidden_size"), SHAPES)
def test_bilstm_inference_equals_training(backend, lengths, input_size, hidden_size):
    layer = BiLSTM(input_size, hidden_size).to(backend.device)
    inputs = torch.randn(sum(lengths), input_size, device=backend.device)
    layout = make_layout(lengths, backend.device)
    expected = layer(inputs, layout)
    tolerance = 0 if backend.name == "cpu" else 1e-5
    with torch.no_grad():
        torch.testing.assert_close(layer(inputs, layout), expected, atol=tolerance, rtol=0)
        outputs, *final_states = layer(inputs, layout, final_only=True)
    assert outputs.shape == (0, 2 * hidden_size)
    torch.testing.assert_close(final_states, list(expected[1:]), atol=tolerance, rtol=0)


def test_bilstm_propagates_nan(backend):
    inputs = torch.full((2, 2), torch.nan, device=backend.device)
    states = BiLSTM(2, 3).to(backend.device)(inputs, make_layout([2], backend.device))
    assert states.outputs.isnan().all()

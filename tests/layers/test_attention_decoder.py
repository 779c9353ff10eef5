"""`AttentionDecoder` against a direct implementation of its equations, one token at a time."""

import numpy as np
import pytest
import torch
from backend_helpers import assert_outputs_and_gradients_close, make_layout

from mojiscope.layers.attention_decoder import AttentionDecoder
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.threads import use_threads

HIDDEN_SIZE = 18
SHAPES = [  # source_lengths, target_lengths, layer_count
    ([1], [1], 1),
    ([6], [5], 3),
    ([2, 6, 1], [3, 1, 6], 2),
    ([4, 1, 6, 2, 3] * 2, [1, 5, 2, 5, 3] * 2, 2),  # enough sentences for two threads
]


def run_expected_step(decoder, embedding, memory, state, dropout_masks):
    """Return the next state and the attention of one sentence, following Luong et al. (2015)."""
    layer_count = len(decoder.bias)
    hidden = list(state[:layer_count])
    cells = list(state[layer_count:-1])
    layer_input = state[-1]
    for layer in range(layer_count):
        gates = torch.cat([layer_input, hidden[layer]]) @ decoder.layer_weight[layer]
        gates = gates + decoder.bias[layer]
        if layer == 0:
            gates = gates + embedding @ decoder.input_weight
        input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4)
        retained = forget_gate.sigmoid() * cells[layer]
        cells[layer] = retained + input_gate.sigmoid() * cell_gate.tanh()
        hidden[layer] = output_gate.sigmoid() * cells[layer].tanh()
        layer_input = hidden[layer] * dropout_masks[layer]
    attention = (memory @ (hidden[-1] @ decoder.query_weight)).softmax(0)
    output = (torch.cat([attention @ memory, hidden[-1]]) @ decoder.combine_weight).tanh()
    return torch.stack([*hidden, *cells, output * dropout_masks[-1]]), attention


def make_decoder_and_inputs(source_lengths, layer_count, device):
    """Return a decoder, embeddings, a memory and an initial state."""
    torch.manual_seed(len(source_lengths))
    return (
        AttentionDecoder(5, HIDDEN_SIZE, layer_count).to(device),
        torch.randn(4, 5, device=device, requires_grad=True),
        torch.randn(sum(source_lengths), HIDDEN_SIZE, device=device, requires_grad=True),
        torch.randn(
            2 * layer_count + 1, len(source_lengths), HIDDEN_SIZE, device=device, requires_grad=True
        ),
    )


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize(("source_lengths", "target_lengths", "layer_count"), SHAPES)
def test_decoder_matches_equations(
    backend, source_lengths, target_lengths, layer_count, thread_count
):
    decoder, embeddings, memory, state = make_decoder_and_inputs(
        source_lengths, layer_count, backend.device
    )
    target_layout = make_layout(target_lengths, backend.device)
    input_indices = torch.arange(sum(target_lengths), device=backend.device) % len(embeddings)
    mask_shape = layer_count, len(input_indices), HIDDEN_SIZE
    masks = StepRandomState(1).sample_dropout_mask(0.3, mask_shape, memory.device)

    with use_threads(thread_count):
        actual, token_indices = decoder(
            embeddings=embeddings,
            input_indices=input_indices,
            target_layout=target_layout,
            memory=memory,
            source_layout=make_layout(source_lengths, backend.device),
            initial_state=state,
            dropout_masks=masks,
        )
    assert sorted(token_indices.tolist()) == list(range(sum(target_lengths)))

    sentence_states = list(state.unbind(1))
    sentence_memories = memory.split(source_lengths)
    expected = []
    for row, token in enumerate(token_indices.tolist()):
        sentence = target_layout.sequence_indices[token]
        sentence_states[sentence], _ = run_expected_step(
            decoder,
            embeddings[input_indices[token]],
            sentence_memories[sentence],
            sentence_states[sentence],
            masks[:, row],
        )
        expected.append(sentence_states[sentence][-1])

    with use_threads(thread_count):
        inputs = [embeddings, memory, state, *decoder.parameters()]
        assert_outputs_and_gradients_close([actual], [torch.stack(expected)], inputs)


@pytest.mark.parametrize("layer_count", [1, 3])
@torch.no_grad()
def test_decoder_step_matches_equations(backend, layer_count):
    source_lengths = [2, 6, 1]
    decoder, embeddings, memory, state = make_decoder_and_inputs(
        source_lengths, layer_count, backend.device
    )
    source_layout = make_layout(source_lengths, backend.device)
    step = decoder.make_step(embeddings=embeddings, memory=memory, source_layout=source_layout)
    token_ids = np.array([3, 0, 1])
    sentence_indices = np.array([0, 0, 2])
    next_state, attention = step(token_ids, sentence_indices, state.clone())

    for row, sentence in enumerate(sentence_indices):
        source = memory.split(source_lengths)[sentence]
        expected_state, expected_attention = run_expected_step(
            decoder, embeddings[token_ids[row]], source, state[:, row], memory.new_ones(layer_count)
        )
        torch.testing.assert_close(next_state[:, row], expected_state)
        torch.testing.assert_close(attention[row, : len(source)], expected_attention)
        assert not attention[row, len(source) :].any()

"""Comparison of a backend with the reference backend, on small pseudo-random inputs.

Each `run_*` function applies one operation and returns its results and their gradients.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from mojiscope.ops.interface import Backend, DecoderInputs, DecoderWeights, LSTMWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.reference.backend import REFERENCE_BACKEND

_LENGTHS = (3, 1, 5)
_SOURCE_LENGTHS = (2, 6, 1)
# A wrong kernel errs by far more. Correct ones reach this only if the process enables TF32.
_FIRST_USE_TOLERANCE = 5e-3


class Sampler:
    """Creates the same inputs on any `device`, without using PyTorch's default generator."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._generator = torch.Generator().manual_seed(0)
        self._leaves: list[Tensor] = []

    def sample_values(self, *shape: int) -> Tensor:
        """Return a standard normal tensor of `shape`."""
        return torch.randn(shape, generator=self._generator).to(self.device)

    def sample_leaf(self, *shape: int, std: float = 1) -> Tensor:
        """Return a normal tensor of `shape`, whose gradient `append_gradients` computes."""
        self._leaves.append((std * self.sample_values(*shape)).requires_grad_())
        return self._leaves[-1]

    def sample_weight(self, *shape: int) -> Tensor:
        """Return a leaf of `shape` (..., input_size, output_size) that preserves variance."""
        return self.sample_leaf(*shape, std=shape[-2] ** -0.5)

    def sample_indices(self, bound: int, count: int) -> Tensor:
        """Return `count` integers below `bound`."""
        return torch.randint(bound, (count,), generator=self._generator).to(self.device)

    def make_layout(self, lengths: Sequence[int]) -> SequenceLayout:
        """Return a static layout of `lengths`, whose maximum length is not tight."""
        return SequenceLayout(
            torch.tensor(lengths, device=self.device), sum(lengths), max(lengths) + 1
        )

    def append_gradients(self, *results: Tensor) -> list[Tensor]:
        """Return `results`, followed by the leaves' gradients for random gradients of them."""
        grad_results = [self.sample_values(*result.shape) for result in results]
        return [*results, *torch.autograd.grad(results, self._leaves, grad_results)]


type Case = Callable[[Backend, Sampler], list[Tensor]]


def run_bilstm(
    backend: Backend,
    sampler: Sampler,
    *,
    hidden_size: int,
    lengths: Sequence[int] = _LENGTHS,
    share_rows: bool = False,
    final_only: bool = False,
    use_bfloat16: bool = False,
) -> list[Tensor]:
    """Apply `bilstm` to sequences of `lengths`, through `input_indices` if `share_rows`."""
    input_indices = sampler.sample_indices(4, sum(lengths)) if share_rows else None
    inputs = sampler.sample_leaf(4 if share_rows else sum(lengths), 7)
    weights = LSTMWeights(
        sampler.sample_weight(2, 7, 4 * hidden_size),
        sampler.sample_weight(2, hidden_size, 4 * hidden_size),
        sampler.sample_leaf(2, 4 * hidden_size),
    )
    layout = sampler.make_layout(lengths)
    states = backend.bilstm(inputs, weights, layout, input_indices, final_only, use_bfloat16)
    if final_only:
        return sampler.append_gradients(states.final_hidden)
    return sampler.append_gradients(*states)


def run_attention_decoder(
    backend: Backend,
    sampler: Sampler,
    *,
    hidden_size: int,
    layer_count: int,
    lengths: Sequence[int] = _LENGTHS,
    source_lengths: Sequence[int] = _SOURCE_LENGTHS,
    use_bfloat16: bool = False,
) -> list[Tensor]:
    """Apply `attention_decoder` to targets of `lengths`, and sort its rows into text order."""
    # All rows have one mask, because the order of rows depends on the backend.
    row_masks = sampler.sample_values(layer_count, 1, hidden_size).sigmoid()
    inputs = DecoderInputs(
        embeddings=sampler.sample_leaf(4, 7),
        input_indices=sampler.sample_indices(4, sum(lengths)),
        target_layout=sampler.make_layout(lengths),
        memory=sampler.sample_leaf(sum(source_lengths), hidden_size, std=0.5),
        source_layout=sampler.make_layout(source_lengths),
        initial_state=sampler.sample_leaf(2 * layer_count + 1, len(lengths), hidden_size),
        dropout_masks=row_masks.repeat(1, sum(lengths), 1),
    )
    weights = DecoderWeights(
        input_weight=sampler.sample_weight(7, 4 * hidden_size),
        layer_weight=sampler.sample_weight(layer_count, 2 * hidden_size, 4 * hidden_size),
        bias=sampler.sample_leaf(layer_count, 4 * hidden_size),
        query_weight=sampler.sample_weight(hidden_size, hidden_size),
        combine_weight=sampler.sample_weight(2 * hidden_size, hidden_size),
    )
    vectors, token_indices = backend.attention_decoder(inputs, weights, use_bfloat16)
    text_order = token_indices.cpu().argsort().to(sampler.device)
    return sampler.append_gradients(vectors.index_select(0, text_order))


def run_cross_entropy(backend: Backend, sampler: Sampler) -> list[Tensor]:
    """Apply `cross_entropy` with label smoothing."""
    logits = 5 * sampler.sample_leaf(3, 1500)
    losses = backend.cross_entropy(logits, sampler.sample_indices(1500, 3), 0.1)
    return sampler.append_gradients(losses)


def run_score_arcs(
    backend: Backend, sampler: Sampler, *, vector_size: int, lengths: Sequence[int] = _LENGTHS
) -> list[Tensor]:
    """Apply `score_arcs` to sentences of `lengths`, and replace the padding by a finite value."""
    token_count = sum(lengths)
    scores = backend.score_arcs(
        sampler.sample_leaf(token_count, vector_size),
        sampler.sample_leaf(token_count + 1, vector_size),
        sampler.sample_leaf(token_count, 6),
        sampler.sample_indices(5, 7),
        sampler.make_layout(lengths),
    )
    return sampler.append_gradients(scores.masked_fill(scores == -torch.inf, -1))


def run_noise(backend: Backend, sampler: Sampler) -> list[Tensor]:
    """Apply `dropout` and `add_gaussian_noise`."""
    key = torch.tensor(-(2**40) - 5, device=sampler.device)
    inputs = sampler.sample_leaf(2, 30, 21)
    return sampler.append_gradients(
        backend.dropout(inputs, 0.3, key, 0), backend.add_gaussian_noise(inputs, 0.5, key, 1)
    )


def measure_error(case: Case, backend: Backend, device: torch.device) -> float:
    """Return the largest relative error of `case` on `device`, against the reference on the CPU."""
    with torch.inference_mode(False), torch.enable_grad():
        actual_tensors = case(backend, Sampler(device))
        expected_tensors = case(REFERENCE_BACKEND, Sampler(torch.device("cpu")))
    errors = [
        (actual.detach().cpu() - expected.detach()).norm() / expected.detach().norm()
        for actual, expected in zip(actual_tensors, expected_tensors, strict=True)
    ]
    return torch.stack(errors).max().item()


FIRST_USE_CASES: dict[str, Case] = {
    "bilstm": partial(run_bilstm, hidden_size=16),
    "tiled bilstm": partial(run_bilstm, hidden_size=144, share_rows=True),
    "attention_decoder": partial(run_attention_decoder, hidden_size=32, layer_count=1),
    "cross_entropy": run_cross_entropy,
    "score_arcs": partial(run_score_arcs, vector_size=16),
    "dropout and noise": run_noise,
}


def verify_backend(backend: Backend, device: torch.device) -> None:
    """Raise `RuntimeError` if an operation of `backend` on `device` differs from the reference."""
    for name, case in FIRST_USE_CASES.items():
        error = measure_error(case, backend, device)
        if not error <= _FIRST_USE_TOLERANCE:  # also NaN
            raise RuntimeError(f"{name} has a relative error of {error:.2g}")

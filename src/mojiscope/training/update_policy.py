"""Update policies: which batches go into one update of the weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from mojiscope.data.batch import Batch
from mojiscope.data.encoded_dataset import EncodedDataset
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.errors import DivergenceError
from mojiscope.models.network import Network
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.settings.base import Settings
from mojiscope.training.optimizer import Optimizer
from mojiscope.training.state import TrainState

MAX_LOOKAHEAD_TOKENS = 1024


@dataclass(frozen=True)
class TrainingContext:
    """The parts of a run that a policy works on."""

    network: Network[Any]
    optimizer: Optimizer
    dataset: EncodedDataset
    settings: Settings
    device: torch.device
    seed: int

    def check_finite(self, value: float, quantity: str, state: TrainState) -> None:
        """Raise a `DivergenceError` that names `quantity`, unless its `value` is finite."""
        if not math.isfinite(value):
            raise DivergenceError(
                f"Training diverged in epoch {state.epoch}: the {quantity} became NaN or "
                f"infinite. Try a learning_rate below {self.settings.learning_rate:g}."
            )


class StepResult(NamedTuple):
    """The outcome of one forward and backward pass."""

    batch_count: int
    """The number of the epoch's batches that it consumed."""
    is_updated: bool
    """Whether the optimizer has applied every gradient, so that a checkpoint is complete."""


class UpdatePolicy(ABC):
    """Runs the training steps of `context`, and adds their losses to the state."""

    def __init__(self, context: TrainingContext) -> None:
        self.context = context

    @abstractmethod
    def run_step(
        self, batches: Sequence[list[int]], state: TrainState, learning_rate: float
    ) -> StepResult:
        """Run one pass over the epoch's `batches` of sentence indices, from `state.batch_index`."""

    def synchronize(self, state: TrainState) -> None:
        """Wait for the steps that are still queued on the device, and bring `state` up to date."""
        return

    def close(self) -> None:
        """Release device resources."""
        return

    def _collate(
        self, sentence_indices: Sequence[int], state: TrainState
    ) -> tuple[Batch, StepRandomState]:
        # All randomness follows from the position in the run, so a checkpoint needs no RNG state.
        random_state = StepRandomState(self.context.seed, state.epoch, state.batch_index + 1)
        return self.context.dataset.collate(sentence_indices, random_state), random_state


class _Gradients(NamedTuple):
    """What one pass added to the gradients."""

    batch_count: int
    loss_sum: float
    should_update: bool


class _RaggedBatchPolicy(UpdatePolicy):
    """A policy that reads each loss on the host, and decides there whether to update."""

    def run_step(
        self, batches: Sequence[list[int]], state: TrainState, learning_rate: float
    ) -> StepResult:
        batch_count, loss_sum, should_update = self._accumulate_gradients(batches, state)
        self.context.check_finite(loss_sum, "loss", state)
        state.epoch_loss += loss_sum
        is_epoch_end = state.batch_index + batch_count == len(batches)
        if should_update or is_epoch_end:
            gradient_norm = self.context.optimizer.step(learning_rate)
            self.context.check_finite(gradient_norm, "gradient", state)
        return StepResult(batch_count, is_updated=should_update or is_epoch_end)

    @abstractmethod
    def _accumulate_gradients(self, batches: Sequence[list[int]], state: TrainState) -> _Gradients:
        """Run the forward and the backward pass."""


class EveryBatchPolicy(_RaggedBatchPolicy):
    """The plain training step: one update a batch, unless its loss is zero."""

    def _accumulate_gradients(self, batches: Sequence[list[int]], state: TrainState) -> _Gradients:
        batch, random_state = self._collate(batches[state.batch_index], state)
        loss = self.context.network.compute_loss(batch.to(self.context.device), random_state)
        loss.backward()
        loss_sum = loss.item() * batch.sentence_count
        return _Gradients(batch_count=1, loss_sum=loss_sum, should_update=loss_sum > 0)


class ViolationCountPolicy(_RaggedBatchPolicy):
    """uuparser's rule: update after the batch that takes the nonzero losses past `update_after`.

    Its batches are single sentences. For speed, those that will probably share an update share a
    pass, and the ones after the threshold get a weight of zero and are run again.
    """

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self._threshold = context.settings.update_after
        self._lengths: list[int] = context.dataset.sentences.lengths.tolist()
        self._pending_terms = 0

    def _accumulate_gradients(self, batches: Sequence[list[int]], state: TrainState) -> _Gradients:
        device = self.context.device
        if state.batch_index == 0:
            self._pending_terms = 0  # the last batch of an epoch always ends in an update
        candidates = self._select_candidates(batches, state)
        batch, random_state = self._collate([*indices for indices in candidates], state)
        terms = self.context.network.compute_loss_terms(batch.to(device), random_state)

        losses = terms.values.detach().cpu().numpy()
        batch_sizes = np.array([len(indices) for indices in candidates])
        sentence_batches = np.arange(len(candidates)).repeat(batch_sizes)
        term_batches = sentence_batches[terms.sentence_indices.cpu().numpy()]
        nonzero_counts = np.bincount(term_batches[losses > 0], minlength=len(candidates)).cumsum()
        below_threshold = self._pending_terms + nonzero_counts[:-1] <= self._threshold
        batch_count = 1 + int(np.count_nonzero(below_threshold))

        is_used = term_batches < batch_count
        weights = np.where(is_used, 1 / batch_sizes[term_batches], 0).astype(np.float32)
        terms.values.dot(copy_to_device(weights, device)).backward()

        nonzero_count = int(nonzero_counts[batch_count - 1])
        state.epoch_nonzero_terms += nonzero_count
        self._pending_terms += nonzero_count
        should_update = self._pending_terms > self._threshold
        if should_update:
            self._pending_terms = 0
        return _Gradients(batch_count, float(losses[is_used].sum(dtype=float)), should_update)

    def _select_candidates(
        self, batches: Sequence[list[int]], state: TrainState
    ) -> list[list[int]]:
        """Return enough `batches` to pass the threshold, at this epoch's rate of nonzero terms."""
        missing_terms = self._threshold - self._pending_terms
        expected_tokens = missing_terms * state.epoch_tokens / max(1, state.epoch_nonzero_terms)
        max_tokens = min(expected_tokens, MAX_LOOKAHEAD_TOKENS)
        remaining_batches = map(batches.__getitem__, range(state.batch_index, len(batches)))
        return next(batch_by_tokens(remaining_batches, self._count_tokens, max_tokens))

    def _count_tokens(self, sentence_indices: Sequence[int]) -> int:
        return sum(self._lengths[index] for index in sentence_indices)

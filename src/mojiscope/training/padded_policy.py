"""The training step of a GPU: fixed shapes, and no synchronization with the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.data.axes import AxisVisitor
from mojiscope.data.batch import Batch
from mojiscope.data.padding import BatchArrays, BatchPadder, BufferFormat
from mojiscope.data.samplers import make_epoch_batches
from mojiscope.logging import log
from mojiscope.models.network import Network
from mojiscope.ops.random_state import DeviceRandomState, StepRandomState
from mojiscope.training.cuda_graph import CaptureError, GraphLauncher, GraphPool
from mojiscope.training.state import TrainState
from mojiscope.training.update_policy import StepResult, TrainingContext, UpdatePolicy

_SAMPLE_BATCHES = 24
"""The capacity of a run follows from this many batches of its first epoch."""


@dataclass(frozen=True)
class StepInputs:
    """All that differs from one update to the next. Beside `batch`, these are scalars."""

    batch: Batch
    sentence_count: Tensor
    """The number of sentences before the padding."""
    dropout_key: Tensor
    learning_rate: Tensor

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        scalars = self.sentence_count, self.dropout_key, self.learning_rate
        return type(self)(
            self.batch.visit_axes(visitor),
            *(visitor.visit_tensor(scalar, None) for scalar in scalars),
        )


type _StepArrays = BatchArrays[StepInputs]
type _StepFormat = BufferFormat[StepInputs]


def compute_padded_loss(
    network: Network[Any], batch: Batch, sentence_count: Tensor, random_state: StepRandomState
) -> Tensor:
    """Return the summed loss terms of the first `sentence_count` sentences of a padded `batch`."""
    terms = network.compute_loss_terms(batch, random_state)
    return terms.values.masked_fill(terms.sentence_indices >= sentence_count, 0).sum()


class PaddedBatchPolicy(UpdatePolicy):
    """One update a padded batch. The losses stay on the device until `synchronize`."""

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self._loss_sum = torch.zeros((), dtype=torch.float64, device=context.device)
        self._norm_sum = torch.zeros((), device=context.device)

        lengths = context.dataset.sentences.lengths.tolist()
        sample = make_epoch_batches(lengths, context.settings, context.seed, 1)[:_SAMPLE_BATCHES]
        self._padder = BatchPadder(
            self._build_step_inputs(indices, TrainState(), 0) for indices in sample
        )

    def run_step(
        self, batches: Sequence[list[int]], state: TrainState, learning_rate: float
    ) -> StepResult:
        inputs = self._build_step_inputs(batches[state.batch_index], state, learning_rate)
        self._launch_step(self._padder.get_format(inputs), inputs)
        return StepResult(batch_count=1, is_updated=True)

    def synchronize(self, state: TrainState) -> None:
        loss_sum = self._loss_sum.item()
        self.context.check_finite(loss_sum, "loss", state)
        self.context.check_finite(self._norm_sum.item(), "gradient", state)
        state.epoch_loss += loss_sum
        self._loss_sum.zero_()
        self._norm_sum.zero_()

    def _build_step_inputs(
        self, sentence_indices: Sequence[int], state: TrainState, learning_rate: float
    ) -> _StepArrays:
        batch, random_state = self._collate(sentence_indices, state)
        dropout_key = random_state.rng.integers(2**62)
        inputs = StepInputs(
            batch,
            sentence_count=torch.tensor(len(sentence_indices)),
            dropout_key=torch.tensor(int(dropout_key)),
            learning_rate=torch.tensor(learning_rate, dtype=torch.float32),
        )
        return BatchArrays(inputs)

    def _launch_step(self, buffer_format: _StepFormat, inputs: _StepArrays) -> None:
        buffer = np.empty(buffer_format.byte_count, np.uint8)
        buffer_format.write(inputs, buffer)
        self._update_weights(buffer_format, torch.from_numpy(buffer).to(self.context.device))

    def _update_weights(self, buffer_format: _StepFormat, buffer: Tensor) -> None:
        inputs = buffer_format.read(buffer)
        random_state = DeviceRandomState(inputs.dropout_key)
        loss_sum = compute_padded_loss(
            self.context.network, inputs.batch, inputs.sentence_count, random_state
        )
        # In this thread, the backward pass uses this run's cuBLAS workspace.
        with torch.autograd.set_multithreading_enabled(False):
            (loss_sum / inputs.sentence_count).backward()
        self._loss_sum += loss_sum.detach()
        self._norm_sum += self.context.optimizer.enqueue_step(inputs.learning_rate)


class CUDAGraphPolicy(PaddedBatchPolicy):
    """Replays one CUDA graph for each buffer format."""

    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        self._launchers: dict[_StepFormat, GraphLauncher] = {}
        self._can_capture = True
        self._graph_pool = GraphPool.create(context.device)

    def _launch_step(self, buffer_format: _StepFormat, inputs: _StepArrays) -> None:
        if self._can_capture:
            try:
                self._replay_step(buffer_format, inputs)
                return
            except CaptureError as error:
                log.warning("Training continues without CUDA graphs, and more slowly: %s", error)
                self._can_capture = False
                self.context.network.zero_grad()
        super()._launch_step(buffer_format, inputs)

    def _replay_step(self, buffer_format: _StepFormat, inputs: _StepArrays) -> None:
        if buffer_format not in self._launchers:
            self._launchers[buffer_format] = GraphLauncher(
                partial(self._update_weights, buffer_format),
                buffer_format.byte_count,
                self._graph_pool,
            )
        self._launchers[buffer_format].launch(partial(buffer_format.write, inputs))

    def close(self) -> None:
        torch.cuda.current_stream(self.context.device).synchronize()
        self._launchers.clear()

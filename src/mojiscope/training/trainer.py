"""The training loop."""

import math
import platform
import time
from collections.abc import Callable
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mojiscope import ops
from mojiscope.data.samplers import make_epoch_batches
from mojiscope.errors import DamagedCheckpointError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.manifest import CHECKPOINT_FILE, EpochMetrics, TrainingMetadata
from mojiscope.inference.predictor import Predictor
from mojiscope.inference.serialization import TrainedModel, save_model
from mojiscope.logging import log
from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.ops.random_state import fork_global_generator
from mojiscope.ops.threads import use_threads
from mojiscope.progress import ProgressCallback
from mojiscope.training.averaging import WeightAverage, clone_tensors
from mojiscope.training.checkpoint import Checkpoint
from mojiscope.training.lr_schedule import compute_learning_rate
from mojiscope.training.optimizer import Optimizer
from mojiscope.training.padded_policy import CUDAGraphPolicy
from mojiscope.training.run_identity import RunSpec
from mojiscope.training.state import TrainState
from mojiscope.training.update_policy import (
    EveryBatchPolicy,
    TrainingContext,
    UpdatePolicy,
    ViolationCountPolicy,
)
from mojiscope.version import __version__

_AVERAGES_PER_EPOCH = 10
"""Not one per update: averaging passes over every embedding, which would not scale."""


class Trainer:
    """Trains `run` from its seed, or from `checkpoint_path`, to the same weights either way."""

    def __init__(
        self, run: RunSpec, device_config: DeviceConfig, checkpoint_path: Path | None = None
    ) -> None:
        self.run = run
        self.settings = run.settings
        self.predictor = _build_predictor(run, device_config)
        self.network = self.predictor.network
        self.dataset = self.predictor.encode_examples(run.train)
        self.network.fit_channels(self.dataset)
        self._lengths: list[int] = self.dataset.sentences.lengths.tolist()
        self._score_dev = self._build_dev_scorer()

        self.parameters: dict[str, Tensor] = dict(self.network.named_parameters())
        self.optimizer = Optimizer(self.parameters, run.settings)
        self._context = TrainingContext(
            self.network,
            self.optimizer,
            self.dataset,
            self.settings,
            self.predictor.device,
            run.seed,
        )
        with self.predictor.use_device():
            self.policy = _build_policy(self._context)
        self.average = WeightAverage(self.parameters, run.settings.average)
        self.best_weights = clone_tensors(self.parameters)
        self.state = TrainState()
        self.checkpoint = Checkpoint(checkpoint_path, run.identity) if checkpoint_path else None
        # Runs on a GPU are threads of one process, and each does all its host work itself.
        self._read_clock = (
            time.process_time if self.predictor.device.type == "cpu" else time.thread_time
        )
        self._start_time = self._read_clock()

    def _build_dev_scorer(self) -> Callable[[], SentenceStatistics]:
        """Encode the dev set once, and return the function that chooses the best epoch."""
        predictor, examples = self.predictor, self.run.dev
        if self.run.task.uses_perplexity:
            dataset = predictor.encode_examples(examples)
            return lambda: predictor.compute_perplexity(dataset)
        task = self.run.task
        settings = predictor.settings.model_copy(update={"metric": "auto"})
        if task.validates_on_raw_text(examples, settings, predictor.vocabulary):
            return lambda: next(task.score_raw_text(predictor, examples, settings))
        encoded = predictor.encode([example.text for example in examples])
        gold = [example.target for example in examples]
        metric = task.get_metrics(settings)[0]
        return lambda: metric.compute_statistics(gold, predictor.predict_encoded(encoded))

    def resume(self) -> None:
        """Restore the checkpoint, if there is one."""
        if self.checkpoint and self.checkpoint.path.exists():
            self.state = self.checkpoint.restore(self._get_checkpoint_tensors())
            self._start_time -= self.state.cpu_seconds
            log.info(
                "Resuming at epoch %d, batch %d.", self.state.epoch, self.state.batch_index + 1
            )

    def train(
        self, report_progress: ProgressCallback = lambda fraction, status: None
    ) -> TrainedModel:
        """Train to the end, and return the model of the epoch that was best on dev."""
        with self.predictor.use_device(), torch.enable_grad(), closing(self.policy):
            while not self._should_stop():
                self.network.train()
                self._train_epoch(report_progress)
                self.network.eval()
                self._validate_epoch()
                self.state.start_next_epoch()
        for name, parameter in self.parameters.items():
            parameter.data = self.best_weights[name]
        return TrainedModel(self.predictor, self._build_metadata())

    def _should_stop(self) -> bool:
        state, settings = self.state, self.settings
        if state.batch_index > 0:  # resumed within an epoch
            return False
        epochs_since_best = state.epoch - 1 - state.best_epoch
        if settings.patience and epochs_since_best >= settings.patience:
            return True
        if settings.updates:
            return state.total_batches >= settings.updates
        return state.epoch > settings.epochs

    def _train_epoch(self, report_progress: ProgressCallback) -> None:
        state, settings = self.state, self.settings
        batches = make_epoch_batches(self._lengths, settings, self.run.seed, state.epoch)
        full_batch_count = len(batches)
        if settings.updates:
            del batches[state.batch_index + settings.updates - state.total_batches :]
        average_interval = max(1, full_batch_count // _AVERAGES_PER_EPOCH)
        status = f"epoch {state.epoch}"
        if state.history:
            status += f", dev {state.history[-1].dev:.2f}"

        def count_remaining_averages() -> int:
            return math.ceil((len(batches) - state.batch_index) / average_interval)

        while state.batch_index < len(batches):
            progress = self._get_progress(full_batch_count)
            remaining_averages = count_remaining_averages()
            is_updated = self._train_step(batches, progress)
            if settings.average and count_remaining_averages() < remaining_averages:
                self.average.update(state.average_count)
                state.average_count += 1
            if is_updated and self.checkpoint and self.checkpoint.is_due():
                self.policy.synchronize(state)
                state.cpu_seconds = self._get_cpu_seconds()
                self.checkpoint.write(self._get_checkpoint_tensors(), state)
            report_progress(progress, status)
        self.policy.synchronize(state)

    def _train_step(self, batches: list[list[int]], progress: float) -> bool:
        """Run one pass from the next of the epoch's `batches`. Return whether it updated."""
        state = self.state
        learning_rate = compute_learning_rate(self.settings, progress, state.stall_count)
        result = self.policy.run_step(batches, state, learning_rate)
        for batch in batches[state.batch_index : state.batch_index + result.batch_count]:
            state.epoch_tokens += sum(self._lengths[index] for index in batch)
        state.batch_index += result.batch_count
        state.total_batches += result.batch_count
        return result.is_updated

    def _get_progress(self, epoch_batch_count: int) -> float:
        """Return the fraction of training that is done halfway through the next batch."""
        state, settings = self.state, self.settings
        if settings.updates:
            return (state.total_batches + 0.5) / settings.updates
        return (state.epoch - 1 + (state.batch_index + 0.5) / epoch_batch_count) / settings.epochs

    def _validate_epoch(self) -> None:
        state = self.state
        with self.average.swap_in():
            weight_sums = torch.stack([weight.data.sum() for weight in self.parameters.values()])
            self._context.check_finite(weight_sums.sum().item(), "weights", state)
            dev = self._score_dev()
            self._context.check_finite(dev.score, "dev score", state)
            best_score = -math.inf if state.best_signed_score is None else state.best_signed_score
            if dev.signed_score >= best_score:  # a tie keeps the later weights
                self.best_weights = clone_tensors(self.parameters)
        if dev.signed_score > best_score:
            state.best_signed_score = dev.signed_score
            state.best_epoch = state.epoch
        else:
            state.stall_count += 1
        metrics = EpochMetrics(
            epoch=state.epoch,
            batches=state.total_batches,
            loss=state.epoch_loss / state.epoch_tokens,
            dev=dev.score,
            seconds=self._get_cpu_seconds(),
        )
        state.history.append(metrics)
        state.dev_metric = dev.metric
        log.info(
            "epoch %2d  loss %.4f  dev %s %.2f", state.epoch, metrics.loss, dev.metric, dev.score
        )

    def _get_cpu_seconds(self) -> float:
        return self._read_clock() - self._start_time

    def _get_checkpoint_tensors(self) -> dict[str, Tensor]:
        groups = {
            "now": self.parameters,
            "best": self.best_weights,
            "average": self.average.tensors,
            "optimizer": self.optimizer.state,
        }
        return {
            f"{prefix}/{name}": tensor
            for prefix, tensors in groups.items()
            for name, tensor in tensors.items()
        }

    def _build_metadata(self) -> TrainingMetadata:
        run, history = self.run, self.state.history
        best_score = history[self.state.best_epoch - 1].dev
        return TrainingMetadata(
            run=run.name,
            seed=run.seed,
            recipe=run.task.get_recipe(dict(run.settings)),
            corpus=run.corpus.name,
            pair=run.corpus.options.pair,
            fingerprint=run.identity["training data"],
            sentences=len(run.train),
            tokens=sum(self._lengths),
            dev_metric=self.state.dev_metric,
            best_epoch=max(metrics.epoch for metrics in history if metrics.dev == best_score),
            history=history,
            device=self.predictor.device.type,
            threads=self.predictor.thread_count,
            precision=self.predictor.precision,
            versions={
                "mojiscope": __version__,
                "python": platform.python_version(),
                "torch": str(torch.__version__),
                "numba": metadata.version("numba"),
            },
        )


def _build_policy(context: TrainingContext) -> UpdatePolicy:
    if context.settings.update_after:
        return ViolationCountPolicy(context)
    if context.network.can_capture_graph() and ops.supports_graph_capture(context.device):
        return CUDAGraphPolicy(context)
    return EveryBatchPolicy(context)


def _build_predictor(run: RunSpec, device_config: DeviceConfig) -> Predictor[Any, Any]:
    task = run.task
    vocabulary = run.build_vocabulary()
    settings = task.pin_resources(run.settings)
    codec = task.build_codec(settings, vocabulary)
    # The rounding of a QR factorization, as in orthogonal weights, depends on the thread count.
    with fork_global_generator(), use_threads(1):
        torch.default_generator.manual_seed(run.seed)
        network = task.build_network(settings, vocabulary, codec)
    return Predictor(task, settings, vocabulary, codec, network, device_config)


def train_and_save(
    model_directory: Path,
    run: RunSpec,
    device_config: DeviceConfig,
    report_progress: ProgressCallback,
    *,
    resume: bool = True,
    discard_damaged: bool = False,
) -> TrainedModel:
    """Train into `model_directory`, which the caller has locked.

    A model there stays until the new one is complete. With `discard_damaged`, a damaged checkpoint
    restarts the run and is no error.
    """
    checkpoint_path = model_directory / CHECKPOINT_FILE
    trainer = Trainer(run, device_config, checkpoint_path)
    try:
        if resume:
            trainer.resume()
    except DamagedCheckpointError:
        if not discard_damaged:
            raise
    model = trainer.train(report_progress)
    save_model(model, model_directory)
    checkpoint_path.unlink(missing_ok=True)
    return model

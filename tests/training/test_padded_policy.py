"""The fixed-capacity training step, on the CPU, against the ragged one."""

from unittest.mock import MagicMock

import pytest
import torch
from helpers import SMALL_SETTINGS, SMALL_TRANSFORMER_OVERRIDES, has_same_weights

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.padding import BatchArrays, BatchPadder
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import DivergenceError
from mojiscope.inference.device import DeviceConfig
from mojiscope.ops.random_state import NO_DROPOUT
from mojiscope.tasks.registry import TASKS
from mojiscope.training import cuda_graph
from mojiscope.training import trainer as trainer_module
from mojiscope.training.padded_policy import CUDAGraphPolicy, PaddedBatchPolicy, compute_padded_loss
from mojiscope.training.run_identity import RunSpec
from mojiscope.training.trainer import Trainer

# The two policies draw dropout masks from different generators.
_NO_MASKS = {"dropout": 0, "output_dropout": 0, "char_vector_dropout": 0}
SETTINGS = {
    "tagger": _NO_MASKS | {"features": "radical"},
    "parser": _NO_MASKS | {"decoder": "biaffine"},
    "ner": _NO_MASKS,
    "pipeline": _NO_MASKS | {"tokenizer_dropout": 0},
    "classifier": _NO_MASKS | {"features": "radical"},
    "translator": {"dropout": 0, "precision": "float32"},
}


@pytest.fixture
def build_run(corpus_options):
    def build(task_name, **overrides):
        task, options = TASKS[task_name], corpus_options[task_name]
        overrides = SMALL_SETTINGS[task_name] | SETTINGS[task_name] | overrides
        settings = task.presets["default"].apply_overrides(overrides)
        corpus = task.open_corpus(options["corpus"], ReadOptions(pair=options.get("pair")))
        train, dev = SplitLoader(task, corpus, settings).get_training_data(SamplingConfig(), 1)
        return RunSpec(task, settings, 1, corpus, train, dev[:2])

    return build


def compute_gradients(loss, network):
    gradients = torch.autograd.grad(loss, list(network.parameters()))
    return [gradient.to_dense() for gradient in gradients]


@pytest.mark.parametrize(
    ("task", "overrides"),
    [*((task, {}) for task in SETTINGS), ("translator", SMALL_TRANSFORMER_OVERRIDES)],
)
@pytest.mark.parametrize("sentence_count", [1, 9, 40], ids=["small", "typical", "oversized"])
def test_padded_loss_and_gradients_equal_ragged(build_run, task, overrides, sentence_count):
    trainer = Trainer(build_run(task, updates=5, **overrides), DeviceConfig(threads=1))
    trainer.train()  # some initial weights are zero, which would hide other gradients
    network, dataset = trainer.network, trainer.dataset
    batch = dataset.collate(range(sentence_count))
    batch_arrays = BatchArrays(batch)
    padder = BatchPadder([BatchArrays(dataset.collate(range(40, 50)))])
    buffer_format = padder.get_format(batch_arrays)
    buffer = torch.empty(buffer_format.byte_count, dtype=torch.uint8)
    buffer_format.write(batch_arrays, buffer.numpy())
    padded = buffer_format.read(buffer)
    assert padded.sentence_count > sentence_count

    expected = network.compute_loss(batch, NO_DROPOUT)
    count = torch.tensor(sentence_count)
    actual = compute_padded_loss(network, padded, count, NO_DROPOUT) / count
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(
        compute_gradients(actual, network), compute_gradients(expected, network), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        ("tagger", {"weight_decay": 0.1, "clip": 0.3}),
        ("tagger", {"optimizer": "sgd", "clip": 0.3}),
        ("parser", {"optimizer": "sgd", "clip": 0}),
        ("tagger", {"char_encoder": "cnn", "optimizer": "sgd"}),
        ("classifier", {"optimizer": "sgd"}),
        ("translator", {}),
    ],
)
def test_padded_training_equals_ragged(build_run, monkeypatch, task, overrides):
    run = build_run(task, updates=8, **overrides)
    expected = Trainer(run, DeviceConfig(threads=1)).train()
    monkeypatch.setattr(trainer_module, "_build_policy", PaddedBatchPolicy)
    actual = Trainer(run, DeviceConfig(threads=1)).train()

    actual_losses, expected_losses = (
        [epoch.loss for epoch in model.training.history] for model in (actual, expected)
    )
    assert actual_losses == pytest.approx(expected_losses, rel=1e-4)
    # Adam amplifies the rounding error of a gradient that is almost zero, so compare the mean.
    expected_weights = expected.predictor.network.state_dict()
    for name, weight in actual.predictor.network.state_dict().items():
        assert (weight - expected_weights[name]).abs().mean() < 1e-4, name


def test_padded_training_reports_divergence(build_run, monkeypatch):
    monkeypatch.setattr(trainer_module, "_build_policy", PaddedBatchPolicy)
    trainer = Trainer(build_run("tagger", updates=3), DeviceConfig(threads=1))
    trainer.network.head.bias.data.fill_(torch.nan)
    with pytest.raises(DivergenceError, match="epoch 1: the loss became NaN"):
        trainer.train()


def test_graph_policy_continues_eagerly_after_failed_capture(build_run, monkeypatch, caplog):
    run = build_run("tagger", updates=6)
    monkeypatch.setattr(trainer_module, "_build_policy", PaddedBatchPolicy)
    expected = Trainer(run, DeviceConfig(threads=1)).train()

    mock_torch = MagicMock(uint8=torch.uint8, OutOfMemoryError=torch.OutOfMemoryError)
    mock_torch.empty = lambda *shape, dtype, **options: torch.empty(shape, dtype=dtype)
    mock_torch.cuda.CUDAGraph().capture_begin.side_effect = RuntimeError("not supported")
    monkeypatch.setattr(cuda_graph, "torch", mock_torch)
    monkeypatch.setattr(torch.cuda, "current_stream", MagicMock())
    monkeypatch.setattr(trainer_module, "_build_policy", CUDAGraphPolicy)
    actual = Trainer(run, DeviceConfig(threads=1)).train()
    assert caplog.text.count("without CUDA graphs, and more slowly: not supported") == 1
    assert has_same_weights(actual.predictor, expected.predictor)

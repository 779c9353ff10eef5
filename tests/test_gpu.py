"""Training, prediction and studies on a GPU. The kernels have their own tests in `ops/`."""

import pytest
import torch
from helpers import SMALL_SETTINGS, SMALL_TRANSFORMER_OVERRIDES

import mojiscope
from mojiscope.studies.executors import factory
from mojiscope.tasks.registry import TASKS
from mojiscope.training import checkpoint
from mojiscope.training import trainer as trainer_module
from mojiscope.training.padded_policy import PaddedBatchPolicy

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PRESETS = [(task, preset) for task in TASKS for preset in TASKS[task].presets]
# A GPU sums gradients in no fixed order, so repeated runs differ in their last bits.
LOSS_TOLERANCE = 0.005


def get_losses(model):
    return [epoch.loss for epoch in model.training.history]


@pytest.mark.parametrize("task", TASKS)
def test_cpu_model_scores_equally_on_gpu(get_model_directory, corpus_options, task):
    corpus = corpus_options[task]["corpus"]
    models = [mojiscope.load(get_model_directory(task), device=name) for name in ("cpu", "cuda")]
    expected_scores, actual_scores = (model.evaluate(corpus).scores for model in models)
    assert actual_scores == pytest.approx(expected_scores, abs=0.01)
    expected, actual = (
        list(mojiscope.influence(model, corpus, probes=["swap", "mean"]).to_frame()["influence"])
        for model in models
    )
    assert actual == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        *((task, {}) for task in TASKS),
        ("tagger", {"char_encoder": "cnn"}),
        ("translator", SMALL_TRANSFORMER_OVERRIDES),
    ],
)
def test_graph_replay_equals_eager_steps(corpus_options, monkeypatch, tmp_path, task, overrides):
    options = corpus_options[task] | SMALL_SETTINGS[task] | overrides
    options |= {"updates": 40, "device": "cuda"}
    if task == "parser":
        options["decoder"] = "biaffine"
    replays = []
    replay = torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda self: replays.append(replay(self)))
    replayed = mojiscope.train(task, out=tmp_path, **options)
    assert len(replays) > 25
    monkeypatch.setattr(trainer_module, "_build_policy", PaddedBatchPolicy)
    eager = mojiscope.train(task, **options)
    assert get_losses(replayed) == pytest.approx(get_losses(eager), rel=LOSS_TOLERANCE)

    corpus = corpus_options[task]["corpus"]
    on_cpu = mojiscope.load(tmp_path).evaluate(corpus).score
    assert on_cpu == pytest.approx(replayed.evaluate(corpus).score, abs=0.01)


@pytest.mark.parametrize(("task", "preset"), PRESETS)
def test_resumed_training_equals_uninterrupted(corpus_options, tmp_path, monkeypatch, task, preset):
    options = corpus_options[task] | SMALL_SETTINGS[task] | {"preset": preset, "device": "cuda"}
    options |= {"updates": 30, "precision": TASKS[task].presets[preset].precision}
    uninterrupted = mojiscope.train(task, **options)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", lambda self: True)
    train_step = trainer_module.Trainer._train_step

    def interrupt_step(trainer, *arguments):
        if trainer.state.total_batches >= 15:
            raise KeyboardInterrupt
        return train_step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer_module.Trainer, "_train_step", interrupt_step)
        mojiscope.train(task, out=tmp_path, **options)
    resumed = mojiscope.train(task, out=tmp_path, resume=True, **options)
    assert get_losses(resumed) == pytest.approx(get_losses(uninterrupted), rel=LOSS_TOLERANCE)


def test_run_is_independent_of_concurrent_runs(treebank, tmp_path, monkeypatch):
    monkeypatch.setattr(factory, "_MAX_PROCESSES_PER_GPU", 1)
    settings = SMALL_SETTINGS["tagger"]
    result = mojiscope.study(treebank, tmp_path, settings=settings, seeds=6, device="cuda")
    assert not result.failures
    models = [mojiscope.load(path.parent) for path in tmp_path.rglob("model.json")]
    assert len(models) == 6
    for shared in models:
        seed = shared.training.seed
        alone = mojiscope.train("tagger", corpus=treebank, seed=seed, device="cuda", **settings)
        assert get_losses(shared) == pytest.approx(get_losses(alone), rel=LOSS_TOLERANCE)

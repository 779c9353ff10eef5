"""Interrupting a run, and resuming it from its checkpoint."""

import json
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest
import torch
from helpers import (
    FORMAT_1_DIRECTORY,
    SMALL_SETTINGS,
    has_same_weights,
    make_set_options,
    start_command,
    wait_until,
)

import mojiscope
from mojiscope.inference.manifest import CHECKPOINT_FILE
from mojiscope.tasks.registry import TASKS
from mojiscope.training.checkpoint import Checkpoint
from mojiscope.training.trainer import Trainer

FORMAT_1_SETTINGS = {
    "word_size": 8,
    "char_size": 8,
    "char_hidden_size": 8,
    "hidden_size": 8,
    "epochs": 3,
}


class SimulatedKill(BaseException):
    pass


@pytest.fixture
def interrupt_after(monkeypatch):
    """Return a context manager in which training is killed after `batch_count` batches.

    A checkpoint is written after a random third of the updates.
    """
    rng = Random(0)
    train_step = Trainer._train_step

    def is_due(checkpoint):
        return not checkpoint.path.exists() or rng.random() < 1 / 3

    @contextmanager
    def interrupt(batch_count):
        def run_step_or_kill(trainer, *arguments):
            if trainer.state.total_batches >= batch_count:
                raise SimulatedKill
            return train_step(trainer, *arguments)

        with monkeypatch.context() as patch, pytest.raises(SimulatedKill):
            patch.setattr(Trainer, "_train_step", run_step_or_kill)
            yield

    monkeypatch.setattr(Checkpoint, "is_due", is_due)
    return interrupt


def get_losses(model):
    return [epoch.loss for epoch in model.training.history]


PRESETS = [(task, preset) for task in TASKS for preset in TASKS[task].presets]
PRESETS.remove(("pipeline", "best"))  # the parser's `best` has the same training settings


@pytest.mark.parametrize(("task", "preset"), PRESETS)
def test_resume_after_repeated_interrupts_is_bit_exact(
    train_small_model, interrupt_after, tmp_path, task, preset
):
    expected = train_small_model(task, preset=preset, threads=1)
    total_batches = expected.training.history[-1].batches
    candidates = range(1, total_batches - 10)
    assert len(candidates) > 5
    for batch_count in sorted(Random(1).sample(candidates, min(20, len(candidates)))):
        with interrupt_after(batch_count):
            train_small_model(task, preset=preset, out=tmp_path, resume=True, threads=1)
    actual = train_small_model(task, preset=preset, out=tmp_path, resume=True, threads=2)
    assert has_same_weights(actual, expected)
    assert has_same_weights(mojiscope.load(tmp_path), expected)
    assert get_losses(actual) == get_losses(expected)
    assert not (tmp_path / CHECKPOINT_FILE).exists()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_resume_after_signal_is_bit_exact(train_small_model, treebank, tmp_path, signal_number):
    settings = {"epochs": 12, "patience": "none"}
    options = make_set_options(SMALL_SETTINGS["tagger"] | settings)
    with start_command("train", "tagger", treebank, "--out", tmp_path, *options) as process:
        wait_until((tmp_path / CHECKPOINT_FILE).exists)
        process.send_signal(signal_number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 1
    actual = train_small_model("tagger", out=tmp_path, resume=True, **settings)
    assert has_same_weights(actual, train_small_model("tagger", **settings))


def test_resume_rejects_different_run(train_small_model, interrupt_after, treebank_copy, tmp_path):
    model_directory = tmp_path / "model"

    def resume(**options):
        return train_small_model("tagger", out=model_directory, resume=True, **options)

    with interrupt_after(3):
        train_small_model("tagger", out=model_directory)
    with pytest.raises(mojiscope.UserError, match="unfinished run"):
        train_small_model("tagger", out=model_directory)
    with pytest.raises(mojiscope.UserError, match="other dropout"):
        resume(dropout=0.1)
    train_path = treebank_copy / "train.conllu"
    train_path.write_text(train_path.read_text().replace("NOUN", "X", 1))
    with pytest.raises(mojiscope.UserError, match="other training data"):
        resume(corpus=treebank_copy)
    finished_model = resume()
    assert has_same_weights(finished_model, resume())
    with pytest.raises(mojiscope.UserError, match="cannot be resumed"):
        resume(seed=2)


def run_resume_command(cli, model_directory):
    options = make_set_options(FORMAT_1_SETTINGS)
    corpus = FORMAT_1_DIRECTORY / "corpora/toy"
    return cli("train", "tagger", corpus, "--out", model_directory, "--resume", *options)


@pytest.fixture
def unfinished_directory(tmp_path):
    return Path(shutil.copytree(FORMAT_1_DIRECTORY / "checkpoint", tmp_path / "model"))


def test_format_1_checkpoint_resumes(cli, unfinished_directory):
    assert "Resuming at epoch 2, batch 5" in run_resume_command(cli, unfinished_directory).err
    actual = mojiscope.load(unfinished_directory)
    expected = mojiscope.load(FORMAT_1_DIRECTORY / "checkpoint-finished")
    assert actual.training.run == expected.training.run
    # Another processor rounds differently.
    torch.testing.assert_close(
        actual.network.state_dict(), expected.network.state_dict(), atol=1e-3, rtol=0
    )


def test_checkpoint_with_zeroed_bytes_is_rejected(cli, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda *args, **kwargs: None)  # keeps the checkpoint
        run_resume_command(cli, tmp_path)
    path = tmp_path / CHECKPOINT_FILE
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 512] = bytes(512)
    path.write_bytes(content)
    run_resume_command(cli, tmp_path).assert_user_error("checksum", "--overwrite")


@pytest.mark.parametrize("key", ["identity", "position"])
def test_checkpoint_with_invalid_json_is_rejected(cli, unfinished_directory, key):
    path = unfinished_directory / CHECKPOINT_FILE
    prefix = json.dumps({key: "{"}, separators=(",", ":"))[1:-2].encode()
    assert prefix in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(prefix, prefix[:-1] + b"?"))
    run_resume_command(cli, unfinished_directory).assert_user_error("damaged", "--overwrite")

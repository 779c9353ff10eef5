"""The training loop: seeds, updates, early stopping, and saving the result."""

import errno
from pathlib import Path

import pytest
import torch
from helpers import has_same_weights

import mojiscope
from mojiscope.io.writing import lock_directory
from mojiscope.tasks.registry import TASKS
from mojiscope.training import update_policy


def test_lookahead_matches_one_sentence_per_pass(train_small_model, monkeypatch):
    options = {"preset": "paper", "updates": 40, "learning_rate": 0.001, "exploration": 0}
    options |= {"dropout": 0, "char_vector_dropout": 0, "word_dropout": 0}
    actual = train_small_model("parser", **options).network.state_dict()
    monkeypatch.setattr(update_policy, "MAX_LOOKAHEAD_TOKENS", 1)
    expected = train_small_model("parser", **options).network.state_dict()
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_weights_depend_only_on_seed(train_small_model):
    model = train_small_model("tagger", seed=4)
    torch.manual_seed(99)
    assert has_same_weights(model, train_small_model("tagger", seed=4))
    assert not has_same_weights(model, train_small_model("tagger", seed=5))


def test_existing_model_is_replaced_atomically_and_only_with_overwrite(
    train_small_model, tmp_path, monkeypatch
):
    old_model = train_small_model("tagger", out=tmp_path)
    (tmp_path / "notes.txt").write_text("unrelated")
    with pytest.raises(mojiscope.UserError, match="overwrite=True"):
        train_small_model("tagger", out=tmp_path, seed=2)
    with pytest.raises(mojiscope.UserError, match="overwrite=True"):
        train_small_model("tagger", seed=2).save(tmp_path)

    write_bytes = Path.write_bytes

    def write_to_full_disk(path, content):
        if path.name.endswith("model.json"):
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_to_full_disk)
        with pytest.raises(OSError, match="No space"):
            train_small_model("tagger", out=tmp_path, seed=2, overwrite=True)
    assert has_same_weights(mojiscope.load(tmp_path), old_model)

    new_model = train_small_model("tagger", out=tmp_path, seed=2, resume=True)
    assert has_same_weights(mojiscope.load(tmp_path), new_model)
    assert len(list(tmp_path.glob("*.safetensors"))) == 1
    assert (tmp_path / "notes.txt").read_text() == "unrelated"


def test_train_rejects_locked_directory(cli, treebank, tmp_path):
    with lock_directory(tmp_path):
        cli("train", "tagger", treebank, "--out", tmp_path).assert_user_error("Another process")


@pytest.mark.parametrize("task", TASKS)
def test_divergence_raises_failure_with_cause(train_small_model, task):
    with pytest.raises(mojiscope.Failure, match=r"diverged.*learning_rate"):
        train_small_model(task, optimizer="sgd", clip=0, learning_rate=1e38)


def test_early_stopping_keeps_best_epoch(train_small_model, treebank):
    model = train_small_model("tagger", epochs=50, patience=2, average=0, learning_rate=0.3)
    dev_scores = [epoch.dev for epoch in model.training.history]
    best_score = max(dev_scores)
    best_epoch = dev_scores.index(best_score) + 1
    assert len(dev_scores) == best_epoch + 2
    assert len(dev_scores) < 50
    assert model.evaluate(treebank, "dev").score == best_score
    assert model.training.dev_score == best_score


def test_missing_dev_split_is_held_out_without_reading_test(cli, treebank_copy, tmp_path):
    (treebank_copy / "dev.conllu").unlink()
    (treebank_copy / "test.conllu").write_text("not CoNLL-U")
    options = "--out", tmp_path / "model", "--set", "updates=1", "--json"
    result = cli("train", "tagger", treebank_copy, *options)
    assert "tenth" in result.err
    assert result.json["sentences"] == 108

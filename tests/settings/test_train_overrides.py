"""Overriding settings in the `train` command."""

import json

import pytest


@pytest.mark.parametrize(
    ("override", "phrases"),
    [
        ("epoch=3", ["Unknown setting", "epochs"]),
        ("epochs=many", ["epochs", "integer"]),
        ("dropout=1.5", ["dropout", "less than 1"]),
        ("learning_rate=nan", ["finite"]),
        ("optimizer=lion", ["'adam' or 'sgd'"]),
        ("features=radicals", ["Unknown feature", "radical_strokes"]),
        ("vectors=nothing.vec", ["does not exist"]),
        ("column=upso", ["has a value for upso"]),
        ("epochs", ["KEY=VALUE"]),
    ],
)
def test_invalid_override_is_rejected_before_training(cli, treebank, tmp_path, override, phrases):
    model_directory = tmp_path / "model"
    result = cli("train", "tagger", treebank, "--out", model_directory, "--set", override)
    result.assert_user_error(*phrases)
    assert not model_directory.exists()


def test_config_file_overrides_preset_but_not_options(cli, treebank, tmp_path):
    (tmp_path / "words.vec").write_text(". 1 2\n")
    config_path = tmp_path / "config.toml"
    config_path.write_text('preset = "paper"\nepochs = 9\nnoise = 0.1\nvectors = "words.vec"')
    options = "--config", config_path, "--set", "epochs=1"
    cli("train", "tagger", treebank, "--out", tmp_path / "model", *options)
    settings = json.loads((tmp_path / "model/model.json").read_text())["settings"]
    assert (settings["optimizer"], settings["noise"], settings["epochs"]) == ("sgd", 0.1, 1)
    assert settings["vectors"].startswith("words.vec@")

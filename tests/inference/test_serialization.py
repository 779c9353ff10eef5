"""Loading model directories: older formats, damaged files and inconsistent edits."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from helpers import FORMAT_1_DIRECTORY

import mojiscope
from mojiscope.inference.manifest import ModelManifest


@pytest.mark.parametrize("name", ["tagger", "parser", "biaffine", "translator"])
def test_format_1_model_reproduces_predictions(cli, name):
    source = FORMAT_1_DIRECTORY / ("source.txt" if name == "translator" else "words.txt")
    expected = (FORMAT_1_DIRECTORY / f"{name}.expected").read_text()
    assert cli("predict", FORMAT_1_DIRECTORY / name, source).out == expected


def test_older_format_is_migrated_on_load(monkeypatch):
    def double_seed(document):
        document["training"]["seed"] *= 2
        return document

    monkeypatch.setattr(ModelManifest, "MIGRATIONS", [double_seed, double_seed], raising=False)
    assert mojiscope.load(FORMAT_1_DIRECTORY / "tagger").training.seed == 4


@pytest.fixture
def model_directory(get_model_directory, tmp_path):
    return Path(shutil.copytree(get_model_directory("parser"), tmp_path / "model"))


def edit_manifest(model_directory, edit):
    path = model_directory / "model.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))


def write_with_valid_hash(model_directory, path, key, content):
    """Write `content` next to `path` under its own hash, and point the manifest's `key` to it."""
    digest = hashlib.sha256(content).hexdigest()[:16]
    path.with_stem(f"{key}-{digest}").write_bytes(content)
    edit_manifest(model_directory, lambda manifest: manifest.update({key: digest}))


@pytest.mark.parametrize("pattern", ["model.json", "weights-*", "vocabulary-*"])
def test_truncated_or_missing_file_is_rejected(cli, model_directory, pattern):
    (path,) = model_directory.glob(pattern)
    path.write_bytes(path.read_bytes()[:-40])
    cli("predict", model_directory).assert_user_error("damaged")
    path.unlink()
    cli("predict", model_directory).assert_user_error(path.name)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest: manifest.update(format=2), "newer mojiscope"),
        (lambda manifest: manifest.update(task="lemmatiser"), "Unknown task"),
        (lambda manifest: manifest.update(weights="../../elsewhere"), "damaged"),
        (lambda manifest: manifest["settings"].update(hidden_size=4096, layers=8), "inconsistent"),
        (lambda manifest: manifest["settings"].update(mlp_size=7), "inconsistent"),
        (lambda manifest: manifest["settings"].update(word_size=-1), "inconsistent"),
        (lambda manifest: manifest["settings"].update(encoder="../elsewhere"), "inconsistent"),
        (lambda manifest: manifest["settings"].update(features=["radical"]), "inconsistent"),
        (lambda manifest: manifest["training"].update(best_epoch=99), "damaged"),
    ],
)
def test_invalid_manifest_is_rejected(cli, model_directory, edit, cause):
    edit_manifest(model_directory, edit)
    cli("predict", model_directory, stdin=b"a b").assert_user_error(cause)


@pytest.mark.parametrize(
    "edit",
    [
        lambda vocabulary: vocabulary["words"].update(extra=1),
        lambda vocabulary: vocabulary["labels"]["relations"].append("extra"),
        lambda vocabulary: vocabulary["labels"].pop("root_relations"),
    ],
)
def test_inconsistent_vocabulary_is_rejected(cli, model_directory, edit):
    (path,) = model_directory.glob("vocabulary-*")
    vocabulary = json.loads(path.read_bytes())
    edit(vocabulary)
    write_with_valid_hash(model_directory, path, "vocabulary", json.dumps(vocabulary).encode())
    cli("predict", model_directory, stdin=b"a b").assert_user_error("inconsistent")


@pytest.mark.parametrize(
    "edit",
    [
        lambda weights: weights.pop("trees.root"),
        lambda weights: weights["trees.root"].fill_(torch.nan),
        lambda weights: weights.update({"trees.root": weights["trees.root"].half()}),
    ],
)
def test_inconsistent_weights_are_rejected(cli, model_directory, edit):
    (path,) = model_directory.glob("weights-*")
    weights = safetensors.torch.load_file(path)
    edit(weights)
    write_with_valid_hash(model_directory, path, "weights", safetensors.torch.save(weights))
    cli("predict", model_directory, stdin=b"a b").assert_user_error("inconsistent")


def test_load_accepts_only_decoding_overrides(cli, get_model_directory):
    model_directory = get_model_directory("translator")
    cli("predict", model_directory, "--set", "hidden_size=8").assert_user_error("beam")
    assert "|beam:2|" in mojiscope.load(model_directory, beam=2).signature

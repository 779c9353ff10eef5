"""The `encoder` channel, with tiny randomly initialized encoders."""

import json
import logging
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMALL_SETTINGS, make_set_options, start_command
from safetensors.torch import load_file, save_file

import mojiscope
from mojiscope.pretrained import encoder_files, frozen_encoder

transformers = pytest.importorskip("transformers")
huggingface_hub = pytest.importorskip("huggingface_hub")
ONE_UPDATE = SMALL_SETTINGS["tagger"] | {"updates": 1}
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Save a BERT whose subwords are single letters, with a window of 22, and return its path."""
    letters = string.ascii_lowercase
    special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*special_tokens, *letters, *(f"##{letter}" for letter in letters)]
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        max_position_embeddings=26,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
    )
    directory = tmp_path_factory.mktemp("encoders") / "tiny"
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(directory)
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(directory)
    return directory


def encode_sentences(directory, sentences):
    pinned_name = encoder_files.pin_encoder(str(directory))
    return frozen_encoder.encode_sentences(pinned_name, sentences, CPU)


def test_encode_sentences_averages_subwords(encoder):
    inputs = transformers.AutoTokenizer.from_pretrained(encoder)("ab c", return_tensors="pt")
    outputs = transformers.AutoModel.from_pretrained(encoder)(**inputs, output_hidden_states=True)
    states = outputs.hidden_states[1][0, 1:-1].detach()  # a, ##b, c
    expected = torch.stack([states[:2].mean(0), states[2]])
    (actual,) = encode_sentences(encoder, [("ab", "c")])
    np.testing.assert_allclose(actual, expected, atol=3e-3)


def test_encode_sentences_longer_than_window(encoder):
    words = ("abc",) * 40
    first, second = encode_sentences(encoder, [(*words, "x" * 99), (*words, "y" * 99)])
    assert first.shape == (41, 16)
    assert np.array_equal(first[0], second[0])
    assert np.abs(first[-1] - second[-1]).max() > 0.1


def test_train_encoder_cached_and_relocatable(encoder, treebank, tmp_path, monkeypatch):
    original_directory = Path(shutil.copytree(encoder, tmp_path / "original"))
    model_directory = tmp_path / "model"
    settings = SMALL_SETTINGS["tagger"] | {"encoder": original_directory, "epochs": 2}
    first_model = mojiscope.train("tagger", treebank, out=model_directory, **settings)
    expected_score = first_model.evaluate(treebank).score
    with monkeypatch.context() as patch:
        patch.setattr(frozen_encoder._FrozenEncoder, "compute_states", None)
        model = mojiscope.train("tagger", treebank, seed=2, **settings)
        assert mojiscope.influence(model, treebank).channel == "chars"
    result = mojiscope.influence(model, treebank, channel="encoder", probes="swap")
    assert result.probes["swap"].influence != 0
    assert str(tmp_path) not in (model_directory / "model.json").read_text()

    moved_directory = original_directory.rename(tmp_path / "moved")
    with pytest.raises(mojiscope.UserError, match="`encoder=DIRECTORY`"):
        encoder_files.locate_encoder(model.settings.encoder)
    reloaded_model = mojiscope.load(model_directory, encoder=moved_directory)
    assert reloaded_model.evaluate(treebank).score == expected_score
    (moved_directory / "config.json").write_text("{}")
    with pytest.raises(mojiscope.UserError, match="not the encoder"):
        mojiscope.load(model_directory, encoder=moved_directory)


def test_train_encoder_with_pickled_weights(train_tagger, tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    train_tagger(tmp_path).assert_user_error("safetensors")


def test_train_encoder_without_transformers(train_tagger, monkeypatch):
    monkeypatch.setattr(encoder_files, "find_spec", lambda name: None)
    train_tagger("owner/tiny").assert_user_error("mojiscope[transformers]")


@pytest.fixture
def encoder_copy(encoder, tmp_path, monkeypatch):
    """Return a copy of `encoder` that a test may change, with an empty cache."""
    monkeypatch.setenv("MOJISCOPE_CACHE", str(tmp_path / "cache"))
    return Path(shutil.copytree(encoder, tmp_path / "encoder"))


@pytest.fixture
def train_tagger(cli, treebank, tmp_path):
    def train_with_encoder(encoder):
        options = make_set_options(ONE_UPDATE | {"encoder": encoder})
        return cli("train", "tagger", treebank, "--out", tmp_path / "model", *options)

    return train_with_encoder


def rewrite_weights(directory, transform):
    path = directory / "model.safetensors"
    save_file(transform(load_file(path)), path, metadata={"format": "pt"})


def remove_weights(directory, substring):
    def filter_weights(weights):
        return {name: weight for name, weight in weights.items() if substring not in name}

    rewrite_weights(directory, filter_weights)


def add_weight_prefix(directory):
    def rename_weights(weights):
        return {f"module.{name}": weight for name, weight in weights.items()}

    rewrite_weights(directory, rename_weights)


def remove_layer(directory):
    remove_weights(directory, "layer.0.")


def change_config_shape(directory):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"intermediate_size": 32}))


def truncate_weights(directory):
    path = directory / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])


def remove_tokenizer(directory):
    for path in directory.glob("tokenizer*"):
        path.unlink()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (add_weight_prefix, "such as module.embeddings"),
        (remove_layer, "such as encoder.layer.0."),
        (change_config_shape, "such as encoder.layer.0.intermediate"),
        (truncate_weights, "cannot be loaded"),
        (remove_tokenizer, "no tokenizer files"),
    ],
)
def test_train_incomplete_encoder(train_tagger, encoder_copy, tmp_path, damage, cause):
    damage(encoder_copy)
    train_tagger(encoder_copy).assert_user_error(str(encoder_copy), cause)
    assert not (tmp_path / "model/model.json").exists()


def test_train_encoder_without_pooler(train_tagger, encoder_copy):
    remove_weights(encoder_copy, "pooler")
    assert train_tagger(encoder_copy).status == 0


def save_encoder_decoder(architecture, directory):
    """Save a tiny model of `architecture` in `directory`, and return its encoder and tokenizer."""
    torch.manual_seed(0)
    letters = string.ascii_lowercase
    if architecture == "BART":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *letters]
        vocabulary = {token: index for index, token in enumerate(tokens)}
        tokenizer = transformers.BartTokenizer(vocab=vocabulary, merges=[])
        config = transformers.BartConfig(
            vocab_size=len(tokens),
            d_model=16,
            encoder_layers=2,
            decoder_layers=2,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            encoder_ffn_dim=16,
            decoder_ffn_dim=16,
        )
        model = transformers.BartForConditionalGeneration(config)
    else:
        tokens = [(token, -1.0) for token in ("<pad>", "</s>", "<unk>", "▁", *letters)]
        tokenizer = transformers.T5Tokenizer(vocab=tokens, extra_ids=0)
        if architecture == "ByT5":
            tokenizer = transformers.ByT5Tokenizer()
        config = transformers.T5Config(
            vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=2, num_heads=2
        )
        if architecture == "T5 without decoder":
            model = transformers.T5EncoderModel(config)
        else:
            model = transformers.T5ForConditionalGeneration(config)
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model.get_encoder().eval(), tokenizer


@pytest.mark.parametrize("architecture", ["T5", "T5 without decoder", "ByT5", "BART"])
def test_encode_encoder_decoder(train_tagger, tmp_path, architecture):
    directory = tmp_path / "encoder"
    network, tokenizer = save_encoder_decoder(architecture, directory)
    outputs = network(**tokenizer(" ab c", return_tensors="pt"), output_hidden_states=True)
    # The last six tokens are: a space, a, b, a space, c, and the end symbol.
    states = outputs.hidden_states[1][0, -6:].detach()
    expected = torch.stack([states[:3].mean(0), states[3:5].mean(0)])
    (vectors,) = encode_sentences(directory, [("ab", "c")])
    np.testing.assert_allclose(vectors, expected, atol=3e-3)
    assert train_tagger(directory).status == 0


@pytest.mark.parametrize("architecture", ["T5", "BART"])
def test_train_encoder_decoder_without_tokenizer(train_tagger, tmp_path, architecture):
    directory = tmp_path / "encoder"
    save_encoder_decoder(architecture, directory)
    remove_tokenizer(directory)
    train_tagger(directory).assert_user_error("no tokenizer files")


def test_encode_states_beyond_float16(encoder_copy):
    bias = {"encoder.layer.0.output.LayerNorm.bias": torch.full([16], 1e5)}
    rewrite_weights(encoder_copy, lambda weights: weights | bias)
    (vectors,) = encode_sentences(encoder_copy, [("ab",)])
    np.testing.assert_allclose(vectors, 1e5, rtol=1e-3)


@pytest.mark.parametrize("damage", ["zeroed", "truncated", "other corpus"])
def test_encode_corpus_damaged_cache(encoder_copy, tmp_path, damage):
    pinned_name = encoder_files.pin_encoder(str(encoder_copy))
    words = ("ab", "c")
    frozen_encoder.encode_corpus(pinned_name, [("xy", "z")], CPU)
    (other_path,) = tmp_path.rglob("vectors.safetensors")
    frozen_encoder.encode_corpus(pinned_name, [words], CPU)
    (path,) = set(tmp_path.rglob("vectors.safetensors")) - {other_path}
    contents = {
        "zeroed": path.read_bytes()[:-16] + bytes(16),
        "truncated": path.read_bytes()[:-16],
        "other corpus": other_path.read_bytes(),
    }
    path.unlink()
    path.write_bytes(contents[damage])
    (expected,) = frozen_encoder.encode_sentences(pinned_name, [words], CPU)
    np.testing.assert_array_equal(
        frozen_encoder.encode_corpus(pinned_name, [words], CPU)[words], expected
    )


def test_train_encoder_keeps_logging_settings(treebank, encoder_copy, caplog):
    (encoder_copy / "unique.txt").write_text("A new hash, so that the encoder is loaded again.")
    transformers.logging.enable_progress_bar()
    with caplog.at_level(logging.INFO, logger="transformers"):
        mojiscope.train("tagger", treebank, encoder=encoder_copy, **ONE_UPDATE)
        assert transformers.logging.get_verbosity() == logging.INFO
    assert transformers.logging.is_progress_bar_enabled()
    assert transformers.logging.set_tqdm_hook(None) is None


def test_predict_encoder_silent_exit(train_tagger, encoder, tmp_path):
    assert train_tagger(encoder).status == 0
    input_path = tmp_path / "input.txt"
    input_path.write_text("ab c\n")
    process = start_command("predict", tmp_path / "model", input_path)
    output, error_output = process.communicate()
    assert (process.returncode, error_output) == (0, b"")
    assert b"\tab\t" in output


OLD_COMMIT = "a" * 40
NEW_COMMIT = "b" * 40


@pytest.fixture
def hub(encoder_copy, tmp_path, monkeypatch):
    """Mock the hub, and return its branches. The encoder has other files at each commit."""
    branches = {"main": OLD_COMMIT}

    def download_snapshot(name, revision=None, **options):
        commit = revision or branches["main"]
        directory = tmp_path / f"cache/hub/models--{name.replace('/', '--')}/snapshots/{commit}"
        shutil.copytree(encoder_copy, directory, dirs_exist_ok=True)
        (directory / "commit.txt").write_text(commit)
        return str(directory)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_snapshot)
    clear_process_caches()
    return branches


def clear_process_caches():
    encoder_files.download_snapshot.cache_clear()
    frozen_encoder._get_encoder.cache_clear()


def test_locate_commit_after_hub_update(hub, tmp_path):
    pinned_name = encoder_files.pin_encoder("owner/tiny")
    assert encoder_files.get_commit(pinned_name) == OLD_COMMIT
    hub["main"] = NEW_COMMIT
    shutil.rmtree(tmp_path / "cache")
    clear_process_caches()
    with pytest.raises(mojiscope.UserError, match="as it was in training"):
        encoder_files.locate_encoder(pinned_name)
    assert encoder_files.locate_encoder(pinned_name, OLD_COMMIT).name == OLD_COMMIT


def test_load_model_after_hub_update(hub, treebank, tmp_path):
    model = mojiscope.train(
        "tagger", treebank, out=tmp_path / "model", encoder="owner/tiny", **ONE_UPDATE
    )
    expected_score = model.evaluate(treebank).score
    hub["main"] = NEW_COMMIT
    shutil.rmtree(tmp_path / "cache")
    clear_process_caches()
    assert mojiscope.load(tmp_path / "model").evaluate(treebank).score == expected_score


def test_study_dry_run_incomplete_encoder(cli, treebank, encoder_copy, tmp_path):
    remove_tokenizer(encoder_copy)
    options = ["--task", "tagger", "--set", f"encoder={encoder_copy}", "--dry-run"]
    cli("study", treebank, *options, "--out", tmp_path / "study").assert_user_error(
        "no tokenizer files"
    )

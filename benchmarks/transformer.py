"""The Transformer: its training compared with OpenNMT-py, and its search with CTranslate2."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from commands import measure_one_sentence, measure_prediction, measure_training
from peers import OpenNMT, measure_ctranslate2
from rows import Row
from timing import Measurement
from translation import describe_agreement

import mojiscope
from mojiscope.inference.manifest import MANIFEST_FILE, read_manifest
from mojiscope.io.cache import get_cache_directory
from mojiscope.io.text import read_lines
from mojiscope.io.writing import write_text
from mojiscope.layers.transformer import compute_position_encodings
from mojiscope.models.seq2seq.codec import TARGET
from mojiscope.tasks.registry import TASKS

_PRESET = TASKS["translator"].presets["transformer"]
_UPDATE_COUNT = 250
_BATCH_SIZE = 32
_SEARCH_MODEL_DIRECTORY = get_cache_directory() / "benchmark-transformer"
"""The model that both programs decode. It is trained for one epoch if it does not exist."""
_MAX_POSITIONS = 1024
_TARGET_SPEEDUPS = {"float32": 1, "int8": None}
"""By CTranslate2's compute type."""


def benchmark_transformer(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training at equal sizes and batches, and beam search with the same weights."""
    corpus = data_directory / "ja-zh"
    yield compare_training(corpus, work_directory, _UPDATE_COUNT)
    if not (_SEARCH_MODEL_DIRECTORY / MANIFEST_FILE).exists():
        _train_model(corpus, _SEARCH_MODEL_DIRECTORY, epochs=1)
    yield from compare_search(corpus, _SEARCH_MODEL_DIRECTORY, work_directory)


def _train_model(corpus: Path, model_directory: Path, **settings: object) -> Measurement:
    options = "--pair", "ja-zh", "--preset", "transformer"
    return measure_training("translator", corpus, model_directory, *options, **settings)


def compare_training(corpus: Path, work_directory: Path, update_count: int) -> Row:
    """Time `update_count` updates and one validation. The scores are dev perplexities."""
    model_directory = work_directory / "model"
    batching = {"batch_size": _BATCH_SIZE, "batch_tokens": "none", "scale_batches": "false"}
    training = _train_model(corpus, model_directory, updates=update_count, **batching)
    peer = OpenNMT(corpus, work_directory)
    peer_training = peer.measure_training(
        update_count, _BATCH_SIZE, **_get_peer_settings(update_count)
    )
    return Row(
        f"train the Transformer: its preset, {update_count} updates of {_BATCH_SIZE} pairs",
        training,
        peer_name="OpenNMT-py",
        peer_measurement=peer_training,
        target_speedup=2,
        score=read_manifest(model_directory).training.dev_score,
        peer_score=peer.compute_perplexity(peer.get_checkpoint_path(update_count)),
        note="dev perplexity",
    )


def _get_peer_settings(update_count: int) -> dict[str, object]:
    """Return the preset in OpenNMT-py's terms. Its schedule peaks when ours does, and as high."""
    warmup_steps = round(_PRESET.warmup * update_count)
    return {
        "encoder_type": "transformer",
        "decoder_type": "transformer",
        "enc_layers": _PRESET.encoder_layers,
        "dec_layers": _PRESET.decoder_layers,
        "hidden_size": _PRESET.hidden_size,
        "word_vec_size": _PRESET.hidden_size,
        "heads": _PRESET.attention_heads,
        "transformer_ff": _PRESET.feedforward_size,
        "position_encoding": True,
        "add_qkvbias": True,
        "add_ffnbias": True,
        "share_decoder_embeddings": True,
        "dropout": [_PRESET.dropout],
        "attention_dropout": [0],
        "label_smoothing": _PRESET.label_smoothing,
        "param_init": 0,
        "param_init_glorot": True,
        "optim": "adam",
        "adam_beta2": _PRESET.beta2,
        "max_grad_norm": _PRESET.clip,
        "decay_method": "noam",
        "warmup_steps": warmup_steps,
        "learning_rate": _PRESET.learning_rate * (_PRESET.hidden_size * warmup_steps) ** 0.5,
    }


def _export_weights(model: mojiscope.Model, path: Path) -> None:
    """Write the arrays that `ctranslate2_peer.py` reads. `model` has the preset's architecture."""
    weights = {name: weight.numpy() for name, weight in model.network.state_dict().items()}
    settings = model.settings
    source_characters = list(model.predictor.vocabulary.characters)
    source_ids = model.predictor.codec.source_field.codec.encode(source_characters, {})[0]
    positions = compute_position_encodings(
        _MAX_POSITIONS, settings.hidden_size, torch.device("cpu")
    )
    np.savez(
        path,
        sizes=[settings.encoder_layers, settings.decoder_layers, settings.attention_heads],
        source_characters=source_characters,
        target_characters=model.predictor.vocabulary.labels[TARGET],
        source_embeddings=weights["source.parts.0.weight"][[0, *source_ids]],  # 0 is unknown
        position_encodings=positions.numpy(),
        **weights,
    )


def compare_search(corpus: Path, model_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time both programs on the test split, with the model in `model_directory`."""
    model = mojiscope.load(model_directory, threads=1)
    weights_path = work_directory / "weights.npz"
    _export_weights(model, weights_path)
    sources = list(read_lines(corpus / "test.ja.xz"))
    source_path = work_directory / "source.txt"
    write_text(source_path, (f"{source}\n" for source in sources))
    output_path = work_directory / "output"
    peer_output_path = work_directory / "peer-output"
    max_length_ratio = str(2 * model.predictor.vocabulary.length_ratio)  # as in our search

    def run_peer(compute_type: str, beam_size: int) -> Measurement:
        peer_directory = work_directory / compute_type
        if not peer_directory.exists():
            measure_ctranslate2("convert", weights_path, peer_directory, compute_type)
        paths = peer_directory, source_path, peer_output_path
        return measure_ctranslate2("translate", *paths, beam_size, max_length_ratio)

    def compute_bleu(path: Path) -> float:
        (result,) = mojiscope.score("translator", corpus / "test.zh.xz", path)
        return result.score

    # The peer has no repetition guard, and ours would shorten the search.
    run_ours = partial(
        measure_prediction, model_directory, source_path, output_path, repetition_guard="false"
    )
    startup = measure_one_sentence(model_directory, sources[0], work_directory)

    # The two beam searches stop by different rules, so greedy decoding checks the weights.
    run_ours(beam=1, precision="float32")
    run_peer("float32", beam_size=1)
    greedy_agreement = describe_agreement(output_path, peer_output_path)
    search = run_ours()
    for compute_type, target_speedup in _TARGET_SPEEDUPS.items():
        peer_search = run_peer(compute_type, beam_size=model.settings.beam)
        agreement = describe_agreement(output_path, peer_output_path)
        yield Row(
            f"translate {len(sources):,} sentences with the Transformer, beam 5, same weights",
            search,
            peer_name=f"CTranslate2, {compute_type}",
            peer_measurement=peer_search,
            target_speedup=target_speedup,
            score=compute_bleu(output_path),
            peer_score=compute_bleu(peer_output_path),
            note=f"{agreement}; greedy in float32: {greedy_agreement}",
        )
    yield Row("translate one sentence with the Transformer", startup)

"""Saving and loading a model: its manifest, and the weights and vocabulary that it names by hash.

The manifest is written last and atomically, so a directory always holds one complete model. Nothing
in it is code or a path, and every shape is checked before a kernel can index into it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import safetensors
lazy import torch
lazy from safetensors import torch as safetensors_torch

from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.manifest import (
    MANIFEST_FILE,
    ModelManifest,
    TrainingMetadata,
    read_manifest,
)
from mojiscope.io.schema import hash_bytes
from mojiscope.io.writing import write_bytes
from mojiscope.tasks.registry import get_task
lazy from mojiscope.inference.predictor import Predictor
lazy from mojiscope.layers.init import SkipMetaInitialization


@dataclass(frozen=True)
class TrainedModel:
    """A model that is ready to use, and how it was trained."""

    predictor: Predictor[Any, Any]
    training: TrainingMetadata


def save_model(model: TrainedModel, model_directory: Path) -> None:
    """Write `model` into `model_directory`, which the caller has locked."""
    predictor = model.predictor
    tensors = {name: tensor.cpu() for name, tensor in predictor.network.state_dict().items()}
    weights = safetensors_torch.save(tensors)
    vocabulary = predictor.vocabulary.model_dump_json().encode()
    manifest = ModelManifest(
        format=ModelManifest.get_current_format(),
        task=predictor.task.name,
        settings=predictor.settings.model_dump(mode="json"),
        training=model.training,
        weights=hash_bytes(weights),
        vocabulary=hash_bytes(vocabulary),
    )
    replaced_files = _list_model_files(model_directory)
    write_bytes(model_directory / manifest.weights_file, weights)
    write_bytes(model_directory / manifest.vocabulary_file, vocabulary)
    write_bytes(model_directory / MANIFEST_FILE, f"{manifest.model_dump_json(indent=2)}\n".encode())
    for name in replaced_files - {manifest.weights_file, manifest.vocabulary_file}:
        (model_directory / name).unlink(missing_ok=True)


def _list_model_files(model_directory: Path) -> set[str]:
    try:
        manifest = read_manifest(model_directory)
    except UserError:
        return set()
    return {manifest.weights_file, manifest.vocabulary_file}


def load_model(
    model_directory: Path, device_config: DeviceConfig, overrides: Mapping[str, Any] = frozendict()
) -> TrainedModel:
    """Load the model in `model_directory`, trusting none of it. `overrides` change its decoding."""
    manifest = read_manifest(model_directory)
    task = get_task(manifest.task)
    content = _read_verified(model_directory / manifest.vocabulary_file, manifest.vocabulary)
    vocabulary = Vocabulary.from_json(content, model_directory)
    content = _read_verified(model_directory / manifest.weights_file, manifest.weights)
    try:
        settings = type(task.presets["default"]).from_user_input(manifest.settings)
    except UserError as error:
        raise _make_inconsistency_error(model_directory, error) from None
    settings = task.apply_decoding_overrides(settings, overrides)
    try:
        weights = safetensors_torch.load(content)
        codec = task.build_codec(settings, vocabulary)
        # Shapes without memory, whatever sizes the settings claim.
        with torch.device("meta"), SkipMetaInitialization():
            network = task.build_network(settings, vocabulary, codec)
        for channel in task.get_channels(settings, ()):
            network.get_channel(channel)
        network.load_state_dict(weights, assign=True)
        for name, weight in weights.items():
            if weight.dtype != torch.float32 or not np.isfinite(weight.numpy()).all():
                raise ValueError(f"{name} is not a finite float32 tensor")
    except (ValueError, LookupError, RuntimeError, safetensors.SafetensorError) as error:
        raise _make_inconsistency_error(model_directory, error) from None

    training = manifest.training
    metric_names = [metric.name for metric in task.get_metrics(settings)]
    if not task.uses_perplexity and training.dev_metric not in metric_names:
        # Release 0.1.0 named a tagger's metric after its column.
        training = training.model_copy(update={"dev_metric": metric_names[0]})
    return TrainedModel(
        Predictor(task, settings, vocabulary, codec, network, device_config), training
    )


def _read_verified(path: Path, expected_hash: str) -> bytes:
    if not path.is_file():
        raise UserError(f"The model in {path.parent} is incomplete: {path.name} is missing.")
    content = path.read_bytes()
    if hash_bytes(content) != expected_hash:
        raise UserError(f"{path} is damaged: it is truncated, or has been changed.")
    return content


def _make_inconsistency_error(model_directory: Path, error: Exception) -> UserError:
    cause = " ".join(str(error).split())[:300]
    return UserError(f"The model in {model_directory} is inconsistent: {cause}")

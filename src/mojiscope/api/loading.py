"""Loading a model of mojiscope or of transformers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mojiscope.api.model import Model
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.serialization import load_model
from mojiscope.io.text import expand_user_path
from mojiscope.pretrained.classifier_source import HUB_PREFIX
from mojiscope.settings.overrides import combine_overrides
lazy from mojiscope.api import hub_model

_TRANSFORMERS_CLASSES = ("PreTrainedModel", "Pipeline")


def load(
    folder: str | Path | Any,
    *,
    threads: int | None = None,
    device: str = "cpu",
    settings: dict[str, Any] | None = None,
    task: str | None = None,
    labels: Mapping[str, str] | None = None,
    tokenizer: Any = None,
    **changes: Any,
) -> Model:
    """Load the model in the directory `folder`. `changes` alter decoding, as in `beam=10`.

    `folder` can also be a Hugging Face classifier: `hf:NAME`, `hf:DIRECTORY`, or a loaded model
    with its `tokenizer`. Its `task` is inferred by default, and `labels` renames labels.
    """
    overrides = combine_overrides(settings or {}, changes)
    device_config = DeviceConfig(device, threads)
    if is_transformers_model(folder):
        return hub_model.wrap_loaded_model(
            folder, tokenizer, task, labels, overrides, device_config
        )
    if tokenizer is not None:
        raise UserError("tokenizer goes with a loaded model of transformers, not with a name.")
    if str(folder).startswith(HUB_PREFIX):
        return hub_model.load_hub_model(str(folder), task, labels, overrides, device_config)
    if labels:
        raise UserError("`labels=` is for Hugging Face models, as in hf:NAME.")
    model = Model(load_model(expand_user_path(folder), device_config, overrides))
    if task not in (None, model.task):
        raise UserError(f"`task={task}` does not apply to this {model.task}. Leave it out.")
    return model


def is_transformers_model(value: object) -> bool:
    """Return whether `value` is a model or a pipeline of transformers, without importing it."""
    return any(
        base.__module__.startswith("transformers.") and base.__name__ in _TRANSFORMERS_CLASSES
        for base in type(value).__mro__
    )

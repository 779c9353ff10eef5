"""Removal of paths from saved values, so that a study's directory can be published."""

from pathlib import Path
from typing import Any

from mojiscope.corpora.downloads import is_corpus_name
from mojiscope.pretrained.classifier_source import HUB_PREFIX, get_model_name
from mojiscope.pretrained.encoder_files import HUB_NAME_PATTERN


def strip_paths(value: Any, base_directory: Path = Path(), key: str = "") -> Any:
    """Return the JSON `value` of `key`, with each path replaced by its last component.

    An encoder's hub name is kept, unless it is also a path relative to `base_directory`.
    """
    if key == "labels":
        return value
    if key == "models":
        return [HUB_PREFIX + get_model_name(model, base_directory) for model in value]
    if isinstance(value, dict):
        return {name: strip_paths(item, base_directory, name) for name, item in value.items()}
    if isinstance(value, list) and key != "predictor_columns":
        return [strip_paths(item, base_directory) for item in value]
    if not isinstance(value, str) or key in ("title", "baseline") or is_corpus_name(value):
        return value
    if key == "encoder" and HUB_NAME_PATTERN.fullmatch(value):
        is_local = Path(value).is_dir() or (base_directory / value).is_dir()
        if not is_local:
            return value
    paths = value.split(",") if key == "features" else [value]
    return ",".join(Path(path).name for path in paths)

"""Applying a user's settings to a preset."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mojiscope.settings.base import Settings
from mojiscope.settings.overrides import combine_overrides, merge_override_layers
from mojiscope.tasks.task import Task


def merge_overrides[S: Settings](
    task: Task[S, Any],
    preset: S,
    file_overrides: Mapping[str, Any],
    file_directory: Path,
    direct_overrides: Mapping[str, Any],
) -> S:
    """Return `preset` with `file_overrides` applied, and then `direct_overrides`.

    Paths in `file_overrides` are relative to `file_directory`; all others are relative to the
    working directory.
    """
    settings = preset.apply_overrides(merge_override_layers(file_overrides, direct_overrides))
    task.select_metrics(settings)  # rejects an unknown metric before training starts
    file_keys = (
        combine_overrides(file_overrides).keys() - combine_overrides(direct_overrides).keys()
    )
    direct_keys = type(settings).model_fields.keys() - file_keys
    resolved_values: dict[str, Any] = {}
    for keys, directory in (file_keys, file_directory), (direct_keys, Path()):
        values = settings.model_dump(include=set(keys))
        resolved_settings = task.resolve_paths(preset.model_copy(update=values), directory)
        resolved_values |= resolved_settings.model_dump(include=set(keys))
    return settings.model_copy(update=resolved_values)

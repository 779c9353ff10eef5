"""Resolution of a task's settings from a preset, a configuration file and overrides."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mojiscope.api.result import ResultList
from mojiscope.errors import get_choice
from mojiscope.io.schema import read_toml
from mojiscope.io.text import expand_user_path
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.settings.base import Settings
from mojiscope.tasks.overrides import merge_overrides
from mojiscope.tasks.registry import get_task
from mojiscope.tasks.task import Task


def resolve_settings(
    task: Task[Any, Any],
    changes: Mapping[str, Any],
    preset: str | None = None,
    config: str | Path | None = None,
) -> Settings:
    """Return the `preset` of `task`, overridden by the file `config` and then by `changes`.

    A relative path in `config` is resolved against the directory of that file.
    """
    config_path = expand_user_path(config or "")
    file_values = read_toml(config_path) if config else {}
    file_preset = str(file_values.pop("preset", "default"))
    settings: Settings = get_choice(f"{task.name} preset", preset or file_preset, task.presets)
    resolved: Settings = merge_overrides(task, settings, file_values, config_path.parent, changes)
    return resolved


def list_settings(task: str) -> ResultList[dict[str, Any]]:
    """List every setting of `task`, with its meaning and its value in each preset."""
    presets = get_task(task).presets
    preset_values = {name: preset.model_dump(mode="json") for name, preset in presets.items()}
    records = []
    for key, field in type(presets["default"]).model_fields.items():
        values = {name: preset_values[name][key] for name in presets}
        meaning = " ".join((field.description or "").split())
        records.append({"setting": key, **values, "meaning": meaning})
    rows = [map(_format_value, record.values()) for record in records]
    return ResultList(records, FormattedTable.from_values("", list(records[0]), rows), records)


def _format_value(value: object) -> str:
    """Return `value` as a user would type it."""
    if value in (None, [], {}):
        return "none"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")

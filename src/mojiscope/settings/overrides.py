"""Merging overrides of settings from several sources."""

from collections.abc import Mapping
from typing import Any

from mojiscope.errors import UserError


def combine_overrides(*sources: Mapping[str, Any]) -> dict[str, Any]:
    """Merge `sources` of equal precedence under normalized keys, and refuse a repeated key."""
    combined: dict[str, Any] = {}
    for source in sources:
        for key, value in source.items():
            name, dot, entry = str(key).partition(".")
            normalized_key = name.strip().replace("-", "_") + dot + entry
            if normalized_key in combined:
                raise UserError(f"The setting {normalized_key} is given twice.")
            combined[normalized_key] = value
    return combined


def merge_override_layers(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge `layers`, lowest precedence first. `epochs` also overrides a lower `updates`."""
    merged: dict[str, Any] = {}
    for layer in map(combine_overrides, layers):
        if "epochs" in layer and "updates" not in layer:
            layer["updates"] = None
        # Overrides are applied in order, so `a` must follow a lower layer's `a.b`.
        for key, value in layer.items():
            merged.pop(key, None)
            merged[key] = value
    return merged

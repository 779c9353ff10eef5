"""Settings are validated and transformed without access to files or package metadata."""

import builtins
import io
import os
from importlib import metadata

import pytest

from mojiscope.chars.registry import FEATURES
from mojiscope.settings.token_model import TokenModelSettings

OVERRIDES = {
    "features": "radical,parts.tsv:random,unregistered",
    "vectors": "absent.vec",
    "encoder": "absent",
}


def transform_settings():
    settings = TokenModelSettings().apply_overrides(OVERRIDES)
    assert list(settings.get_feature_channels()) == ["identity", "radical", "parts", "unregistered"]
    return settings.disable_channel("parts").apply_decoding_overrides({"metric": "f1"}).serialize()


def test_settings_perform_no_io(monkeypatch):
    expected = transform_settings()  # also completes the lazy imports
    monkeypatch.delitem(vars(FEATURES), "_entry_points", raising=False)
    functions = [
        (builtins, "open"),
        (io, "open"),
        (os, "stat"),
        (os.path, "isfile"),
        (os.path, "isdir"),
        (os.path, "exists"),
        (metadata, "entry_points"),
    ]
    with monkeypatch.context() as patch:
        for module, name in functions:
            patch.setattr(module, name, lambda *_, name=name, **__: pytest.fail(f"called {name}"))
        actual = transform_settings()
    assert actual == expected

"""Features that another package registers."""

import pytest

from mojiscope.chars import features, registry
from mojiscope.chars.features import Feature, FeatureRequest
from mojiscope.registry import Registry, require_callable

VALUES = {"a": "vowel", "b": ["consonant", 2], "c": 0, "\ue000": "private use"}


@pytest.fixture
def register_feature(monkeypatch):
    """Add the feature `sound`, which is not among the built-in ones."""
    entries = Registry(
        "feature", registry.BUILT_IN_FEATURES | {"sound": VALUES.get}, require_callable
    )
    monkeypatch.setattr(registry, "FEATURES", entries)
    monkeypatch.setattr(features, "FEATURES", entries)
    yield
    registry.tabulate_feature.cache_clear()


def test_from_request_tabulates_registered_feature(register_feature):
    feature = Feature.from_request(FeatureRequest.parse("sound"))
    reloaded = Feature.model_validate_json(feature.model_dump_json())
    assert reloaded.kind == "table"
    assert reloaded.table == {"a": ("vowel",), "b": ("consonant", "2"), "c": ("0",)}
    assert reloaded("d") == ()

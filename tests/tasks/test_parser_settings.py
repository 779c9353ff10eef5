"""The parser's settings."""

import pytest

from mojiscope.errors import UserError
from mojiscope.tasks.parser.settings import PRESETS


@pytest.mark.parametrize(
    "overrides", [{"descendants": True}, {"loss": "hinge"}, {"exploration": 0}]
)
def test_transition_setting_needs_transition_decoder(overrides):
    with pytest.raises(UserError, match="needs `decoder=transitions`"):
        PRESETS["default"].apply_overrides(overrides)
    settings = PRESETS["default"].apply_overrides(overrides | {"decoder": "transitions"})
    assert overrides.items() <= settings.model_dump().items()

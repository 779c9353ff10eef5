import pytest
from helpers import SMALL_SETTINGS
from study_helpers import study_environment  # noqa: F401

import mojiscope


@pytest.fixture(scope="session")
def reference_study(treebank, tmp_path_factory):
    """The directory of an uninterrupted study of three seeds."""
    study_directory = tmp_path_factory.mktemp("reference")
    mojiscope.study(treebank, study_directory, settings=SMALL_SETTINGS["tagger"], workers=1)
    return study_directory

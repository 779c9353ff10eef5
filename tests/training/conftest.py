import pytest
from helpers import SMALL_SETTINGS

import mojiscope


@pytest.fixture
def train_small_model(corpus_options):
    """Return a function that trains a task briefly. Its keywords are those of `train`."""

    def train(task, **options):
        duration = {"updates": 45} if task == "translator" else {"epochs": 2}
        default_options = corpus_options[task] | SMALL_SETTINGS[task] | duration
        return mojiscope.train(task, **(default_options | options))

    return train

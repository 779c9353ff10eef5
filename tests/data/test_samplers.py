"""Grouping sentences into batches."""

from random import Random

import pytest

from mojiscope.data.samplers import make_epoch_batches
from mojiscope.tasks.registry import TASKS


@pytest.mark.parametrize(
    ("task", "preset"), [(task, preset) for task in TASKS for preset in TASKS[task].presets]
)
def test_epoch_batches_contain_each_sentence_once(task, preset):
    lengths = Random(0).choices(range(1, 60), k=3000)
    settings = TASKS[task].presets[preset]
    batches = make_epoch_batches(lengths, settings, seed=1, epoch=1)
    assert sorted(index for batch in batches for index in batch) == list(range(3000))
    assert max(map(len, batches)) <= settings.batch_size
    assert batches != make_epoch_batches(lengths, settings, seed=1, epoch=2)

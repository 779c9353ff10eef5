"""Whole networks on each backend. These run on the CPU, so they do not test device placement."""

import pytest
from helpers import SMALL_SETTINGS

import mojiscope
from mojiscope.ops.backend import use_backend


@pytest.mark.parametrize("task", ["tagger", "parser", "translator"])
def test_reference_backend_matches_cpu_backend(get_model_directory, corpus_options, task):
    model_directory = get_model_directory(task)
    options = SMALL_SETTINGS[task] | corpus_options[task] | {"updates": 5}

    def compute_results(backend_name):
        with use_backend(backend_name):
            loss = mojiscope.train(task, **options).training.history[0].loss
            scores = mojiscope.load(model_directory).evaluate(options["corpus"]).scores
        return scores | {"loss": loss}

    assert compute_results("reference") == pytest.approx(compute_results("cpu"), rel=1e-4)

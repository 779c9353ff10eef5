"""The setting `metric`, which selects the main score."""

import pytest
from helpers import SMALL_SETTINGS

import mojiscope


@pytest.mark.parametrize(
    ("task", "metric", "default_metric"),
    [("parser", "UAS", "LAS"), ("translator", "chrF", "BLEU")],
)
def test_metric_changes_main_score_but_not_run(corpus_options, task, metric, default_metric):
    options = SMALL_SETTINGS[task] | corpus_options[task] | {"updates": 3}
    default_model = mojiscope.train(task, **options)
    model = mojiscope.train(task, metric=metric, **options)
    assert model.training.run == default_model.training.run
    assert model.training.dev_score == default_model.training.dev_score

    default_result = default_model.evaluate(options["corpus"])
    result = model.evaluate(options["corpus"])
    assert result.scores == default_result.scores
    assert default_result.score == result.scores[default_metric]
    assert result.score == result.scores[metric]
    assert result.score != default_result.score


def test_metric_applies_to_saved_model_in_any_case(get_model_directory, treebank):
    result = mojiscope.load(get_model_directory("parser"), metric="uas").evaluate(treebank)
    assert result.metric == "UAS"


@pytest.mark.parametrize("metric", ["F1", "chrF", "accuracy"])
def test_unknown_metric_is_rejected_before_training(cli, treebank, tmp_path, metric):
    model_directory = tmp_path / "model"
    result = cli("train", "parser", treebank, "--out", model_directory, "--set", f"metric={metric}")
    result.assert_user_error("Unknown metric", metric, "UAS")
    assert not model_directory.exists()

"""Variants with their own `train_words` or `pair`."""

from pathlib import Path

import pytest
from study_helpers import get_run_names, run_study, write_corpus

from mojiscope.corpora import synthetic
from mojiscope.errors import UserError

pytestmark = pytest.mark.usefixtures("study_environment")


def test_variant_train_words_equals_study_option():
    corpus = write_corpus("toy")
    variants = {"small": {"train_words": 40}, "large": {}}
    actual = get_run_names(corpus, variants=variants, train_words=80)
    assert actual == [*get_run_names(corpus, train_words=size) for size in (80, 40)]


def test_variant_train_words_gives_slope_on_measured_size():
    variants = {"small": {"train_words": 40}, "all": {}}
    study = run_study(write_corpus("toy"), variants=variants, probes=[])
    (slope,) = study.slopes
    assert slope.scale.unit == "doubling of training words"
    assert [point.x for point in slope.corpora[0].points] == list(study.summary["train_words"])


def test_variant_pair_equals_study_option():
    corpus = synthetic.write_parallel(Path("pairs"), 20, kanji_per_radical=2)
    pairs = ["ja-zh", "zh-ja"]
    actual = get_run_names(corpus, variants={pair: {"pair": pair} for pair in pairs})
    assert sorted(actual) == sorted([*get_run_names(corpus, pair=pair) for pair in pairs])
    assert len(set(actual)) == 2


@pytest.mark.parametrize(
    ("variant", "message"),
    [({"train_words": 0}, "variant odd.*train_words"), ({"pair": "ja-zh"}, "for the translator")],
)
def test_variant_data_invalid(variant, message):
    with pytest.raises(UserError, match=message):
        get_run_names(write_corpus("toy"), tasks="tagger", variants={"odd": variant})

"""Accuracy and macro F1, against brute force."""

from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mojiscope.corpora.examples import Label
from mojiscope.metrics.classification import LabelAccuracy, MacroF1


def compute_f1(pairs, name):
    correct_count = pairs.count((name, name))
    if not correct_count:
        return 0
    precision = correct_count / sum(1 for _, predicted in pairs if predicted == name)
    recall = correct_count / sum(1 for expected, _ in pairs if expected == name)
    return 200 * precision * recall / (precision + recall)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abcd", ""])), min_size=1))
def test_label_metrics_equal_brute_force(pairs):
    gold, predictions = (list(map(Label, names)) for names in zip(*pairs, strict=True))
    expected_accuracy = mean(100 if first == second else 0 for first, second in pairs)
    expected_f1 = mean(compute_f1(pairs, name) for name in {label.name for label in gold})
    accuracy = LabelAccuracy().compute_statistics(gold, predictions)
    assert accuracy.score == pytest.approx(expected_accuracy)
    assert MacroF1().compute_statistics(gold, predictions).score == pytest.approx(expected_f1)


def test_macro_f1_of_resample_omits_absent_label():
    labels = list(map(Label, "aab"))
    counts = MacroF1().compute_statistics(labels, labels).counts
    assert MacroF1.compute_scores(counts[:2].sum(0, keepdims=True)).tolist() == [100]

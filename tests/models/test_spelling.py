"""The field that spells words."""

import pytest

import mojiscope
from mojiscope.corpora.examples import Text

TEXTS = [Text(["ab", "cde", "ab"]), Text(["f", "cde", "ab"])]
MARK_COUNT = 2


@pytest.fixture(scope="module")
def dataset(get_model_directory):
    return mojiscope.load(get_model_directory("tagger")).predictor.encode(TEXTS).segments


def test_spelling_column_stores_each_word_type_once(dataset):
    column = dataset.inputs["chars"]
    assert column.type_ids.tolist() == [0, 1, 0, 2, 1, 0]
    assert (column.spellings.lengths - MARK_COUNT).tolist() == [2, 3, 1]
    assert column.codes.shape[1] == len("abcdef") + 3 * MARK_COUNT


@pytest.mark.parametrize(
    ("sentence_indices", "expected_lengths", "expected_type_indices"),
    [([0], [2, 3], [0, 1, 0]), ([1, 0], [1, 3, 2], [0, 1, 2, 2, 1, 2])],
)
def test_batch_spells_each_word_type_once(
    dataset, sentence_indices, expected_lengths, expected_type_indices
):
    spellings = dataset.collate(sentence_indices).inputs["chars"]
    assert (spellings.layout.lengths - MARK_COUNT).tolist() == expected_lengths
    assert spellings.type_indices.tolist() == expected_type_indices

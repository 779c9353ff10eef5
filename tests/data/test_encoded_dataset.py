"""Encoding a corpus once, and collating batches from it."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.encoded_dataset import Ranges


def list_leaves(value):
    """Return the values in `value` that are not None, mappings, lists or dataclasses."""
    if value is None:  # an absent optional tensor
        return []
    if is_dataclass(value):
        children = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, Mapping):
        children = value.values()
    elif isinstance(value, list):
        children = value
    else:
        return [value]
    return [*list_leaves(child) for child in children]


def collate_all(dataset):
    """Return the values of every tensor in one batch of all of `dataset`."""
    return [tensor.tolist() for tensor in list_leaves(dataset.collate(range(len(dataset))))]


@pytest.fixture
def load_predictor_and_examples(get_model_directory, corpus_options):
    def load(task_name):
        predictor = mojiscope.load(get_model_directory(task_name)).predictor
        options = corpus_options[task_name]
        corpus = predictor.task.open_corpus(
            options["corpus"], ReadOptions(pair=options.get("pair"))
        )
        examples = predictor.task.read_examples(corpus, "train", predictor.settings, training=False)
        return predictor, examples[:20]

    return load


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=12), data=st.data())
def test_ranges_select_matches_brute_force(lengths, data):
    range_indices = data.draw(st.lists(st.integers(0, len(lengths) - 1), min_size=1))
    ranges = [range(sum(lengths[:index]), sum(lengths[: index + 1])) for index in range_indices]
    flat_indices, layout = Ranges.from_lengths(lengths).select(np.array(range_indices))
    assert flat_indices.tolist() == [*indices for indices in ranges]
    assert layout.lengths.tolist() == list(map(len, ranges))


@pytest.mark.parametrize("task", ["tagger", "parser", "translator"])
def test_collated_batch_contains_only_tensors(load_predictor_and_examples, task):
    predictor, examples = load_predictor_and_examples(task)
    batch = predictor.encode_examples(examples).collate([5, 0, 2])
    assert batch.inputs
    assert batch.targets
    assert set(map(type, list_leaves(batch))) == {torch.Tensor}
    expected_lengths = [len(examples[index].text.tokens) for index in (5, 0, 2)]
    assert batch.layout.lengths.tolist() == expected_lengths


@pytest.mark.parametrize(
    ("task", "channel", "expected_shared_columns"),
    [
        ("tagger", "chars", ["word"]),
        ("tagger", "word", ["chars"]),
        ("translator", "chars", ["code_points"]),
        ("translator", "radical", ["code_points"]),
    ],
)
def test_encode_channel_shares_other_columns_and_matches_full_encoding(
    load_predictor_and_examples, task, channel, expected_shared_columns
):
    predictor, examples = load_predictor_and_examples(task)
    texts = [example.text for example in examples]
    rewritten_texts = [text.replace_channel(channel, list(text.tokens)[::-1]) for text in texts]
    original = predictor.encode(texts)
    actual = predictor.encode_channel(original, channel, rewritten_texts).segments

    original_columns = original.segments.inputs
    shared_columns = [
        name for name in actual.inputs if actual.inputs[name] is original_columns[name]
    ]
    assert shared_columns == expected_shared_columns
    assert collate_all(actual) == collate_all(predictor.encode(rewritten_texts).segments)
    assert collate_all(actual) != collate_all(original.segments)

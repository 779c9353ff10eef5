"""Precomputed word vectors, and their cache."""

from contextlib import ExitStack

import numpy as np
import pytest
from helpers import FORMAT_1_DIRECTORY, make_conllu

import mojiscope
from mojiscope.corpora.examples import Text
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.models.channels import spelling
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.tasks import token_task

TEXTS = [Text(["lawe", "hin", "lawe", "."]), Text(["togo", "hin", "kekolajun"])]


@pytest.fixture
def model():
    return mojiscope.load(FORMAT_1_DIRECTORY / "tagger", threads=1)


def get_confidences(predictor, texts):
    return [*prediction.tag_confidence for prediction in predictor.predict(texts)]


def compute_plain_confidences(predictor, texts):
    """Run the forward pass of training, which shares no work between tokens."""
    batch = predictor.encode(texts).segments.collate(range(len(texts)))
    (output,) = predictor.network.predict(batch, predictor.settings)
    return pytest.approx(output.confidence.tolist(), abs=1e-6)


def test_vector_cache_computes_missing_keys_and_clears_when_full():
    cache = VectorCache(max_bytes=3 * 2 * 4)  # three vectors of two floats

    def get_missing_keys(keys):
        expected = np.array([[key, -key] for key in keys], np.float32)
        missing_keys = []

        def compute_vectors(indices):
            missing_keys.extend(keys[index] for index in indices)
            return expected[indices]

        assert np.array_equal(cache.get_vectors(keys, 2, compute_vectors), expected)
        return missing_keys

    assert get_missing_keys([1, 2]) == [1, 2]
    assert get_missing_keys([2, 3, 1]) == [3]
    assert get_missing_keys([3, 4]) == [4]
    assert get_missing_keys([4, 3, 1]) == [1]
    assert get_missing_keys([5, 6, 7, 8, 1]) == [5, 6, 7, 8]
    assert get_missing_keys([5, 6, 7, 8]) == [8]


def test_predict_file_encodes_each_spelling_once(model, tmp_path, monkeypatch):
    monkeypatch.setattr(
        token_task, "batch_by_tokens", lambda items, length: batch_by_tokens(items, length, 1)
    )
    type_counts = []
    model.network.get_channel("chars").lstm.register_forward_hook(
        lambda module, inputs, states: type_counts.append(len(states.final_hidden))
    )
    source = tmp_path / "input.conllu"
    source.write_text("".join(make_conllu(text.tokens) for text in TEXTS * 2))
    model.predict_file(source, tmp_path / "output.conllu")
    assert type_counts == [3, 2]


def test_vector_cache_distinguishes_rewritten_channels(model):
    predictor = model.predictor.with_vector_cache()
    assert get_confidences(predictor, TEXTS) == compute_plain_confidences(predictor, TEXTS)
    assert len(predictor.channels) > 3
    for channel in predictor.channels:
        texts = [text.replace_channel(channel, [w[::-1] for w in text.tokens]) for text in TEXTS]
        assert get_confidences(predictor, texts) == compute_plain_confidences(predictor, texts)


@pytest.mark.parametrize("change", ["weights", "chars", "identity"])
def test_new_stream_follows_changed_weights_and_hooks(model, change):
    predictor = model.predictor
    original = get_confidences(predictor.with_vector_cache(), TEXTS)
    with ExitStack() as stack:
        if change == "weights":
            predictor.network.get_channel("identity").weight.data.neg_()
        else:
            stack.enter_context(predictor.ablate_with_mean(change, TEXTS))
        expected = compute_plain_confidences(predictor, TEXTS)
        assert original != expected
        assert get_confidences(predictor, TEXTS) == expected
        assert get_confidences(predictor.with_vector_cache(), TEXTS) == expected


def test_precomputed_vectors_ignore_threads_and_batch_size(model, monkeypatch):
    expected = get_confidences(model.predictor, TEXTS)
    monkeypatch.setattr(spelling, "_PRECOMPUTE_BATCH_TYPES", 2)
    model.predictor.thread_count = 2
    assert get_confidences(model.predictor, TEXTS) == expected


def test_first_sentence_layer_projects_distinct_words_only(model):
    row_counts = []
    model.network.encoder.layers[0].register_forward_pre_hook(
        lambda module, inputs: row_counts.append(len(inputs[0]))
    )
    model.predictor.predict(TEXTS)
    assert row_counts == [5]

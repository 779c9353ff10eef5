"""The character encoders `cnn` and `ngrams`, against plain implementations."""

from collections import Counter

import numpy as np
import pytest
import torch
from helpers import SMALL_SETTINGS
from hypothesis import given
from hypothesis import strategies as st

import mojiscope
from mojiscope.corpora.examples import Text
from mojiscope.models.channels.ngram_index import PADDING_ROW, NgramIndex, hash_ngrams
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState

TEXTS = [Text(["ban", "x", "ban", "dunbenzo"]), Text(["水", "fon", "ban"])]
WORDS = [*text.tokens for text in TEXTS]


@pytest.fixture(scope="module")
def models(treebank, tmp_path_factory):
    """Return a saved and loaded tagger by `char_encoder`. Its feature has two values a letter."""
    directory = tmp_path_factory.mktemp("encoders")
    feature_path = directory / "kind.tsv"
    feature_path.write_text("a\tvowel low\no\tvowel\nn\tnasal voiced\nb\tvoiced\n")
    settings = SMALL_SETTINGS["tagger"] | {"features": str(feature_path), "word": False}
    loaded = {}
    for name in "cnn", "ngrams":
        options = {"char_encoder": name, "char_window": 4, "out": directory / name, "threads": 1}
        mojiscope.train("tagger", treebank, **settings, **options)
        loaded[name] = mojiscope.load(directory / name, threads=1)
    return loaded


def collate_spellings(model, texts=TEXTS, random_state=NO_DROPOUT):
    dataset = model.predictor.encode(texts).segments
    return dataset.collate(range(len(texts)), random_state).inputs["chars"]


@torch.no_grad()
def compute_vectors(model, texts=TEXTS):
    return model.network.get_channel("chars")(collate_spellings(model, texts), NO_DROPOUT)


def list_ngrams(word, max_length):
    sizes = range(1, max_length + 1)
    return [tuple(word[i : i + size]) for size in sizes for i in range(len(word) - size + 1)]


def hash_words(words, max_length):
    lengths = np.array([len(word) for word in words])
    return hash_ngrams(np.concatenate(words), lengths, max_length)


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=7), min_size=1), st.integers(1, 9))
def test_ngram_index_counts_equal_brute_force(words, max_length):
    ngrams = hash_words(words, max_length)
    index = NgramIndex(ngrams, np.arange(1, len(words) + 1), limit=10_000)
    expected = Counter()
    for count, word in enumerate(words, 1):
        expected.update(list_ngrams(word, max_length) * count)
    assert len(index.counts) == 1 + len(expected)
    actual = index.counts[index.find_rows(ngrams.hashes)]
    for word_index, word in enumerate(words):
        expected_counts = [expected[ngram] for ngram in list_ngrams(word, max_length)]
        assert actual[ngrams.word_indices == word_index].tolist() == expected_counts


def test_ngram_index_limit_keeps_frequent_and_then_short_ngrams():
    index = NgramIndex(hash_words([[1, 2], [3, 4]], 2), np.array([1, 5]), limit=5)
    rows = index.find_rows(hash_words([[1, 2], [3, 4], [9]], 2).hashes)
    # The order is 1, 2, 3, 4, 9, (1, 2) and (3, 4).
    assert np.flatnonzero(rows == PADDING_ROW).tolist() == [4, 5]


@torch.no_grad()
def test_cnn_equals_torch_convolution(models):
    channel = models["cnn"].network.get_channel("chars")
    weight = channel.filters.weight.T.reshape(channel.output_size, 4, -1).transpose(1, 2)
    expected = []
    for word in WORDS:
        characters = collate_spellings(models["cnn"], [Text([word])]).characters
        vectors = channel.embedding(characters)[characters.table_indices]
        padded = torch.nn.functional.pad(vectors.T, (1, 2))
        expected.append(torch.conv1d(padded, weight, channel.filters.bias).relu().amax(1))
    torch.testing.assert_close(compute_vectors(models["cnn"]), torch.stack(expected))


def test_ngram_weights_fall_with_training_frequency(models):
    word_counts = models["ngrams"].predictor.vocabulary.words
    counts = Counter()
    for word, count in word_counts.items():
        counts.update(list_ngrams(f"<{word}>", 4) * count)
    max_count = max(counts.values())
    bags = collate_spellings(models["ngrams"]).bags
    for word_index, word in enumerate(dict.fromkeys(WORDS)):
        known_counts = np.array([counts[n] for n in list_ngrams(f"<{word}>", 4) if n in counts])
        expected = np.log1p(max_count / known_counts) / np.log1p(max_count) / 4
        actual = bags.weights[:-1][bags.word_indices[:-1] == word_index]
        assert actual.tolist() == pytest.approx(expected)


def test_ngram_dropout_preserves_expected_weight(models):
    texts = [Text(list(models["ngrams"].predictor.vocabulary.words))]
    model = models["ngrams"]
    plain = collate_spellings(model, texts).bags
    dropped = collate_spellings(model, texts, StepRandomState(1)).bags
    counts = model.predictor.codec.input_fields[0]._ngram_codec.index.counts[plain.rows]
    keep_probabilities = counts / (counts + model.settings.char_dropout)
    expected = (plain.weights.numpy() * keep_probabilities).sum()
    assert dropped.weights.sum().item() == pytest.approx(expected, rel=0.03)
    assert len(dropped.rows) == pytest.approx(0.85 * keep_probabilities.sum(), rel=0.03)


@pytest.mark.parametrize("name", ["cnn", "ngrams"])
def test_word_vector_ignores_other_words_and_cache(models, name):
    model = models[name]
    expected = torch.cat([compute_vectors(model, [Text([word])]) for word in WORDS])
    torch.testing.assert_close(compute_vectors(model), expected)
    predictor = model.predictor.with_vector_cache()
    predictor.predict(TEXTS[:1])
    dataset = predictor.encode(TEXTS).segments
    column = model.network.precompute_channels(dataset, predictor._vector_caches).inputs["chars"]
    torch.testing.assert_close(torch.from_numpy(column.type_vectors[column.type_ids]), expected)


def test_mean_probe_of_ngrams_replaces_identity_only(models):
    model = models["ngrams"]
    size = model.network.get_channel("identity").output_size
    expected = compute_vectors(model)
    expected[:, :size] = expected[:, :size].mean(0)
    with model.predictor.ablate_with_mean("identity", TEXTS):
        torch.testing.assert_close(compute_vectors(model), expected)


@pytest.mark.parametrize("name", ["cnn", "ngrams"])
def test_probes_reach_spelling_and_features(models, treebank, name):
    model = models[name]
    result = mojiscope.influence(model, treebank, probes=["unseen", "swap", "mean"], draws=1)
    assert result.score > 70
    assert min(probe.influence for probe in result.probes.values()) > 30
    original = compute_vectors(model)
    for channel in "identity", "kind":
        texts = [text.replace_channel(channel, [w[::-1] for w in text.tokens]) for text in TEXTS]
        texts[1] = texts[1].replace_channel(channel, ["水", "aaa", "ban"])
        assert not torch.allclose(compute_vectors(model, texts)[5], original[5])
        torch.testing.assert_close(compute_vectors(model, texts)[6], original[6])
        with model.predictor.ablate_with_mean(channel, TEXTS):
            assert not torch.allclose(compute_vectors(model), original)

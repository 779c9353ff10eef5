"""The network of the tagger and the parser, and its channels."""

from random import Random

import pytest
import torch
from helpers import SMALL_SETTINGS, get_column, make_conllu
from tree_helpers import is_single_root_tree

import mojiscope
from mojiscope.corpora.conllu import parse_conllu


@pytest.fixture(scope="module")
def sentences(treebank):
    lines = (treebank / "test.conllu").read_text().split("\n")
    return [sentence.get_forms() for sentence in parse_conllu(lines, "")]


@pytest.mark.parametrize(
    ("task", "preset", "overrides", "min_score"),
    [
        ("tagger", "default", {}, 97),
        ("tagger", "paper", {"learning_rate": 0.1}, 90),
        ("parser", "default", {}, 85),
        ("parser", "paper", {"learning_rate": 0.015}, 85),
        ("parser", "best", {"decoder": "transitions"}, 85),
    ],
)
def test_preset_learns_synthetic_language(treebank, task, preset, overrides, min_score):
    settings = SMALL_SETTINGS[task] | {"epochs": 15, "hidden_size": 40} | overrides
    model = mojiscope.train(task, treebank, preset=preset, threads=1, **settings)
    assert model.evaluate(treebank).score > min_score


@pytest.mark.parametrize(
    ("task", "preset"), [("tagger", "default"), ("parser", "default"), ("parser", "best")]
)
def test_prediction_is_independent_of_batch(treebank, sentences, task, preset):
    settings = SMALL_SETTINGS[task] | {"epochs": 1}
    model = mojiscope.train(task, treebank, preset=preset, threads=1, **settings)
    batch = [*sentences, ["x" * 500], [], ["y"] * 1200]
    for words, batched in zip(batch, model.annotate(batch), strict=True):
        (single,) = model.annotate([words])
        assert single == batched
        assert len(single.tags) == len(words)
        assert single.tag_confidence == pytest.approx(batched.tag_confidence, abs=1e-4)
        assert single.arc_confidence == pytest.approx(batched.arc_confidence, abs=1e-4)


@pytest.mark.parametrize("preset", ["default", "paper", "best"])
def test_parser_with_random_weights_predicts_single_root_tree(treebank, sentences, preset):
    settings = SMALL_SETTINGS["parser"] | {"updates": 1}
    model = mojiscope.train("parser", treebank, preset=preset, threads=1, **settings)
    for seed in range(5):
        torch.manual_seed(seed)
        for parameter in model.network.parameters():
            parameter.data.normal_(0, 0.2 * (seed + 1))
        for tree in model.predict([["a"], *sentences, list("abcdefg" * 9)]):
            assert is_single_root_tree(tree.heads)
            has_root_relation = [relation == "root" for relation in tree.relations]
            assert has_root_relation == [head == 0 for head in tree.heads]


def test_prediction_ignores_gold_columns(cli, get_model_directory, treebank, sentences):
    model_directory = get_model_directory("parser")
    unlabelled_input = "".join(map(make_conllu, sentences)).encode()
    actual = cli("predict", model_directory, treebank / "test.conllu").out
    expected = cli("predict", model_directory, stdin=unlabelled_input).out
    for column_index in 3, 6, 7:
        assert get_column(actual, column_index) == get_column(expected, column_index)


@pytest.mark.parametrize(("disabled", "enabled"), [("word", "chars"), ("chars", "word")])
def test_disabled_channel_has_no_weights(treebank, disabled, enabled):
    settings = SMALL_SETTINGS["tagger"] | {disabled: False, "updates": 1}
    model = mojiscope.train("tagger", treebank, **settings)
    assert f"|channels:{enabled}|" in model.signature
    assert not any(f".{disabled}." in name for name in model.network.state_dict())
    with pytest.raises(mojiscope.UserError, match=f"It has {enabled}"):
        mojiscope.influence(model, treebank, channel=disabled)


def test_saved_model_keeps_vectors_of_unseen_words(tmp_path):
    rng = Random(0)
    tags = {f"w{index}": rng.choice("AB") for index in range(900)}
    one_hot_vectors = {"A": "1 0", "B": "0 1"}
    lines = [f"{word} {one_hot_vectors[tag]} {rng.random()}\n" for word, tag in tags.items()]
    vectors_path = tmp_path / "vectors.txt"
    vectors_path.write_text("".join(lines))
    for offset, split in enumerate(["train", "dev", "test"]):
        words = list(tags)[offset::3]
        text = "".join(make_conllu([word.upper()], upos=[tags[word]]) for word in words)
        (tmp_path / f"{split}.conllu").write_text(text)
    model_directory = tmp_path / "model"
    mojiscope.train(
        "tagger", tmp_path, out=model_directory, vectors=vectors_path, **SMALL_SETTINGS["tagger"]
    )
    vectors_path.unlink()

    model = mojiscope.load(model_directory)
    result = mojiscope.influence(model, tmp_path, channel="vectors", probes="unseen")
    assert "+vectors+" in model.signature
    assert result.score > 98
    assert result.probes["unseen"].score < 65
    for path in model_directory.iterdir():
        assert str(tmp_path).encode() not in path.read_bytes()

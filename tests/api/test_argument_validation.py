"""The containers, probes and options that callers pass to a model."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import make_conllu

import mojiscope

WORDS = [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("task", ["tagger", "translator"])
@pytest.mark.parametrize(
    ("sentences", "advice"),
    [
        (pd.DataFrame({"text": ["a b"]}), "Give the column"),
        ({"text": ["a b"]}, "Give the column"),
        ([make_conllu("ab")], "predict_file"),
        (make_conllu("ab").splitlines(), "predict_file"),
        (Path("a.conllu"), "predict_file"),
        (None, "must be a list"),
    ],
    ids=range(6),
)
def test_predict_refuses_other_containers(get_model_directory, task, sentences, advice):
    with pytest.raises(mojiscope.UserError, match=advice):
        mojiscope.load(get_model_directory(task)).predict(sentences)


def test_predict_reads_series_arrays_and_lines(get_model_directory):
    model = mojiscope.load(get_model_directory("tagger"))
    expected = [annotation.tag_confidence for annotation in model.annotate(WORDS)]
    for sentences in pd.Series(["a b", "c d"]), np.array(WORDS), io.StringIO("a b\nc d\n"):
        assert [annotation.tag_confidence for annotation in model.annotate(sentences)] == expected
    with pytest.raises(mojiscope.UserError, match="several lines"):
        model.predict(["a b\nc d"])


def test_influence_keeps_probes_with_same_name(get_model_directory, treebank):
    def swap(spelling, draw, length=None):
        return spelling[:length]

    probes = [
        lambda spelling, _: spelling,
        lambda spelling, _: "?",
        partial(swap),
        partial(swap, length=1),
    ]
    result = mojiscope.influence(
        get_model_directory("tagger"), treebank, probes=[*probes, "swap", swap, "swap"]
    )
    is_harmless = {name: probe.score == result.score for name, probe in result.probes.items()}
    assert is_harmless == {
        "<lambda>": True,
        "<lambda>#2": False,
        "custom": True,
        "custom#2": False,
        "swap": False,
        "custom:swap": True,
    }


def test_repeated_key_is_refused(cli, get_model_directory, treebank, tmp_path):
    options = "--set", "batch_size=1", "--set", "batch-size=2", "--set", "updates=1"
    cli("train", "tagger", treebank, "--out", tmp_path, *options).assert_user_error(
        "batch-size twice"
    )
    with pytest.raises(mojiscope.UserError, match="updates is given twice"):
        mojiscope.train("tagger", treebank, settings={"updates": 2}, updates=1)
    with pytest.raises(mojiscope.UserError, match="beam is given twice"):
        mojiscope.load(get_model_directory("translator"), settings={"beam": 2}, beam=1)


@pytest.mark.parametrize(
    "option",
    [{"task": "parser"}, {"column": "xpos"}, {"train": "a"}, {"module": 1}, {"spaced": True}],
    ids=lambda option: next(iter(option)),
)
def test_influence_refuses_inapplicable_options(get_model_directory, treebank, option):
    with pytest.raises(mojiscope.UserError, match=next(iter(option))):
        mojiscope.influence(get_model_directory("tagger"), treebank, **option)


def test_known_breakdown_folds_case(get_model_directory, treebank, tmp_path):
    (words, tags), *_ = mojiscope.read("tagger", treebank)
    path = tmp_path / "upper.conllu"
    path.write_text(make_conllu([word.upper() for word in words], upos=tags))
    result = mojiscope.influence(get_model_directory("tagger"), path, probes="unseen", by="known")
    groups = result.probes["unseen"].breakdowns["known"]
    assert [(group.name, group.words) for group in groups] == [("known", len(words))]


def test_influence_of_zero_score_is_undefined(cli, get_model_directory, tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(make_conllu("ab", upos=["NEVER", "SEEN"]))
    command = "influence", get_model_directory("tagger"), path, "--probe", "unseen", "--by", "known"
    assert "undefined" in cli(*command).out
    probe_result = cli(*command, "--json").json["probes"]["unseen"]
    assert (probe_result["influence"], probe_result["interval"]) == (None, [None, None])
    frame = mojiscope.influence(get_model_directory("tagger"), path, probes="unseen").to_frame()
    assert frame[["influence", "low", "high"]].isna().all(axis=None)


def test_tokenize_selects_bleu_tokenizer(cli, get_model_directory, tmp_path):
    path = tmp_path / "test.tsv"
    path.write_text("ja\tzh\n溝と林の炎。\t沟和林的炎。\n")
    model = mojiscope.load(get_model_directory("translator"))
    for command in "evaluate", "influence":
        result = cli(
            command, get_model_directory("translator"), path, "--tokenize", "char", "--json"
        ).json
        assert "tok:char" in result["signature"]
    assert "tok:char" in model.evaluate(path, tokenize="char").signature
    assert "tok:char" in mojiscope.influence(model, path, tokenize="char").signature
    assert "tok:char" not in model.evaluate(path).signature

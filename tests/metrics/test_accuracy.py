"""Tagging accuracy and attachment scores, compared with the official scorer."""

import io
import lzma

import pytest
from helpers import SMALL_SETTINGS
from udtools import udeval

import mojiscope


def assert_scores_match_official_scorer(cli, model_directory, gold_path, system_path):
    cli("predict", model_directory, gold_path, "-o", system_path)
    treebanks = [
        udeval.load_conllu(io.StringIO(path.read_text()), path.name, {})
        for path in (gold_path, system_path)
    ]
    official = udeval.evaluate(*treebanks)
    expected = pytest.approx({name: 100 * official[name].f1 for name in ("LAS", "UAS", "UPOS")})
    assert cli("evaluate", model_directory, gold_path, "--json").json["scores"] == expected
    assert cli("score", "parser", gold_path, system_path, "--json").json[0]["scores"] == expected


def test_scores_match_official_scorer_on_synthetic_treebank(
    cli, get_model_directory, treebank, tmp_path
):
    assert_scores_match_official_scorer(
        cli, get_model_directory("parser"), treebank / "test.conllu", tmp_path / "system.conllu"
    )


def test_scores_match_official_scorer_on_real_treebank(cli, data, tmp_path):
    """EWT has multiword tokens, empty nodes and relation subtypes."""
    corpus = data / "ud-current/UD_English-EWT"
    model_directory = tmp_path / "model"
    settings = SMALL_SETTINGS["parser"] | {"epochs": 1}
    mojiscope.train("parser", corpus / "en_ewt-ud-dev.conllu.xz", out=model_directory, **settings)
    gold_path = tmp_path / "gold.conllu"
    gold_path.write_bytes(lzma.decompress((corpus / "en_ewt-ud-test.conllu.xz").read_bytes()))
    assert_scores_match_official_scorer(cli, model_directory, gold_path, tmp_path / "system.conllu")

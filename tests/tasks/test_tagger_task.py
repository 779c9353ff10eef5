"""The columns that the tagger can predict."""

import pytest
from helpers import get_column, make_conllu, make_set_options


@pytest.mark.parametrize(
    ("column", "column_index", "prefix"), [("xpos", 4, ""), ("feats", 5, ""), ("NER", 9, "NER=")]
)
def test_tagger_predicts_other_column(cli, tmp_path, column, column_index, prefix):
    corpus = tmp_path / "corpus.conllu"
    corpus.write_text(make_conllu("abc", **{column: ["P=1", "_", "Q"]}) * 30)
    model_directory = tmp_path / "model"
    options = make_set_options({"column": column, "epochs": 3})
    cli("train", "tagger", corpus, "--out", model_directory, *options)
    output = cli("predict", model_directory, stdin=b"a b c").out
    assert get_column(output, column_index) == [f"{prefix}P=1", "_", f"{prefix}Q"]
    assert get_column(output, 3) == ["_"] * 3
    assert cli("evaluate", model_directory, corpus, "--json").json["score"] == 100


def test_score_rejects_empty_column(cli, treebank):
    gold = treebank / "test.conllu"
    result = cli("score", "tagger", gold, gold, "--set", "column=xpso")
    result.assert_user_error("has a value for xpso")

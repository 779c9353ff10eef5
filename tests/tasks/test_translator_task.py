"""The translator's inputs and outputs."""

import math

import pytest
from helpers import SMALL_SETTINGS, make_set_options
from parallel_samples import CHINESE_LINES, JAPANESE_LINES, write_files

import mojiscope
from mojiscope.corpora.synthetic import TRANSLATIONS_BY_RADICAL


@pytest.fixture
def model_directory(get_model_directory):
    return get_model_directory("translator")


def test_evaluate_rejects_reversed_pair(cli, model_directory, parallel):
    result = cli("evaluate", model_directory, parallel, "--pair", "zh-ja")
    result.assert_user_error("translates ja-zh")


def test_predict_rejects_conllu(cli, model_directory, treebank):
    cli("predict", model_directory, treebank / "test.conllu").assert_user_error("plain text")


def test_train_reports_skipped_pairs(cli, tmp_path):
    sources = [*JAPANESE_LINES, "", "あ" * 300]
    write_files(tmp_path, {"train.ja": sources, "train.zh": [*CHINESE_LINES, "空", "长"]})
    options = make_set_options(SMALL_SETTINGS["translator"] | {"updates": 1})
    result = cli(
        "train", "translator", tmp_path, "--pair", "ja-zh", "--out", tmp_path / "m", *options
    )
    assert "1 with an empty side, and 1 longer" in result.err


def test_predict_writes_one_line_per_input_line(cli, model_directory):
    source = "溝と林。\n\n😀𠮷\t|\n溝と林。溝と林。溝と林。\n\n"
    output = cli("predict", model_directory, stdin=source.encode()).out
    sentence, empty, unknown_characters, paragraph, last, _ = output.split("\n")
    assert (sentence, empty, paragraph, last) == ("河树。", "", "河树。" * 3, "")
    assert set(unknown_characters) <= {*TRANSLATIONS_BY_RADICAL.values(), "。"}


def test_predict_spaced_text_requires_flag(cli, model_directory):
    source = "溝 と 林 。".encode()
    cli("predict", model_directory, stdin=source).assert_user_error("--spaced")
    assert cli("predict", model_directory, "--spaced", stdin=source).out == "河树。\n"


def test_predict_writes_n_best_list(cli, model_directory):
    output = cli("predict", model_directory, "--n-best", 3, stdin="溝と林。\n\n".encode()).out
    rows = [line.split("\t") for line in output.splitlines()]
    assert [row[:2] for row in rows] == [["1", "1"], ["1", "2"], ["1", "3"], ["2", "1"]]
    assert rows[0][3] == "河树。"
    assert 0 > float(rows[0][2]) > float(rows[1][2]) >= float(rows[2][2])


def test_predict_rejects_n_best_above_beam_size(cli, model_directory):
    result = cli("predict", model_directory, "--n-best", 40)
    result.assert_user_error("--n-best 40", "--set beam=40")


def test_attention_writes_plot(cli, model_directory, tmp_path):
    plot_path = tmp_path / "plot.svg"
    assert cli("attention", model_directory, "溝と林の炎。", "-o", plot_path).out == "河树光。\n"
    assert "<svg" in plot_path.read_text()


def test_attention_rejects_tagger(cli, get_model_directory, tmp_path):
    result = cli("attention", get_model_directory("tagger"), "a b", "-o", tmp_path / "plot.svg")
    result.assert_user_error("Only a translator")


def test_translator_breakdowns_match_separate_evaluation(get_model_directory, parallel, tmp_path):
    pairs = mojiscope.read("translator", parallel, pair="ja-zh")[:6]
    unseen_pairs = [(f"カタカナの{source[0]}", target[0]) for source, target in pairs[:3]]
    for name, rows in {"seen": pairs, "all": [*pairs, *unseen_pairs, ("", "河")]}.items():
        (tmp_path / f"{name}.ja").write_text("".join(f"{source}\n" for source, _ in rows))
        (tmp_path / f"{name}.zh").write_text("".join(f"{target}\n" for _, target in rows))
    model = mojiscope.load(get_model_directory("translator")).with_tokenizer("char")
    result = mojiscope.influence(
        model, tmp_path, split="all", probes="mean", by=["rarest", "script"]
    )
    breakdowns = result.probes["mean"].breakdowns
    rarest_sizes = {group.name: group.size for group in breakdowns["rarest"]}
    assert (rarest_sizes["empty"], rarest_sizes["0"], sum(rarest_sizes.values())) == (1, 3, 10)
    groups = {(group.metric, group.name): group for group in breakdowns["script"]}
    assert groups["BLEU", "Katakana"].size == 3
    expected = model.evaluate(tmp_path, "seen").scores
    for metric in "BLEU", "log-likelihood":
        assert groups[metric, "Han"].score == pytest.approx(expected[metric], abs=1e-4)
        assert groups[metric, "Han"].influence > 0
    mean_length = sum(len(target) + 1 for _, target in pairs) / len(pairs)
    expected_loss = mean_length * math.log(expected["perplexity"])
    assert expected["log-likelihood"] == pytest.approx(-expected_loss)

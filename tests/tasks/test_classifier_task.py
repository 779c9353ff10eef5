"""The classifier, on sentences whose label is a morpheme inside one unknown word."""

import json

import pytest
from helpers import SMALL_SETTINGS, TOPIC_MORPHEMES

import mojiscope

SENTENCES = ["ato kezuka no.", "pomipe ut", "", "aonvelotta"]
EXPECTED_LABELS = ["fire", "water", "", "wood"]


@pytest.fixture(scope="module")
def directory(get_model_directory):
    return get_model_directory("classifier")


@pytest.fixture(scope="module")
def model(directory):
    return mojiscope.load(directory, threads=1)


def test_influence_is_on_characters_only(model, labelled_corpus):
    result = mojiscope.influence(model, labelled_corpus, by=["label", "known"], draws=1)
    assert result.score > 95
    assert list(result.probes) == ["unseen", "swap", "mean"]
    for probe in result.probes.values():
        assert probe.score < 55
        groups = probe.breakdowns["label"]
        assert [group.name for group in groups] == list(TOPIC_MORPHEMES)
        assert sum(group.size for group in probe.breakdowns["known"]) == 60
    word_result = mojiscope.influence(model, labelled_corpus, channel="word", probes="mean")
    assert word_result.probes["mean"].score > 95


def test_noise_probe_keeps_spacing(model, labelled_corpus):
    result = mojiscope.influence(model, labelled_corpus, probes="lowercase:1", draws=1)
    assert result.probes["lowercase:1"].influence == 0
    task = model.predictor.task
    (text,) = task.parse_inputs(["A dog,  水です。"], None)
    assert task.join_words(task.split_words(text)) == text


def test_predict_writes_one_label_per_line(cli, directory, model):
    stdin = "\n".join(SENTENCES).encode()
    assert cli("predict", directory, stdin=stdin).out.splitlines() == EXPECTED_LABELS
    assert cli("predict", directory).out == ""
    assert model.predict([*SENTENCES, ["ato", "zuka"]]) == [*EXPECTED_LABELS, "fire"]
    label = model.annotate(SENTENCES)[0]
    assert sum(label.probabilities.values()) == pytest.approx(1)
    lines = cli("predict", directory, "--confidence", stdin=stdin).out.splitlines()
    assert lines[0] == f"fire\t{max(label.probabilities.values()):.4f}"
    assert lines[2] == ""


def test_predict_on_table_scores_as_evaluate(cli, directory, model, labelled_corpus, tmp_path):
    gold = tmp_path / "gold.tsv"
    gold.write_text((labelled_corpus / "test.tsv").read_text() + "new\tzuka\nfire\t\n")
    cli("predict", directory, gold, "-o", tmp_path / "system.txt")
    (result,) = cli("score", "classifier", gold, tmp_path / "system.txt", "--json").json
    assert result["scores"] == model.evaluate(gold).scores
    assert result["score"] == pytest.approx(model.evaluate(labelled_corpus).score * 60 / 62)
    assert list(result["scores"]) == ["accuracy", "macro-F1"]
    cli("predict", directory, gold, "-o", gold).assert_user_error("is the input")


def test_predict_refuses_table_as_plain_text(cli, directory):
    stdin = json.dumps({"id": "mipa", "phrase": "zuka"}).encode()
    cli("predict", directory, stdin=stdin).assert_user_error("--format jsonl")
    cli("predict", directory, stdin=b"label\ttext\n").assert_user_error("--format tsv")
    options = "predict", directory, "--format", "jsonl"
    cli(*options, stdin=stdin).assert_user_error("'phrase'", "--set text_column=")
    assert cli(*options, "--set", "text_column=phrase", stdin=stdin).out == "fire\n"


def test_explain_finds_morpheme(model):
    occlusion = model.explain("ato pomipe").occlusion
    assert occlusion.decisions == ["water"]
    (importances,) = occlusion.importance
    assert importances.index(max(importances)) in range(5, 8)


def test_influence_of_function_with_integer_labels(tmp_path):
    path = tmp_path / "test.csv"
    path.write_text("text,label\nab c,1\nd e,0\n")

    def classify(words, spellings):
        return [1 if "ab" in sentence else 0 for sentence in spellings]

    result = mojiscope.influence(classify, path, task="classifier", probes="unseen")
    assert (result.score, result.probes["unseen"].score) == (100, 50)


def test_train_on_text_without_spaces(labelled_corpus, tmp_path):
    to_kanji = {code: 0x4E00 + code for code in range(ord("a"), ord("z") + 1)} | {ord(" "): None}
    for split in "train", "dev", "test":
        rows = mojiscope.read("classifier", labelled_corpus, split)
        lines = [json.dumps({"text": text.translate(to_kanji), "label": y}) for text, y in rows]
        (tmp_path / f"{split}.jsonl").write_text("\n".join(lines))
    settings = SMALL_SETTINGS["classifier"]
    model = mojiscope.train("classifier", tmp_path, features="radical", threads=1, **settings)
    assert model.evaluate(tmp_path).score > 90


@pytest.mark.parametrize(
    ("labels", "message"), [(["x"] * 20, "has the label 'x'"), (range(200), "distinct labels")]
)
def test_train_refuses_implausible_labels(tmp_path, labels, message):
    path = tmp_path / "train.csv"
    path.write_text("text,label\n" + "".join(f"a{n},{y}\n" for n, y in enumerate(labels)))
    with pytest.raises(mojiscope.UserError, match=message):
        mojiscope.train("classifier", path)


def test_train_logs_labels_that_differ_in_case(cli, tmp_path):
    path = tmp_path / "train.csv"
    path.write_text("text,label\n" + "".join(f"a{n},{y}\n" for n, y in enumerate("xXy" * 5)))
    result = cli("train", "classifier", path, "--out", tmp_path / "model", "--set", "updates=1")
    assert "different classes: 'X', 'x'." in result.err

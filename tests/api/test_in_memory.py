"""Data in memory gives the results of the files that it was read from."""

import pickle
import tempfile
from itertools import batched

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL_SETTINGS, make_conllu
from study_helpers import MINIMAL_SETTINGS, get_run_names

import mojiscope
from mojiscope import UserError
from mojiscope.tasks.registry import TASKS

SPLITS = ("train", "dev", "test")
WORDS = ["Dogs", "bark"]
TAGS = ["NOUN", "VERB"]


def read_splits(task, options):
    corpus = options["corpus"]
    pair = options.get("pair")
    return {split: mojiscope.read(task, corpus, split, pair=pair) for split in SPLITS}


@pytest.fixture(scope="module")
def tagger(get_model_directory):
    return mojiscope.load(get_model_directory("tagger"))


@pytest.mark.parametrize("task", TASKS)
def test_memory_equals_files(task, corpus_options, get_model_directory):
    options = corpus_options[task]
    corpus = options["corpus"]
    splits = read_splits(task, options)
    model = mojiscope.load(get_model_directory(task))
    assert model.evaluate(splits["test"]) == model.evaluate(corpus)
    # A run's name hashes its training and dev examples.
    study_options = {"tasks": task, "pair": options.get("pair"), "settings": SMALL_SETTINGS[task]}
    assert get_run_names(splits, **study_options) == get_run_names(corpus, **study_options)


@pytest.mark.parametrize("task", ["tagger", "parser", "ner", "classifier", "translator"])
def test_score_predictions_equals_evaluate(task, corpus_options, get_model_directory):
    corpus = corpus_options[task]["corpus"]
    pair = corpus_options[task].get("pair")
    gold = mojiscope.read(task, corpus, "test", pair=pair)[:40]
    model = mojiscope.load(get_model_directory(task))
    predictions = model.predict([sentence for sentence, _ in gold])
    systems = predictions, predictions.to_frame(), {1: predictions, 2: predictions}
    results = mojiscope.score(task, gold, *systems, pair=pair)
    assert [result.score for result in results] == [model.evaluate(gold).score] * 3
    assert [result.run_count for result in results] == [1, 1, 2]


def test_score_reads_dictionary_of_columns_as_one_run():
    gold = [("good", "yes"), ("bad", "no")]
    system = {"text": ["good", "bad"], "label": ["yes", "no"]}
    (result,) = mojiscope.score("classifier", gold, system)
    assert (result.score, result.run_count) == (100, 1)


def test_train_from_memory_equals_files(treebank):
    splits = read_splits("tagger", {"corpus": treebank})
    splits["validation"] = splits.pop("dev")
    runs = [mojiscope.train("tagger", data, **MINIMAL_SETTINGS) for data in (splits, treebank)]
    assert runs[0].training.run == runs[1].training.run


def test_evaluate_accepts_each_container(tagger, treebank):
    pairs = mojiscope.read("tagger", treebank, "test")
    rows = [{"tokens": words, "upos": tags} for words, tags in pairs]
    word_rows = pd.DataFrame(rows).explode(["tokens", "upos"]).rename(columns={"tokens": "Word"})
    containers = [
        rows,
        iter(rows),
        pd.DataFrame(rows),
        pd.DataFrame(rows).to_dict("list"),
        word_rows.reset_index(names="sentence_id"),
        [(" ".join(words), np.array(tags)) for words, tags in pairs],
        {"test": rows},
    ]
    expected = tagger.evaluate(treebank)
    assert [tagger.evaluate(data, encoding="shift_jis") for data in containers] == [expected] * 7


def test_influence_from_memory_equals_files(tagger, treebank):
    splits = read_splits("tagger", {"corpus": treebank})
    assert mojiscope.influence(tagger, splits) == mojiscope.influence(tagger, treebank)

    def tag_by_suffix(words, spellings):
        return [["NOUN" if word[-1] < "n" else "VERB" for word in row] for row in spellings]

    frame = pd.DataFrame(splits["train"], columns=["words", "tags"])
    actual = mojiscope.influence(tag_by_suffix, splits["test"], task="tagger", train=frame)
    assert actual == mojiscope.influence(tag_by_suffix, treebank, task="tagger")


def test_read_keeps_documents(tagger, tmp_path):
    sentences = [make_conllu([f"w{index}"], upos=["NOUN"]) for index in range(60)]
    path = tmp_path / "test.conllu"
    documents = ["# newdoc\n" + "".join(pair) for pair in batched(sentences, 2, strict=True)]
    path.write_text("".join(documents))
    expected = tagger.evaluate(path)
    assert "30" in expected.resampled
    assert tagger.evaluate(mojiscope.read("tagger", path)) == expected
    rows = [{"words": [f"w{i}"], "tags": ["NOUN"], "document": i // 2} for i in range(60)]
    assert tagger.evaluate(rows) == expected


@pytest.mark.parametrize("pair", ["ja-zh", None])
def test_parallel_text_keeps_special_characters(pair):
    pairs = [("ja", "zh"), ('"犬"', '""'), ("犬 ||| 猫", "狗 ||| 猫 ||| 鸟")]
    assert mojiscope.read("translator", pairs, pair=pair) == pairs


def test_classifier_reads_named_columns():
    frame = pd.DataFrame({"id": [7, 8], "review": ['a "b"\tc', "d"], "stars": [1.0, 5.0]})
    settings = {"text_column": "review", "label_column": "stars"}
    assert mojiscope.read("classifier", frame, settings=settings) == [('a "b"\tc', "1"), ("d", "5")]


def test_score_classifier_prefers_prediction_column():
    frame = pd.DataFrame({"text": list("abcd"), "label": list("xyxy"), "prediction": list("xxxy")})
    results = mojiscope.score("classifier", frame, frame, frame[["prediction"]])
    assert [result.score for result in results] == [75, 75]


def test_score_classifier_refuses_reordered_rows():
    frame = pd.DataFrame({"text": list("abcd"), "label": list("xyxy")})
    with pytest.raises(UserError, match="In system 1, sentence 1: the text differs"):
        mojiscope.score("classifier", frame, frame[::-1])


@pytest.mark.parametrize(
    "columns",
    [
        {"sentence_id": [0, 0, 1], "words": ["Dogs", "bark", "Yes"]},
        {"sentence_id": [0, 0, 0], "word": ["Dogs", "bark", "Yes"], "document": [1, 1, 2]},
        {"sentence_id": [0, 0, 0], "word": ["Dogs", "bark", "Yes"], "document": [1, None, 2]},
    ],
    ids=["plural name", "numbered by document", "document in first row"],
)
def test_read_groups_word_rows(columns):
    data = {**columns, "labels": [*TAGS, "INTJ"]}
    assert mojiscope.read("tagger", data) == [(WORDS, TAGS), (["Yes"], ["INTJ"])]


def test_read_tagger_prefers_chosen_column():
    rows = [{"words": WORDS, "tags": TAGS, "xpos": ["NNS", "VBP"]}]
    assert mojiscope.read("tagger", rows) == [(WORDS, TAGS)]
    assert mojiscope.read("tagger", rows, settings={"column": "xpos"}) == [(WORDS, ["NNS", "VBP"])]


def test_plan_macro_f1_needs_every_label_in_each_fold(tmp_path):
    pairs = [(f"word {index}", "xy"[index % 2]) for index in range(20)]
    options = {"tasks": "classifier", "folds": 2, "seeds": 1, "settings": {"metric": "macro-F1"}}
    assert len(mojiscope.plan(pairs, tmp_path, **options)) == 2
    with pytest.raises(UserError, match="a fold lacks 'rare'"):
        mojiscope.plan([*pairs, ("other", "rare")], tmp_path, **options)


def test_study_names_corpora_by_key(treebank, tmp_path):
    splits = read_splits("parser", {"corpus": treebank})
    covariates = pd.DataFrame({"corpus": ["a"], "speakers": [5]})
    options = {"seeds": 1, "probes": "mean", "settings": MINIMAL_SETTINGS}
    study = mojiscope.study(
        {"a": splits}, tmp_path, tasks=["tagger", "parser"], covariates=covariates, **options
    )
    assert study.to_frame()["corpus"].tolist() == ["a", "a"]
    assert "mojiscope-" not in study.report.with_name("study.json").read_text()
    (description,) = mojiscope.describe({"a": splits})
    assert description.mean_word_length == mojiscope.describe(treebank)[0].mean_word_length


def test_correlate_reads_data_frame():
    frame = pd.DataFrame({"x": [1.5, 2.25, 3.125, 4, 6], "y": [2, 1, 4, 3, 7]})
    assert mojiscope.correlate(frame, "x", "y").pearson == pytest.approx(frame.corr().iloc[0, 1])


@pytest.mark.parametrize(
    ("task", "data", "message"),
    [
        ("tagger", 5, r"of type int\. Give a path, or pairs such as \[\(\["),
        ("tagger", [], "it is empty"),
        ("tagger", ["Dogs bark"], "item 1 is 'Dogs bark', and not a pair"),
        ("tagger", [(WORDS, TAGS), (WORDS, TAGS[:1])], "sentence 2: .*one value a word"),
        ("tagger", [(WORDS, ["NOUN", float("nan")])], "a label is missing"),
        ("tagger", [(["a\tb"], ["X"])], "without tabs"),
        ("tagger", [{"words": WORDS, "gloss": TAGS}], "columns are words, gloss, and none is tags"),
        ("tagger", [{"word": "Dogs", "tag": "NOUN"}], "no column sentence_id"),
        ("tagger", {"train": [(WORDS, TAGS)], "../x": []}, "cannot name a split"),
        ("ner", [(WORDS, ["O", "O"]), (WORDS, [1, 0])], "^In the data, sentence 2: "),
        ("parser", [(WORDS, ([2, 0], TAGS)), (WORDS, ([2, 1], TAGS))], "sentence 2: .*cycle"),
        ("classifier", [("text", None)], "label must be a string or a number"),
        ("translator", [("a\tb", "c")], "pair=ja-zh"),
        ("translator", [("a", None)], "target must be a string"),
    ],
)
def test_invalid_data_names_cause_and_leaves_no_file(task, data, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(UserError, match=message) as error:
        mojiscope.read(task, data)
    assert str(tmp_path) not in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("train", ([(WORDS, TAGS)], "tagger"), "first argument"),
        ("load", (5,), "Expected a path"),
        ("report", ([],), "Expected a path"),
        ("features", (["水"],), r"as in features\("),
        ("score", ("tagger", [TAGS], [TAGS]), r"pairs such as"),
        ("score", ("classifier", ["a"], [None]), "answer 1 is None"),
        ("correlate", (5, "x", "y"), "a DataFrame, or rows"),
    ],
)
def test_wrong_type_shows_right_call(function, arguments, message):
    with pytest.raises(UserError, match=message):
        getattr(mojiscope, function)(*arguments)


def test_predictions_are_list_with_frame(tagger):
    predictions = tagger.predict([WORDS, ["Yes"]])
    frame = predictions.to_frame()
    assert list(frame) == ["sentence_id", "word", "tag", "confidence"]
    assert frame["sentence_id"].tolist() == [0, 0, 1]
    assert frame["tag"].tolist() == predictions[0] + predictions[1]
    assert pickle.loads(pickle.dumps(predictions)) == predictions

"""The entity tagger, from training to studies."""

import pytest
from helpers import SMALL_SETTINGS, get_column, make_conllu
from seqeval.metrics import classification_report, f1_score

import mojiscope
from mojiscope.corpora.entity_tags import SCHEMES, convert_tags, extract_spans


@pytest.fixture(scope="module")
def model_directory(get_model_directory):
    return get_model_directory("ner")


@pytest.fixture(scope="module")
def model(model_directory):
    return mojiscope.load(model_directory, threads=1)


@pytest.fixture(scope="module")
def examples(entity_corpus):
    return mojiscope.read("ner", entity_corpus, "test")


@pytest.fixture(scope="module")
def predictions(model, examples):
    return model.predict([words for words, _ in examples])


def format_columns(sentences, separator="\t"):
    """Return `sentences`, each a sequence of columns, as the text of a file."""
    blocks = [map(separator.join, zip(*columns, strict=True)) for columns in sentences]
    return "".join("\n".join(lines) + "\n\n" for lines in blocks)


def test_evaluate_equals_seqeval(model, entity_corpus, examples, predictions):
    actual = model.evaluate(entity_corpus).score
    assert actual == pytest.approx(100 * f1_score([tags for _, tags in examples], predictions))
    assert actual > 80
    assert model.evaluate(entity_corpus, "dev").score == model.training.dev_score


@pytest.mark.parametrize("scheme", SCHEMES)
def test_predict_appends_tags_in_input_scheme(cli, model_directory, examples, predictions, scheme):
    sentences = [(words, convert_tags(tags, scheme)) for words, tags in examples]
    text = "-DOCSTART- O\n\n" + format_columns(sentences, " ")
    pairs = zip(sentences, predictions, strict=True)
    expected = format_columns([(*row, convert_tags(tags, scheme)) for row, tags in pairs], " ")
    actual = cli("predict", model_directory, stdin=text.encode()).out
    assert actual == f"-DOCSTART- O O\n\n{expected}"


def test_predict_untagged_input(cli, model_directory, examples, predictions):
    sentences = [words for words, _ in examples]
    expected = format_columns(zip(sentences, predictions, strict=True))
    one_column = format_columns([words] for words in sentences)
    plain_text = "\n".join(map(" ".join, sentences))
    for text in one_column, plain_text:
        assert cli("predict", model_directory, stdin=text.encode()).out == expected
    conllu = cli("predict", model_directory, stdin=make_conllu(sentences[0]).encode()).out
    assert get_column(conllu, 9) == [f"NER={tag}" for tag in predictions[0]]
    assert cli("predict", model_directory).out == ""


@pytest.mark.parametrize("text", ["Ann, who left, is cute.", "私は学生です。\n東京に行く。\n"])
def test_predict_raw_text_is_refused(cli, model_directory, text):
    cli("predict", model_directory, stdin=text.encode()).assert_user_error("needs words")


def test_predict_in_place_with_confidence(model, entity_corpus, tmp_path):
    gold_path = entity_corpus / "test.bio"
    path = gold_path.copy_into(tmp_path)
    model.predict_file(path, path, confidence=True)
    rows = [line.split("\t") for line in path.read_text().splitlines() if line]
    assert all(0 <= float(probability) <= 1 for _, _, probability, _ in rows)
    assert mojiscope.score("ner", gold_path, path)[0].score == model.evaluate(gold_path).score


def test_predict_untrained_model_is_well_formed_in_training_scheme(examples, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text(
        format_columns((words, convert_tags(tags, "BILOU")) for words, tags in examples)
    )
    model = mojiscope.train("ner", path, updates=1, learning_rate=1e-9, threads=1)
    predictions = model.predict([words for words, _ in examples])
    assert {tag[0] for tags in predictions for tag in tags} >= set("BILU")
    assert predictions == [convert_tags(tags, "BILOU") for tags in predictions]


def test_outside_penalty_raises_recall(model_directory, entity_corpus):
    low, high = (
        mojiscope.load(model_directory, outside_penalty=value).evaluate(entity_corpus).scores
        for value in (-20, 0)
    )
    assert low["recall"] < high["recall"]


def test_influence_breakdowns(model, entity_corpus, examples, predictions):
    influence = mojiscope.influence(model, entity_corpus, probes=["unseen"], by=["type", "known"])
    result = influence.probes["unseen"]
    report = classification_report([tags for _, tags in examples], predictions, output_dict=True)
    assert [group.name for group in result.breakdowns["type"]] == ["ORG", "PER"]
    for group in result.breakdowns["type"]:
        assert group.size == report[group.name]["support"]
        assert group.score == pytest.approx(100 * report[group.name]["f1-score"])

    def list_entities(pairs):
        return [
            words[start:stop] for words, tags in pairs for start, stop, _ in extract_spans(tags)
        ]

    training_entities = list_entities(mojiscope.read("ner", entity_corpus))
    is_known = [entity in training_entities for entity in list_entities(examples)]
    known, unknown = result.breakdowns["known"]
    assert (known.size, unknown.size) == (is_known.count(True), is_known.count(False))
    assert unknown.influence > known.influence  # only its suffix identifies a new noun


def test_explain_names_predicted_tags(model, examples, predictions):
    words, _ = examples[0]
    expected = [f"{word}: {tag}" for word, tag in zip(words, predictions[0], strict=True)]
    assert model.explain(words).occlusion.decisions == expected


def test_tagger_score_on_entity_tags_includes_span_f1(tmp_path):
    (tmp_path / "gold").write_text(make_conllu("abcd", NER=["B-X", "I-X", "_", "B-Y"]))
    (tmp_path / "system").write_text(make_conllu("abcd", NER=["B-X", "_", "_", "B-Y"]))
    paths = tmp_path / "gold", tmp_path / "system"
    (evaluation,) = mojiscope.score("tagger", *paths, settings={"column": "NER"})
    assert evaluation.scores == {"accuracy": 75, "F1": 50}


def test_study_gives_each_task_corpora(treebank, entity_corpus, tmp_path):
    task_corpora = {"ner": [entity_corpus], "tagger": [treebank]}
    settings = SMALL_SETTINGS["ner"] | {"epochs": 2}
    options = {"task_corpora": task_corpora, "settings": settings, "seeds": 1, "min_words": 10}
    rows = mojiscope.plan([], tmp_path, **options)
    assert sorted(row["label"].split()[:2] for row in rows) == [
        ["entities", "ner"],
        ["toy", "tagger"],
    ]
    with pytest.raises(mojiscope.UserError, match="parser has no corpora"):
        mojiscope.plan([], tmp_path, tasks=["parser"], **options)

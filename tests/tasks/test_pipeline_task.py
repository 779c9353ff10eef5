"""The pipeline, on a generated language whose analysis is known."""

import gzip
from itertools import count, islice
from unicodedata import normalize

import pytest
from helpers import SMALL_SETTINGS, get_column, make_conllu
from pipeline_helpers import (
    compute_official_scores,
    list_tokens,
    restore_text,
    write_pipeline_treebank,
)
from udtools.validator import Validator

import mojiscope
from mojiscope.models.tokenizer import segmenter
from mojiscope.tasks.pipeline.lemmas import LemmaEdit, find_edit_label

SENTENCE = "Le bakis miraz du tépa, 10 000 kima'n."
WORDS = ["Le", "bakis", "miraz", "de", "le", "tépa", ",", "10 000", "kima", "'n", "."]
HARD_TEXT = (
    " \tLe baki\nmiraz du\xa0tépa\u3000👩\u200d👩\u200d👧 https://a.b/c?d=1|e\\f.\n \n\n"
    "# Le | _ 10\n000 kima'n\u2028pa\x1cki\n\n学生です"
)
SETTINGS = SMALL_SETTINGS["pipeline"] | {"learning_rate": 0.03, "threads": 1}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_pipeline_treebank(tmp_path_factory.mktemp("corpora") / "raw")


@pytest.fixture(scope="module")
def model_directory(corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pipeline")
    mojiscope.train("pipeline", corpus, out=directory, **SETTINGS | {"epochs": 7})
    return directory


@pytest.fixture(scope="module")
def model(model_directory):
    return mojiscope.load(model_directory, threads=1)


@pytest.fixture
def predict_bytes(model, tmp_path):
    def predict(content, name="raw.txt", **options):
        (tmp_path / name).write_bytes(content)
        model.predict_file(tmp_path / name, tmp_path / "output", overwrite=True, **options)
        return (tmp_path / "output").read_bytes().decode()

    return predict


def test_predict_gives_every_column_of_raw_sentence(model):
    (annotation,) = model.predict([SENTENCE])
    assert annotation.words == WORDS
    assert annotation.lemmas[:5] == ["le", "baki", "mirar", "de", "le"]
    assert annotation.tags[:3] == ["DET", "NOUN", "VERB"]
    assert annotation.labels["feats"][:3] == ["_", "Number=Plur", "Tense=Past"]
    assert annotation.heads == [2, 3, 0, 6, 6, 3, 9, 9, 6, 9, 3]
    assert model.predict([WORDS, "", " "])[0] == annotation
    assert model.predict(["Le baki."], tokenized=True)[0].words == ["Le", "baki."]


def test_evaluate_and_score_equal_official_scorer(cli, model, corpus, predict_bytes, tmp_path):
    # Two sentences without their boundary, so that the segmentation is not perfect.
    gold = (corpus / "test.conllu").read_text() + make_conllu(
        ["Le", "baki.", "Le"], upos="XYZ", head=[0, 1, 1], deprel=["root", "obj", "det"]
    )
    gold_path = tmp_path / "gold.conllu"
    gold_path.write_text(gold)
    output = predict_bytes(restore_text(gold).encode())
    expected = compute_official_scores(gold, output)
    assert 80 < expected["LAS"] < expected["Words"] < 100
    assert model.evaluate(gold_path).scores == pytest.approx(expected)
    (result,) = cli("score", "pipeline", gold_path, tmp_path / "output", "--json").json
    assert result["metric"] == "LAS"
    assert result["scores"] == pytest.approx(expected)


def test_output_restores_text_and_passes_validator(predict_bytes, tmp_path):
    output = predict_bytes(HARD_TEXT.encode(), confidence=True)
    assert restore_text(output) == HARD_TEXT + " "
    assert output.count("# newpar") == 3
    forms = [form for form, _ in list_tokens(output)]
    assert any("👩\u200d👩\u200d👧" in form for form in forms)
    assert any("https://a.b/c?d=1" in form for form in forms)
    validator = Validator(lang="ud", level=2, output=None)
    assert validator.validate_files([str(tmp_path / "output")]).passed()


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"{text}\n\n\n".encode("utf-16"),
        lambda text: text.replace("\n\n", "\n\n\ufeff").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_file_variants_give_output_of_clean_file(predict_bytes, encode):
    assert predict_bytes(encode(HARD_TEXT), "raw") == predict_bytes(HARD_TEXT.encode())


def test_decomposed_text_is_kept_and_labelled_like_composed(predict_bytes):
    decomposed = predict_bytes(normalize("NFD", SENTENCE).encode())
    assert restore_text(decomposed) == normalize("NFD", SENTENCE) + " "
    assert normalize("NFC", decomposed) == predict_bytes(SENTENCE.encode())


def test_legacy_encoding_is_named_or_decoded(predict_bytes):
    content = f"\n\n{SENTENCE}".encode("latin-1")
    with pytest.raises(mojiscope.UserError, match=r"raw.txt, line 3.*`encoding=`"):
        predict_bytes(content)
    assert get_column(predict_bytes(content, encoding="latin-1"), 1) == WORDS


@pytest.mark.parametrize("content", [b"", b" \n\n"])
def test_blank_input_gives_empty_output(predict_bytes, content):
    assert predict_bytes(content) == ""


def test_conllu_input_keeps_words(predict_bytes):
    output = predict_bytes(make_conllu(["Le", "du", "baki."]).encode())
    assert get_column(output, 1) == ["Le", "du", "baki."]
    assert "_" not in get_column(output, 6)


def test_line_length_is_unlimited(predict_bytes, monkeypatch):
    monkeypatch.setattr(mojiscope.limits, "MAX_LINE_CHARACTERS", 100)
    assert predict_bytes(f"{SENTENCE} ".encode() * 10).count("# text") == 10


def test_tokenizer_reads_endless_text_in_blocks(model, monkeypatch):
    monkeypatch.setattr(segmenter, "_BLOCK_LENGTH", 200)
    chunk_numbers = count()
    chunks = (f"{SENTENCE} " for _ in chunk_numbers)
    sentences = model.predictor.task.build_tokenizer(model.predictor).segment_text(chunks)
    assert [sentence.words for sentence in islice(sentences, 50)] == [WORDS] * 50
    assert next(chunk_numbers) < 60


@pytest.mark.parametrize("text", ["a" * 5000, "baki " * 1500], ids=["one token", "one sentence"])
def test_text_without_boundaries_is_cut(model, text):
    sentences = model.tokenize(text)
    assert "".join(map("".join, sentences)) == text.replace(" ", "")
    assert max(len("".join(words)) for words in sentences) <= 2000
    assert max(len(word) for words in sentences for word in words) <= 500


def test_oversized_grapheme_names_line(predict_bytes):
    with pytest.raises(mojiscope.UserError, match=r"line 3.*longer than the limit"):
        predict_bytes(f"{SENTENCE}\n\na".encode() + "\u0301".encode() * 3000)


@pytest.mark.parametrize(("task", "form_index"), [("tagger", 1), ("ner", 0)])
def test_word_model_borrows_tokenizer(cli, get_model_directory, model_directory, task, form_index):
    arguments = get_model_directory(task), "--tokenizer", model_directory
    lines = cli("predict", *arguments, stdin=SENTENCE.encode()).out.splitlines()
    forms = [line.split("\t")[form_index] for line in lines if "\t" in line and "-" not in line[:3]]
    assert forms == WORDS
    assert cli("explain", *arguments, "Le baki miraz du tépa.", "--json").json["tokens"][-1] == "."


def test_tokenizer_option_rejects_other_models(cli, get_model_directory, model_directory):
    tagger = get_model_directory("tagger")
    cli("predict", tagger, "--tokenizer", tagger).assert_user_error("has no tokenizer")
    options = "--tokenizer", model_directory
    cli("predict", tagger, *options, "--tokenized").assert_user_error("not both")
    cli("predict", get_model_directory("classifier"), *options).assert_user_error("--tokenizer")


def test_influence_reports_each_column_on_gold_words(model, model_directory, corpus):
    result = mojiscope.influence(model, corpus, probes=["unseen"])
    assert "words:gold" in result.signature
    groups = {group.name: group for group in result.probes["unseen"].breakdowns["column"]}
    assert list(groups) == ["LAS", "UPOS", "UFeats", "Lemmas"]
    assert groups["UFeats"].influence > 1  # only its suffix shows the number of a new noun
    lemmas = mojiscope.influence(model_directory, corpus, probes=["unseen"], metric="lemmas")
    assert groups["Lemmas"].influence == pytest.approx(lemmas.probes["unseen"].influence)
    assert groups["Lemmas"].probed_score > 50  # the edit still copies from the true word


def test_study_has_gold_word_and_raw_text_scores(corpus, tmp_path):
    settings = SMALL_SETTINGS["pipeline"] | {"updates": 3}
    study = mojiscope.study(
        corpus, tmp_path, tasks=["pipeline"], seeds=1, probes=["unseen"], settings=settings
    )
    (row,) = study.to_frame().to_dict("records")
    (model_directory,) = tmp_path.glob("models/*/")
    assert row["raw_Words"] == mojiscope.load(model_directory).evaluate(corpus).scores["Words"]
    assert row["score"] == mojiscope.influence(model_directory, corpus, probes=["unseen"]).score


def test_treebank_with_only_forms_trains_tokenizer(cli, tmp_path):
    path = tmp_path / "forms.conllu"
    path.write_text("".join(make_conllu(["a" * length, "b"]) for length in range(1, 12)))
    result = cli("train", "pipeline", path, "--out", tmp_path / "model", "--set", "epochs=1")
    assert "cannot learn to split off punctuation" in result.err
    assert "Skipping HEAD and DEPREL" in result.err
    assert mojiscope.load(tmp_path / "model").training.dev_metric == "Words"
    output = cli("predict", tmp_path / "model", stdin=b"aa b").out
    assert {*get_column(output, 2), *get_column(output, 3), *get_column(output, 6)} == {"_"}


@pytest.mark.parametrize("column", ["upos", "head"])
def test_partly_annotated_column_names_line(tmp_path, column):
    columns = {"upos": "X", "head": [0], "deprel": ["root"]}
    path = tmp_path / "partial.conllu"
    path.write_text(make_conllu("a", **columns | {column: "_"}) + make_conllu("b", **columns))
    with pytest.raises(mojiscope.UserError, match=f"line 1: {column.upper()} is missing"):
        mojiscope.read("pipeline", path)


@pytest.mark.parametrize(
    ("word", "lemma", "new_word", "expected"),
    [
        ("Cities", "city", "parties", "party"),
        ("gemacht", "machen", "gelacht", "lachen"),
        ("PARIS", "Paris", "LYON", "Lyon"),
        ("cities", "city", "dogs", None),
        ("dogs", "dog", "s", None),
    ],
)
def test_lemma_edit_generalizes_to_new_word(word, lemma, new_word, expected):
    edit = LemmaEdit(*find_edit_label(word, lemma).split("\t"))
    assert edit.apply(word) == lemma
    assert edit.apply(new_word) == expected

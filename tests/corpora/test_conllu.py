"""CoNLL-U and CoNLL-U Plus: parsing, writing, extra columns and several roots."""

import json
import lzma
import shutil

import pandas as pd
import pytest
from helpers import FORMAT_1_DIRECTORY, SMALL_SETTINGS, get_column, make_conllu

import mojiscope
from mojiscope.corpora.conllu import parse_conllu
from mojiscope.io.text import read_lines

EDGE_CASES = (
    "# a comment alone\n\n"
    "# newdoc\n# text = vámonos al\u2028mar\n"
    "1-2\tvámonos\t_\t_\t_\t_\t_\t_\t_\tA=b\n"
    "1\tvamos\tir\tVERB\tv\tMood=Imp\t0\troot\t0:root\tX=1|X=2|plain\n"
    "2\t_\t_\tPRON\t_\t_\t1\tobj\t1:obj\t_\n"
    "2.1\tghost\t_\tVERB\t_\t_\t_\t_\t1:conj\t_\n"
    "3\t#\t#\tSYM\t_\t_\t1\tdep\t_\t_\n"
    "4\tNew York\t_\tPROPN\t_\t_\t1\tobl\t_\tSpaceAfter=No\n"
    "5\ta\u200cb\u2028c\x85\x0c\x01\t_\tX\t_\t_\t1\tdep\t_\t_\n"
    "6\tcafe\u0301\t_\tNOUN\t_\t_\t1\tdep\t_\t_\n\n"
)
VALID_SENTENCE = make_conllu("abc", upos="XYZ", head=[0, 1, 1], deprel=["root", "dep", "dep"])
REORDERED = (
    "# global.columns = FORM LEMMA ID MY:NER UPOS\n"
    "owls\towl\t1\tB-X\tNOUN\n"
    "#fly\tfly\t2\tO\tVERB\n\n"
)
TWO_ROOTS = make_conllu("abcd", upos="WXYZ", head=[0, 1, 0, 3], deprel=["root", "p", "root", "q"])
ATTACHED = make_conllu(
    "abcd", upos="WXYZ", head=[0, 1, 1, 3], deprel=["root", "p", "parataxis", "q"]
)


def test_parse_conllu_round_trip_is_byte_exact(data):
    paths = list(data.rglob("*-test.conllu.xz"))
    assert len(paths) > 45
    for path in paths:
        written = "".join(map(str, parse_conllu(read_lines(path), path.name)))
        assert written.encode() == lzma.decompress(path.read_bytes()), path


@pytest.mark.parametrize(("task", "predicted_indices"), [("tagger", {3}), ("parser", {3, 6, 7})])
def test_predict_changes_only_predicted_columns(cli, get_model_directory, task, predicted_indices):
    def mask_predicted_cells(text):
        rows = [line.split("\t") for line in text.split("\n")]
        for row in rows:
            if row[0].isdigit():
                for index in predicted_indices:
                    row[index] = None
        return rows

    output = cli("predict", get_model_directory(task), stdin=EDGE_CASES.encode()).out
    assert mask_predicted_cells(output) == mask_predicted_cells(EDGE_CASES)
    assert len(get_column(output, 1)) == 6


def test_predict_confidence_extends_misc(cli, get_model_directory):
    command = "predict", get_model_directory("parser"), "--confidence"
    output = cli(*command, stdin=EDGE_CASES.encode()).out
    keys = [item.partition("=")[0] for item in get_column(output, 9)[0].split("|")]
    assert keys == ["X", "X", "plain", "TagProb", "ArcProb"]
    assert cli(*command, stdin=output.encode()).out == output


@pytest.mark.parametrize(
    ("old", "new", "line_number", "cause"),
    [
        ("2\tb\t_", "2\tb", 6, "9 columns"),
        ("\t", " ", 5, "separated by spaces"),
        ("2\tb", "5\tb", 6, "out of order"),
        ("2\tb", "2\t", 6, "FORM is empty"),
        ("Y\t_\t_\t1", "Y\t_\t_\t9", 6, "not in 0 to 3"),
        ("Y\t_\t_\t1", "Y\t_\t_\t2", 6, "cycle"),
        ("Y\t_\t_\t1", "Y\t_\t_\t0", 6, "second root"),
        ("Y\t_\t_\t1", "Y\t_\t_\t_", 6, "HEAD is missing"),
        ("\tY\t", "\t_\t", 6, "UPOS is missing"),
    ],
)
def test_parse_conllu_error_names_line(
    cli, tmp_path, get_model_directory, old, new, line_number, cause
):
    path = tmp_path / "bad.conllu"
    path.write_text(VALID_SENTENCE + VALID_SENTENCE.replace(old, new))
    cli("train", "parser", path, "--out", tmp_path / "m").assert_user_error(
        f"bad.conllu, line {line_number}", cause
    )
    is_annotation_error = "Y" in old
    expected_status = 0 if is_annotation_error else 2
    assert cli("predict", get_model_directory("parser"), path).status == expected_status


def test_evaluate_tagger_without_trees(cli, get_model_directory, tmp_path):
    path = tmp_path / "flat.conllu"
    path.write_text(make_conllu("ab", upos=["NEVER", "SEEN"]))
    assert cli("evaluate", get_model_directory("tagger"), path, "--json").json["score"] == 0


def test_train_words_equal_to_special_tokens(tmp_path):
    words = ["<unk>", "<pad>", "root", "0"]
    tags = ["<pad>", "root", "<unk>", "0"]
    relations = ["<unk>", "<pad>", "root", "root"]
    path = tmp_path / "odd.conllu"
    path.write_text(make_conllu(words, upos=tags, head=[2, 0, 2, 3], deprel=relations) * 30)
    (actual,) = mojiscope.train("parser", path, epochs=4).predict([words])
    assert (actual.tags, actual.heads, actual.relations) == (tags, [2, 0, 2, 3], relations)


@pytest.mark.parametrize(
    "text",
    [
        REORDERED,
        "# global.columns = UPOS FORM\n# text = owls #fly\nNOUN\towls\nVERB\t#fly\n",
        "# global.columns = FORM UPOS\n# a\tcomment\nowls\tNOUN\n#fly\tVERB\n",
        "# global.columns = ID FORM UPOS LEMMA XPOS FEATS HEAD DEPREL DEPS MISC\n"
        + make_conllu(["owls", "#fly"], lemma=["NOUN", "VERB"], upos=["owl", "fly"]),
        "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC CUT:OFF\n"
        + make_conllu(["owls", "#fly"], upos=["NOUN", "VERB"]),
    ],
    ids=range(5),
)
def test_read_follows_global_columns(tmp_path, text):
    (tmp_path / "train.conllup").write_text(text)
    assert mojiscope.read("tagger", tmp_path) == [(["owls", "#fly"], ["NOUN", "VERB"])]
    assert mojiscope.describe(tmp_path)[0].mean_word_length == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (REORDERED.replace("\tO", ""), "line 3: 4 tab-separated columns, where global.columns"),
        (REORDERED.replace("FORM", "WORD"), "line 1: global.columns must name FORM"),
        (REORDERED.replace("LEMMA", "UPOS"), "line 1: global.columns names a column twice"),
        (REORDERED.replace("UPOS", "XPOS"), "line 2: UPOS is missing"),
        (REORDERED.replace("\t2", "\t3"), "line 3: ID '3' is out of order"),
    ],
    ids=range(5),
)
def test_read_invalid_conllu_plus(tmp_path, text, cause):
    path = tmp_path / "a.conllup"
    path.write_text(text)
    with pytest.raises(mojiscope.UserError, match=cause):
        mojiscope.read("tagger", path)


def test_predict_keeps_extra_columns_and_appends_missing(cli, get_model_directory, tmp_path):
    (prediction,) = mojiscope.load(get_model_directory("parser")).predict([["owls", "#fly"]])
    cells = zip(prediction.tags, prediction.heads, prediction.relations, strict=True)
    first, second = ("\t".join(map(str, word)) for word in cells)
    unannotated = REORDERED.replace("NOUN", "_").replace("VERB", "_")
    path = tmp_path / "words"
    path.write_text(unannotated)
    assert cli("predict", get_model_directory("parser"), path, "-o", path).status == 0
    assert path.read_text() == (
        "# global.columns = FORM LEMMA ID MY:NER UPOS HEAD DEPREL\n"
        f"owls\towl\t1\tB-X\t{first}\n#fly\tfly\t2\tO\t{second}\n\n"
    )


def test_train_tagger_extra_column(cli, tmp_path):
    path = tmp_path / "a.conllup"
    path.write_text(REORDERED * 30)
    model = tmp_path / "model"
    mojiscope.train("tagger", path, out=model, column="MY:NER", **SMALL_SETTINGS["tagger"])
    blank = REORDERED.replace("B-X", "_").replace("\tO\t", "\t_\t")
    assert cli("predict", model, stdin=blank.encode()).out == REORDERED


def test_metric_of_misc_key_is_accuracy(cli, tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(make_conllu("ab", NER=["B-X", "O"]) * 10)
    model = tmp_path / "model"
    setting = "--set", "column=NER"
    log = cli("train", "tagger", path, "--out", model, *setting, "--set", "updates=1").err
    assert "dev accuracy" in log
    assert "dev NER" not in log
    assert cli("evaluate", model, path, "--json").json["metric"] == "accuracy"
    assert mojiscope.influence(model, path, probes="unseen").metric == "accuracy"
    (result,) = cli("score", "tagger", path, path, *setting, "--json").json
    assert result["signature"] == "accuracy|column:NER|words:gold"
    manifest = json.loads((model / "model.json").read_text())
    manifest["training"]["dev_metric"] = "NER"
    (model / "model.json").write_text(json.dumps(manifest))
    assert mojiscope.load(model).training.dev_metric == "accuracy"


def test_attach_roots_matches_attached_treebank(cli, get_model_directory, tmp_path):
    gold = tmp_path / "gold.conllu"
    gold.write_text(TWO_ROOTS * 4)
    attached = tmp_path / "attached.conllu"
    attached.write_text(ATTACHED * 4)
    option = "--set", "attach_roots=true"
    cli("score", "parser", gold, attached).assert_user_error("line 3", "--set attach_roots=true")
    assert cli("score", "parser", gold, attached, *option, "--json").json[0]["score"] == 100
    for command in "evaluate", "influence":
        expected = cli(command, get_model_directory("parser"), attached, "--json").json
        actual = cli(command, get_model_directory("parser"), gold, *option, "--json").json
        assert actual["score"] == expected["score"]
        assert "roots:attached" in actual["signature"]
    settings = SMALL_SETTINGS["parser"] | {"updates": 1}
    expected = mojiscope.train("parser", attached, **settings).training.fingerprint
    actual = mojiscope.train("parser", gold, attach_roots=True, **settings).training.fingerprint
    assert actual == expected


def test_study_plan_with_several_roots(cli, tmp_path):
    corpus = tmp_path / "posts"
    corpus.mkdir()
    for split in "train", "dev", "test":
        (corpus / f"{split}.conllu").write_text(TWO_ROOTS.replace("\ta\t", f"\t{split}\t") * 4)
    command = "study", corpus, "--task", "tagger", "--task", "parser", "--out", tmp_path / "study"
    cli(*command, "--dry-run").assert_user_error("--set attach_roots=true")
    assert cli(*command, "--dry-run", "--set", "attach_roots=true").status == 0


def test_read_attaches_several_roots(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(TWO_ROOTS)
    ((_, tree),) = mojiscope.read("parser", path, settings={"attach_roots": True})
    assert (tree.heads, tree.relations) == ([0, 1, 1, 3], ["root", "p", "parataxis", "q"])


def test_report_renames_saved_metric_of_misc_key(cli, tmp_path):
    study = shutil.copytree(FORMAT_1_DIRECTORY / "study", tmp_path / "study")
    for path in study.glob("runs/*.json"):
        path.write_text(path.read_text().replace('"UPOS', '"NER').replace('"upos"', '"NER"'))
    assert cli("report", study).status == 0
    table = pd.read_csv(study / "results.tsv", sep="\t")
    taggers = table[table["task"] == "tagger"]
    assert {*taggers["metric"], *taggers["dev_metric"]} == {"accuracy"}

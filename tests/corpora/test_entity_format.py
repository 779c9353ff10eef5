"""Reading and scoring files of entity tags."""

import gzip

import pytest
from helpers import make_conllu

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.tasks.registry import TASKS

EXPECTED = [
    (["Ann", "#", "1"], ["B-PER", "O", "O"]),
    (["#tag", "O", "Café"], ["O", "B-LOC", "I-LOC"]),
]


def format_file(row_template, header=""):
    lines = [header]
    for words, tags in EXPECTED:
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            lines.append(row_template.format(number=number, word=word, tag=tag) + "\n")
        lines.append("\n")
    return "".join(lines)


TWO_COLUMNS = format_file("{word}\t{tag}")
UNER = format_file("{number}\t{word}\t{tag}\tB-OTHER\t-", "# newdoc id = a\n# text = b\n")
CONLL_2003 = format_file("{word} NNP I-NP {tag}", "-DOCSTART- -X- -X- O\n\n")
FILES = {
    "tab": TWO_COLUMNS,
    "space": format_file("{word} {tag}", "# sent_id = 1\n"),
    "aligned": format_file(" {word:8}{tag} "),
    "trailing tab": format_file("{word}\t{tag}\t"),
    "tag first": format_file("{tag}\t{word}"),
    "CoNLL-2003": CONLL_2003,
    "Universal NER": UNER,
    "GermEval": format_file("{number}\t{word}\t{tag}\tO", "#\tsource\t[2009]\n"),
    "tab between sentences": TWO_COLUMNS.replace("\n\n", "\n\t\n\n"),
    "CRLF and a mark": "\ufeff" + TWO_COLUMNS.replace("\n", "\r\n").rstrip(),
    "NFD": TWO_COLUMNS.replace("é", "e\u0301"),
    "CoNLL-U": "".join(
        make_conllu(words, NER=["_" if tag == "O" else tag for tag in tags])
        for words, tags in EXPECTED
    ),
}


@pytest.fixture
def write_file(tmp_path):
    def write(text, name="data.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", FILES)
def test_read_layout(write_file, name):
    assert mojiscope.read("ner", write_file(FILES[name])) == EXPECTED


def test_read_chosen_columns(cli, write_file):
    path = write_file(CONLL_2003)
    first, _ = mojiscope.read("ner", path, settings={"token_column": 2, "tag_column": 3})
    assert first == (["NNP"] * 3, ["I-NP"] * 3)
    result = cli("describe", path, "--json")
    assert "tokens are column 1, and the tags are column 4" in result.err
    assert result.json[0]["words"] == 6
    (description,) = cli("describe", path, "--set", "token_column=2", "--json").json
    assert description["mean_word_length"] == len("NNP")
    cli("score", "ner", path, path, "--set", "tag_column=5").assert_user_error("has 4 columns")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO_COLUMNS.replace("I-LOC", "LOC"), "line 7: 'LOC' is not an entity tag"),
        (TWO_COLUMNS.replace("1\tO", "1"), "line 3: this line has 1 columns"),
        (TWO_COLUMNS.replace("Ann", ""), "line 1: the token is empty"),
        (format_file("{word}\tNOUN"), "no column of entity tags"),
        (format_file("{word}\tO"), "no entity"),
        (make_conllu("ab"), "misc_key"),
        ("\n", "is empty"),
        ("a\tB-X\n" * 5001, "line 5001: this sentence is longer"),
    ],
    ids=["tag", "width", "token", "no tags", "no entities", "no key", "empty", "long"],
)
def test_read_invalid_file(write_file, text, message):
    with pytest.raises(mojiscope.UserError, match=message):
        mojiscope.read("ner", write_file(text))


@pytest.mark.parametrize(
    "names",
    [
        ("eng.train", "eng.testa", "eng.testb"),
        ("train.txt", "valid.txt", "test.txt", "test.pred.txt"),
        ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
    ],
)
def test_open_corpus_split_names(tmp_path, names):
    for index, name in enumerate(names):
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(f"w{index} B-X\n".encode()))
    for index, split in enumerate(["train", "dev", "test"]):
        assert mojiscope.read("ner", tmp_path, split) == [([f"w{index}"], ["B-X"])]


def test_open_corpus_ambiguous_split(write_file, tmp_path):
    for name in "train.bio", "test.a", "test.b":
        write_file(TWO_COLUMNS, name)
    with pytest.raises(mojiscope.UserError, match="ambiguous"):
        mojiscope.read("ner", tmp_path)


@pytest.mark.parametrize(
    "system_template",
    [
        "{word} {tag}",
        "{number}\t{word}\t{tag}\tB-OTHER\t-",
        "{number}\t{word}\tO\tB-OTHER\t-\t{tag}",
    ],
    ids=["two columns", "replaced column", "added column"],
)
def test_score_finds_system_column(write_file, system_template):
    system_path = write_file(format_file(system_template).replace("I-LOC", "O"), "system")
    (evaluation,) = mojiscope.score("ner", write_file(UNER), system_path)
    assert (evaluation.metric, evaluation.score) == ("F1", 50)


def test_score_gold_and_system_in_one_file(write_file):
    path = write_file("a B-X B-X\nb B-X O\n")
    (evaluation,) = mojiscope.score("ner", path, path, settings={"tag_column": 2})
    assert evaluation.scores == pytest.approx({"F1": 200 / 3, "precision": 100, "recall": 50})


def test_score_different_words(cli, write_file):
    system_path = write_file(TWO_COLUMNS.replace("Café", "Cafe"), "system")
    cli("score", "ner", write_file(UNER), system_path).assert_user_error("line 7", "words differ")


@pytest.mark.parametrize("marker", ["-DOCSTART- O\n\n", "-DOCSTART- O\n", "# newdoc id = a\n"])
def test_read_examples_documents(write_file, marker):
    task = TASKS["ner"]
    corpus = task.open_corpus(write_file((marker + "a B-X\n\nb O\n\n") * 2), ReadOptions())
    examples = task.read_examples(corpus, "test", task.presets["default"], training=False)
    first, second, third, fourth = (example.target.cluster for example in examples)
    assert first == second != third == fourth

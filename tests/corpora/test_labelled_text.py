"""Reading labelled sentences and a classifier's output, and describing them."""

import csv
import gzip
import io
import json
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mojiscope
from mojiscope.corpora.word_splitting import split_text

ROWS = [("Un café, merci.", "pos"), ("水です", "neg"), ("# 1", "pos")]
TSV = "".join(f"{text}\t{label}\n" for text, label in ROWS)
CLEAN = f"text\tlabel\n{TSV}"
JSON_LINES = "".join(json.dumps({"label": label, "text": text}) + "\n" for text, label in ROWS)
CSV = 'text,label\n"Un café, merci.",pos\n水です,neg\n# 1,pos\n'


def write_file(directory, name, content):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_rows(directory, name, content, **settings):
    return mojiscope.read("classifier", write_file(directory, name, content), settings=settings)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", CLEAN),
        ("a.csv", CSV),
        ("a.jsonl", JSON_LINES),
        ("json.txt", JSON_LINES),
        ("csv.txt", CSV),
        ("semicolons.csv", "sep=;\n" + CLEAN.replace("\t", ";") + ";\n"),
        ("windows.tsv", "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\r\n"),
        ("utf-16.tsv", CLEAN.strip().encode("utf-16")),
        ("漢 字.tsv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("decomposed.tsv", normalize("NFD", CLEAN)),
        ("joined.tsv", CLEAN.replace("# 1", "\ufefftext\tlabel\n# 1")),
        ("no-header.tsv", TSV),
        ("no-header-reversed.tsv", "".join(f"{label}\t{text}\n" for text, label in ROWS)),
        ("one-known-name.tsv", f"Sentence\tpolarity\n{TSV}"),
        ("other-order.tsv", "id\tCategory\ttext\n" + "".join(f"7\t{y}\t{x}\n" for x, y in ROWS)),
    ],
    ids=lambda value: value if str(value).count("\n") == 0 and isinstance(value, str) else "",
)
def test_read_variant_equals_clean_file(tmp_path, name, content):
    assert read_rows(tmp_path, name, content) == ROWS


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_read_quoted_fields_written_by_csv_module(tmp_path, name, separator):
    rows = [('a\tb "c"', "x"), ("one\n\ntwo\tthree,", "y, z"), ("a\u2028b\x85c", "<unk>")]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("text", "label"), *rows])
    assert read_rows(tmp_path, name, buffer.getvalue()) == rows


def test_read_tsv_with_unescaped_quotes(tmp_path):
    rows = [('"Open', "x"), ('"Hi," she said', "y"), ('close"', "x")]
    content = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    assert read_rows(tmp_path, "a.tsv", content) == rows


def test_read_tsv_with_quotation_over_several_rows(tmp_path):
    rows = [('"Open', "x"), ("middle", "y"), ('close"', "x")]
    content = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    assert read_rows(tmp_path, "a.tsv", content) == rows


@pytest.mark.parametrize("row_template", ["{text}\t{label}\n", "{label}\t{text}\n"])
@pytest.mark.parametrize("label", ["review", "answer"])
def test_read_without_header_first_label_is_column_name(tmp_path, row_template, label):
    rows = [("a", label), ("b", "news"), ("c", label)]
    content = "".join(row_template.format(text=text, label=label) for text, label in rows)
    assert read_rows(tmp_path, "a.tsv", content) == rows


def test_read_numeric_labels_equally_in_all_formats(tmp_path):
    expected = [("a", "0"), ("b", "1"), ("c", "2.5")]
    assert read_rows(tmp_path, "a.csv", "text,label\na,0\nb,1.0\nc, 2.5\n") == expected
    records = [{"text": "a", "label": 0}, {"text": "b", "label": 1.0}, {"text": "c", "label": 2.5}]
    assert read_rows(tmp_path, "a.jsonl", "\n".join(map(json.dumps, records))) == expected


def test_read_chosen_columns(tmp_path):
    content = "text,Title,stars\nlong,short,5\n"
    by_name = read_rows(tmp_path, "a.csv", content, text_column="title", label_column="stars")
    assert by_name == [("short", "5")]
    assert read_rows(tmp_path, "b.csv", "1,2,c\n", text_column=3, label_column=1) == [("c", "1")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,phrase,stars\n1,a,5\n", "1 'id', 2 'phrase', 3 'stars'.*text_column="),
        ("a.csv", "phrase,stars\na,5\nb,5\n", "no recognizable text column"),
        ("a.csv", "id,label\n1,x\n", "no recognizable text column"),
        ("a.csv", "id,text,stars\n1,a,5\n", "no recognizable label column"),
        ("a.csv", "text,label\na,x\nb,c,y\n", "line 3: this row has 3 columns"),
        ("a.csv", 'text,label\n"a\nb",x\n"c,y\n', "line 4: a quoted field"),
        ("a.tsv", "text\tlabel\na\tx\nb\n", "line 3: this row has 1 columns"),
        ("a.tsv", "text\tlabel\na\tx\nb\t \n", "line 3: the label is empty"),
        ("a.tsv", "text\tlabel\n\tx\n", "text of .* is missing"),
        ("a.tsv", "text\tlabel\n", "is empty"),
        ("a.tsv", "", "is empty"),
        ("a.tsv", f"text\tlabel\n{'a' * 100_001}\tx\n", "line 2: the text is longer"),
        ("a.tsv", CLEAN.encode("euc-jp"), "line 2: .*encoding="),
        ("a.jsonl", JSON_LINES + "{\n", "line 4: this is not a JSON object"),
        ("a.jsonl", JSON_LINES + '{"text": "a"}', "line 4: this object has no key 'label'"),
        ("a.jsonl", '{"text": "a", "label": [1, 2]}', "line 1: 'label' must be one"),
        ("a.jsonl", '{"text": "\\ud800", "label": 1}', "line 1: 'text' must be one valid"),
        ("a.conllu", "1\ta" + "\t_" * 8, "is CoNLL-U"),
    ],
    ids=lambda value: "",
)
def test_read_invalid_file_names_cause(tmp_path, name, content, message):
    with pytest.raises(mojiscope.UserError, match=message):
        read_rows(tmp_path, name, content)


def test_open_corpus_finds_splits_and_refuses_ambiguous_ones(tmp_path):
    write_file(tmp_path, "sst_validation.jsonl", JSON_LINES)
    assert mojiscope.read("classifier", tmp_path, "dev") == ROWS
    write_file(tmp_path, "dev.csv", CSV)
    with pytest.raises(mojiscope.UserError, match="ambiguous"):
        mojiscope.read("classifier", tmp_path, "dev")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "pos\nneg\nneg\n\n"),
        ("a.csv", "pos\nneg\n\n"),
        ("a.tsv", "pos\t0.9000\nneg\t1.0000\nneg\t0.5000\n"),
        ("header.txt", "prediction\npos\nneg\nneg\n"),
        ("a.csv", "id,label,prediction\n1,pos,pos\n2,neg,neg\n3,pos,neg\n"),
        ("a.tsv", CLEAN.replace("1\tpos", "1\tneg")),
        ("a.txt", JSON_LINES.replace("pos", "new", 1)),
    ],
    ids=lambda value: "",
)
def test_score_reads_system_formats(tmp_path, name, content):
    gold = write_file(tmp_path, "gold.csv", CSV)
    (evaluation,) = mojiscope.score("classifier", gold, write_file(tmp_path, name, content))
    assert evaluation.score == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [("pos\nneg\n", "has 2 labels, and .* has 3"), (CLEAN.replace("水", "火"), "line 3: the text")],
    ids=["count", "text"],
)
def test_score_refuses_misaligned_system(tmp_path, content, message):
    gold = write_file(tmp_path, "gold.csv", CSV)
    with pytest.raises(mojiscope.UserError, match=message):
        mojiscope.score("classifier", gold, write_file(tmp_path, "system.txt", content))


def test_score_without_header_reads_float_labels(tmp_path):
    gold = write_file(tmp_path, "gold.tsv", "a\t1.0\nb\t0.0\nc\t1.0\nd\t0.0\n")
    table = write_file(tmp_path, "table.tsv", "a\t1.0\nb\t1.0\nc\t0.0\nd\t0.0\n")
    confident = write_file(tmp_path, "confident.tsv", "1\t1.0\n" * 3 + "0\t1.0\n")
    evaluations = mojiscope.score("classifier", gold, table, confident)
    assert [evaluation.score for evaluation in evaluations] == [50, 75]


def test_score_explains_disjoint_labels(cli, tmp_path):
    result = cli("score", "classifier", write_file(tmp_path, "a.csv", CSV), "-", stdin=b"1\n0\n1\n")
    assert "('neg', 'pos')" in result.err
    assert "('0', '1')" in result.err


@pytest.mark.parametrize(
    ("text", "expected_length"),
    [
        ("The dog's bone, 3.5 kg.", (3 + 5 + 4 + 3 + 2) / 5),
        ("東京 は 大きい", 2),
        ("ฉัน ชอบ กิน ข้าว", 13 / 4),
        ("東京は大きい、とても。", None),
        ("ฉันชอบกินข้าว มากที่สุด", None),
        ("東 京 は 大 き い", None),
        ("thespacesofthissentencewereremoved", None),
    ],
    ids=lambda value: "",
)
def test_describe_gives_word_length_only_for_words(tmp_path, text, expected_length):
    path = write_file(tmp_path, "a.tsv", f"text\tlabel\n{text}\tx\n")
    (description,) = mojiscope.describe(path, task="classifier")
    assert description.mean_word_length == pytest.approx(expected_length)


def test_split_text_keeps_graphemes_whole():
    text = split_text(" l'été,\xa0👩‍👩‍👧! می\u200cروم 1,000\u3000கிளி")
    assert text.tokens == ["l'été", ",", "👩‍👩‍👧", "!", "می\u200cروم", "1,000", "கிளி"]
    masked = text.replace_channel("chars", list("abcdefg"))
    assert masked.join_channel("chars") == "ab\xa0cd e f\u3000g"


@given(st.text("aA1²é水ก_.,-' \n\r\t\0\x1c\x85\xa0\u0301\u200b\u200d\u0600👩"))
def test_split_text_loses_only_spaces(raw_text):
    text = split_text(raw_text)
    expected = normalize("NFC", raw_text).replace("\u200b", "").split()
    assert "".join("".join(text.tokens).split()) == "".join(expected)
    assert text.raw.startswith(text.join_channel("chars"))

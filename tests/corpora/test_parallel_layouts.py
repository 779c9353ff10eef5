"""The file layouts of parallel text."""

from unicodedata import normalize

import pytest
from parallel_samples import CHINESE_LINES, JAPANESE_LINES, PAIRS, write_files

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.parallel import open_parallel, read_parallel

TSV_ROWS = list(map("\t".join, PAIRS))
REVERSED_PAIRS = [(target, source) for source, target in PAIRS]


def quote_cell(cell):
    return '"' + cell.replace('"', '""') + '"'


@pytest.mark.parametrize(("pair", "expected"), [("ja-zh", PAIRS), ("zh-ja", REVERSED_PAIRS)])
@pytest.mark.parametrize(
    "files",
    [
        {"train.ja": JAPANESE_LINES, "train.zh": [*CHINESE_LINES, "", ""]},
        {
            "train.ja-zh.ja": [normalize("NFD", line) + " " for line in JAPANESE_LINES],
            "train.ja-zh.zh": CHINESE_LINES,
        },
        {"train.tsv": TSV_ROWS},
        {"train.tsv": [f"{chinese}\t{japanese}\t" for japanese, chinese in PAIRS]},
        {"train.tsv": ["JA\tZH", TSV_ROWS[0], '"""火""です"\t火', TSV_ROWS[2]]},
        {"train.tsv": ["\t".join(map(quote_cell, row)) for row in PAIRS]},
        {"train/train.txt": [f"id-1 ||| {japanese} ||| {chinese}" for japanese, chinese in PAIRS]},
    ],
)
def test_read_parallel_supports_layout_in_both_directions(tmp_path, files, pair, expected):
    corpus = open_parallel(write_files(tmp_path, files), ReadOptions(pair=pair))
    actual = [(text.tokens, target.text) for text, target in read_parallel(corpus, "train")]
    assert actual == expected


@pytest.mark.parametrize(
    ("files", "phrases"),
    [
        ({"train.ja": JAPANESE_LINES, "train.zh": CHINESE_LINES[:2]}, ["has 3 lines", "has 2"]),
        ({"train.tsv": ["あ\t啊", "い\tろ\t哈"]}, ["line 2", "one tab"]),
        ({"train/train.txt": ["1 ||| あ ||| 啊", "2 ||| a ||| b ||| c"]}, ["line 2"]),
        (
            {"train.ja": ["こ れ は 水"] * 3, "train.zh": CHINESE_LINES},
            ["split into characters", "--spaced"],
        ),
        ({"train.ja": ["あ" * 300] * 3, "train.zh": CHINESE_LINES}, ["no pair left", "3 longer"]),
        (
            {
                "train.ja": JAPANESE_LINES,
                "train.zh": CHINESE_LINES,
                "train.b.ja": JAPANESE_LINES,
                "train.b.zh": CHINESE_LINES,
            },
            ["train.b.ja", "train.ja"],
        ),
        (
            {"train.ja": ["関 数 printf を 呼 び 出 す"] * 3, "train.zh": CHINESE_LINES},
            ["--spaced"],
        ),
        ({"train.en": JAPANESE_LINES, "train.zh": CHINESE_LINES}, ["no parallel text"]),
    ],
)
def test_train_rejects_invalid_parallel_text(cli, tmp_path, files, phrases):
    corpus = write_files(tmp_path, files)
    result = cli("train", "translator", corpus, "--pair", "ja-zh", "--out", tmp_path / "model")
    result.assert_user_error(*phrases)


def test_read_skips_header_without_pair(tmp_path):
    write_files(tmp_path, {"train.tsv": ["ja\tzh", *TSV_ROWS]})
    assert mojiscope.read("translator", tmp_path) == PAIRS

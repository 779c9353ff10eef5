"""Parallel corpora: line ends, headers, direction, layouts, encodings and segmented text."""

import gzip

import pytest
from helpers import SMALL_SETTINGS, make_set_options

import mojiscope
from mojiscope import UserError

EN_ZH = [("I have one pear.", "我有一个梨。"), ("It is raining.", "下雨了。"), ("Go.", "走。")]
EN_DE = [("I have one pear.", "Ich habe eine Birne."), ("It is big.", "Es ist groß.")]
JA_ZH = [(f"りんごが{digit}個あります。", f"有{digit}个苹果。") for digit in "一二三四五六七八九十"]
ONE_UPDATE = SMALL_SETTINGS["translator"] | {"updates": 1, "features": ""}


def swap_sides(pairs):
    return [pair[::-1] for pair in pairs]


def write_rows(path, rows, encoding="utf-8"):
    lines = (row if isinstance(row, str) else "\t".join(row) for row in rows)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))
    return path


def write_sides(directory, pairs, codes, encodings=("utf-8", "utf-8")):
    for code, side, encoding in zip(codes, zip(*pairs, strict=True), encodings, strict=True):
        write_rows(directory / f"train.{code}", side, encoding)
    return directory


def read_pairs(path, pair=None, split="train", **options):
    return mojiscope.read("translator", path, split, pair=pair, **options)


def test_read_stray_cr_keeps_alignment(tmp_path):
    pairs = [list(pair) for pair in JA_ZH]
    pairs[1][0] = "りんごが\r二個あります。"
    pairs[8][1] = "有九个\r苹果。"
    assert read_pairs(write_sides(tmp_path, pairs, ["ja", "zh"]), "ja-zh") == JA_ZH


def test_predict_stray_cr_keeps_line_count(cli, get_model_directory):
    output = cli(
        "predict", get_model_directory("translator"), stdin="溝と\r林。\n溝と林。\r\r\n".encode()
    ).out
    assert output == "河树。\n河树。\n"


def test_predict_python_string_with_line_breaks(get_model_directory):
    model = mojiscope.load(get_model_directory("translator"))
    expected, *actual = model.annotate(["溝と林。", "溝と\n林。", "溝\r\nと林。\r"])
    assert len(actual) == 2
    for prediction in actual:
        assert dict(prediction.candidates) == pytest.approx(dict(expected.candidates), abs=1e-4)


@pytest.mark.parametrize(
    "header",
    [
        ("English", "German"),
        ("english", "Deutsch"),
        ("Englisch", "Deutsch"),
        ("英語", "ドイツ語"),
        ("en_US", "de-DE"),
        ("eng_Latn", "deu_Latn"),
        ("text_en", "text_de"),
        ('"English text"', '"German text"'),
        ("Source (en)", "Target (de)"),
    ],
)
def test_header_languages_decide_direction(tmp_path, header):
    path = write_rows(tmp_path / "train.tsv", [header, *EN_DE])
    assert read_pairs(path) == read_pairs(path, "en-de") == EN_DE
    assert read_pairs(path, "de-en") == swap_sides(EN_DE)


@pytest.mark.parametrize(
    "header", [("target", "source"), ("tgt", "src"), ("Translation", "English")]
)
@pytest.mark.parametrize("pair", [None, "en-de"])
def test_header_roles_decide_direction(tmp_path, header, pair):
    path = write_rows(tmp_path / "train.tsv", [header, *swap_sides(EN_DE)])
    assert read_pairs(path, pair) == EN_DE


@pytest.mark.parametrize(
    "row", [("English", "Englisch"), ("No", "Ja"), ("Go.", "Geh."), ("the", "der"), ("So", "So")]
)
def test_header_detection_keeps_data_row(tmp_path, row):
    path = write_rows(tmp_path / "train.tsv", [row, *EN_DE])
    assert read_pairs(path, "en-de") == [row, *EN_DE]


def test_header_below_title(tmp_path):
    rows = ["Glossary", "Version 2\t", "", ("German", "English"), *swap_sides(EN_DE)]
    assert read_pairs(write_rows(tmp_path / "train.tsv", rows), "en-de") == EN_DE


def test_header_repeated_by_concatenation(tmp_path):
    rows = [("en", "de"), *EN_DE, ("de", "en"), *swap_sides(EN_DE)]
    assert read_pairs(write_rows(tmp_path / "train.tsv", rows)) == EN_DE * 2


@pytest.mark.parametrize(
    ("header", "pairs"), [([("ja", "zh")], JA_ZH), ([("en", "de")], EN_DE), ([], EN_ZH)]
)
def test_splits_agree_without_pair(tmp_path, header, pairs):
    write_rows(tmp_path / "train.tsv", header + pairs)
    write_rows(tmp_path / "test.tsv", swap_sides(header + pairs))
    assert read_pairs(tmp_path) == read_pairs(tmp_path, split="test") == pairs


@pytest.mark.parametrize("header", [[], [("source", "target")]])
def test_scripts_decide_direction(tmp_path, header):
    path = write_rows(tmp_path / "train.tsv", header + EN_ZH)
    assert read_pairs(path, "zh-en") == swap_sides(EN_ZH)


@pytest.mark.parametrize(
    ("header", "pair", "cause"),
    [(("en", "zh"), "ja-zh", "do not match"), (("zh", "en"), "en-zh", "swapped")],
)
def test_header_contradiction(tmp_path, header, pair, cause):
    with pytest.raises(UserError, match=cause):
        read_pairs(write_rows(tmp_path / "train.tsv", [header, *EN_ZH]), pair)


@pytest.mark.parametrize(("pairs", "codes"), [(JA_ZH, ["zh", "ja"]), (EN_ZH, ["zh", "en"])])
def test_paired_files_swapped(tmp_path, pairs, codes):
    with pytest.raises(UserError, match="swapped"):
        read_pairs(write_sides(tmp_path, pairs, codes), "-".join(codes))


def test_train_logs_direction(cli, tmp_path):
    path = write_rows(tmp_path / "train.tsv", [("English", "Chinese"), *EN_ZH])
    options = "--pair", "zh-en", "--out", tmp_path / "model", *make_set_options(ONE_UPDATE)
    log = cli("train", "translator", path, *options).err
    assert "zh-en, as in '我有一个梨。' -> 'I have one pear.'" in log
    assert "|tok:13a|" in cli("evaluate", tmp_path / "model", path, "--json").json["signature"]


def test_evaluate_without_pair_follows_training_script(tmp_path):
    path = write_rows(tmp_path / "a.tsv", EN_ZH)
    model = mojiscope.train("translator", path, **ONE_UPDATE)
    swapped = write_rows(tmp_path / "b.tsv", [("zh", "en"), *swap_sides(EN_ZH)])
    assert model.evaluate(swapped).scores == model.evaluate(path).scores
    with pytest.raises(UserError, match="reads Latin script"):
        model.evaluate(swapped, pair="zh-en")


@pytest.mark.parametrize(
    "rows",
    [
        [(*pair, f"CC-BY 2.0 (France) Attribution: tatoeba.org #{len(pair[0])}") for pair in EN_ZH],
        [(*pair, "licence note 1") for pair in EN_ZH],
        [("12", english, "345", chinese) for english, chinese in EN_ZH],
        [("doc-1", *pair) for pair in EN_ZH],
        [("id", "zh", "de", "en"), *(("1", chinese, "x", english) for english, chinese in EN_ZH)],
    ],
    ids=["attribution", "licence", "four columns", "identifier", "three languages"],
)
def test_table_with_extra_columns(tmp_path, rows):
    path = write_rows(tmp_path / "pairs.txt", rows)
    assert read_pairs(path, "en-zh") == EN_ZH
    assert read_pairs(path, "zh-en") == swap_sides(EN_ZH)


@pytest.mark.parametrize(
    ("rows", "line_number"),
    [
        ([("I\thave", "我有"), *EN_ZH], 1),
        ([*EN_ZH, ("I", "我\t有")], 4),
        ([("I\thave", "我有")], 1),
        ([*((*pair, "CC-BY") for pair in EN_ZH), ("I\thave", "我有", "CC-BY")], 4),
    ],
)
def test_table_stray_tab(tmp_path, rows, line_number):
    with pytest.raises(UserError, match=f"line {line_number}: .*separator"):
        read_pairs(write_rows(tmp_path / "train.tsv", rows), "en-zh")


TMX = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="ja-JP"/><body>
<tu><tuv xml:lang="EN"><seg>Press <bpt i="1">&lt;b></bpt>Q&amp;A<ept i="1">&lt;/b></ept>
   now.</seg></tuv>
<tuv xml:lang="ja-JP"><note>注</note>
<seg><hi>質問</hi>を<!-- x --><ph>{{1}}</ph>押す。</seg></tuv></tu>
</body></tmx>
"""


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "Shift_JIS"])
def test_tmx_inline_markup(tmp_path, encoding):
    content = TMX.format(encoding=encoding).encode(encoding)
    (tmp_path / "train.tmx.gz").write_bytes(gzip.compress(content))
    expected = [("質問を押す。", "Press Q&A now.")]
    assert read_pairs(tmp_path) == expected
    assert read_pairs(tmp_path, "en-ja") == swap_sides(expected)
    with pytest.raises(UserError, match="ja_jp, en"):
        read_pairs(tmp_path, "ja-zh")


def test_tmx_entity_or_truncation(tmp_path):
    content = TMX.format(encoding="UTF-8")
    path = tmp_path / "pairs.tmx"
    declared = content.replace('SYSTEM "tmx14.dtd"', '[<!ENTITY name "text">]')
    path.write_text(declared.replace("押す", "&name;"))
    with pytest.raises(UserError, match="line 7: the entity &name;"):
        read_pairs(path)
    path.write_text(content[:-10])
    with pytest.raises(UserError, match="line 8: this is not valid XML"):
        read_pairs(path)


@pytest.mark.parametrize(
    ("pairs", "encoding"),
    [(swap_sides([(chinese, "groß") for _, chinese in EN_ZH]), "latin-1"), (JA_ZH, "shift_jis")],
)
def test_paired_files_in_two_encodings(tmp_path, pairs, encoding):
    write_sides(tmp_path, pairs, ["aa", "zh"], [encoding, "utf-8"])
    with pytest.raises(UserError, match=r"train\.zh is valid UTF-8.*SOURCE,TARGET"):
        read_pairs(tmp_path, "aa-zh", encoding=encoding)
    assert read_pairs(tmp_path, "aa-zh", encoding=f"{encoding},utf-8") == pairs


def test_word_segmented_source(cli, tmp_path):
    sources = [f"机 の 上 に 本 が {digit} 冊 ある 。" for digit in "一二三四五六七八九十"]
    write_sides(tmp_path, [(source, "books on the desk .") for source in sources], ["ja", "en"])
    model = mojiscope.train("translator", tmp_path, pair="ja-en", out=tmp_path / "m", **ONE_UPDATE)
    assert model.predictor.vocabulary.words[" "] == 9 * 9  # one pair is held out
    lines = ["机 の 上 に 本 が ある 。", "本 は 机 の 上 。"]
    output = cli("predict", tmp_path / "m", stdin="\n".join(lines).encode()).out
    assert output.splitlines() == model.predict(lines)
    assert model.evaluate(tmp_path, "train").sentences == 10
    characters = " ".join("机の上に本がある。" * 4)
    cli("predict", tmp_path / "m", stdin=characters.encode()).assert_user_error(
        "split into characters"
    )

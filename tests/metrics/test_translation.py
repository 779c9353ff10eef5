"""Scoring translations: tokenizers, subwords, encodings and options."""

import importlib.util

import jieba
import pytest
import sacrebleu
from helpers import make_conllu
from parallel_samples import write_lines

import mojiscope
from mojiscope.corpora.examples import Translation
from mojiscope.tasks.registry import get_task

RUSSIAN = [
    "Вчера вечером наша соседка испекла большой пирог",
    "Старый рыбак медленно чинил свою длинную сеть",
    "Маленькие дети весело играли около школьного забора",
]
RUSSIAN_ONE_WORD_OFF = [
    "Вчера вечером наша соседка приготовила большой пирог",
    "Старый рыбак медленно чинил свою огромную сеть",
    "Маленькие дети весело играли около деревянного забора",
]
ENGLISH = ["the gardener watered the tomatoes today", "our neighbours painted their kitchen green"]
GERMAN = ["Die Größe der Straße ändert sich später.", "Er möchte über die Brücke gehen."]
CHINESE = ["我们今天在北京大学学习。", "他昨天晚上去了图书馆。"]
SAMPLES = {
    "de": (GERMAN, ["Die Größe der Gasse ändert sich später.", "Er möchte über die Brücke."]),
    "ja": (["今日は図書館で本を読みました。"], ["昨日は図書館で雑誌を読みました。"]),
    "th": (["วันนี้ฉันไปโรงเรียนกับเพื่อน"], ["เมื่อวานฉันไปโรงเรียนกับแม่"]),
    "ko": (["나는 오늘 도서관에서 책을 많이 읽었다."], ["나는 오늘 도서관에서 책을 조금 읽었다."]),
}


@pytest.fixture
def run_score(cli, tmp_path):
    def run_command(gold, system, *options):
        gold_path = write_lines(tmp_path / "gold", gold)
        system_path = write_lines(tmp_path / "system", system)
        return cli("score", "translator", gold_path, system_path, *options, "--json")

    return run_command


def test_metrics_match_sacrebleu(run_score, tmp_path):
    gold = [
        "如果提供此参数，那么服务器的响应会以文本方式设置。",
        "以前，会忽略 return 值𠮷𠮷。",
        "他来到了北京大学。",
    ]
    system = ["如果提供这个参数，服务器的响应会以文本方式保存。", "以前会忽略 return 值𠮷。", ""]
    segmenter = jieba.Tokenizer()
    segmenter.tmp_dir = tmp_path
    gold_words = [" ".join(segmenter.cut(line)) for line in gold]
    system_words = [" ".join(segmenter.cut(line)) for line in system]
    expected = {
        "BLEU": sacrebleu.corpus_bleu(system_words, [gold_words], tokenize="none").score,
        "charBLEU": sacrebleu.corpus_bleu(system, [gold], tokenize="char").score,
        "chrF": sacrebleu.corpus_chrf(system, [gold]).score,
    }
    (result,) = run_score(gold, system).json
    assert result["scores"] == pytest.approx(expected)
    assert 0 < result["score"] == result["scores"]["BLEU"]
    assert "tok:jieba" in result["signature"]
    run_score(gold, system[:1]).assert_user_error("3 lines", "has 1")


@pytest.mark.parametrize("pair", ["en-ru", "eng-rus", "src-tgt", None])
def test_bleu_russian_target(tmp_path, pair):
    reversed_lines = [" ".join(line.split()[::-1]) for line in RUSSIAN]
    gold = write_lines(tmp_path / "gold", RUSSIAN)
    similar_system = write_lines(tmp_path / "similar", RUSSIAN_ONE_WORD_OFF)
    reversed_system = write_lines(tmp_path / "reversed", reversed_lines)
    results = mojiscope.score("translator", gold, similar_system, reversed_system, pair=pair)
    assert [round(result.score, 2) for result in results] == [59.69, 4.69]


@pytest.mark.parametrize("has_pair", [True, False])
@pytest.mark.parametrize(
    ("language", "tokenizer"), [("de", "13a"), ("ko", "13a"), ("ja", "char"), ("th", "char")]
)
def test_bleu_equals_sacrebleu(run_score, language, tokenizer, has_pair):
    gold, system = SAMPLES[language]
    options = ["--pair", f"en-{language}"] if has_pair else []
    (result,) = run_score(gold, system, *options).json
    metric = sacrebleu.BLEU(tokenize=tokenizer)
    assert result["score"] == pytest.approx(metric.corpus_score(system, [gold]).score, abs=1e-9)
    assert result["signature"] == f"BLEU|{metric.get_signature()}"


@pytest.mark.parametrize("pair", ["ja-zh", "ja-cmn", "ja-zh_TW", "ja-ch", "a-b", None])
def test_bleu_chinese_target_keeps_jieba(tmp_path, pair):
    gold = write_lines(tmp_path / "gold", ["调用 addEventListener 方法来注册事件。", *CHINESE])
    system = write_lines(tmp_path / "system", ["使用 addEventListener 方法注册事件。", *CHINESE])
    (result,) = mojiscope.score("translator", gold, system, pair=pair)
    assert result.score == 75.66101398074142  # the value in saved studies
    assert "|eff:no|tok:jieba-0.42.1|smooth:exp|" in result.signature


def test_bleu_kanji_only_japanese_follows_pair(run_score):
    (result,) = run_score(["東京都立図書館"], ["東京都立美術館"], "--pair", "zh-ja").json
    assert "|tok:char|" in result["signature"]


@pytest.mark.parametrize("tokenizer", ["intl", "none", "zh", "char"])
def test_tokenize_option_names_sacrebleu_tokenizer(run_score, tokenizer):
    gold, system = SAMPLES["de"]
    (result,) = run_score(gold, system, "--tokenize", tokenizer).json
    expected = sacrebleu.corpus_bleu(system, [gold], tokenize=tokenizer).score
    assert result["score"] == pytest.approx(expected)
    assert f"|tok:{tokenizer}|" in result["signature"]


def test_tokenize_option_unknown(run_score):
    run_score(GERMAN, GERMAN, "--tokenize", "moses").assert_user_error("moses", "13a")


@pytest.mark.skipif(bool(importlib.util.find_spec("MeCab")), reason="MeCab is installed")
def test_tokenize_option_missing_package(run_score):
    result = run_score(GERMAN, GERMAN, "--tokenize", "ja-mecab")
    result.assert_user_error("ja-mecab", "sacrebleu[ja]")


@pytest.mark.parametrize(
    ("gold", "system"),
    [
        (ENGLISH, ["the garden@@ er water@@ ed the tomato@@ es today", ENGLISH[1]]),
        (ENGLISH, ["the garden ##er water ##ed the tomato ##es today", ENGLISH[1]]),
        (ENGLISH, ["the garden￭ er water ￭ed the tomatoes today", ENGLISH[1]]),
        (ENGLISH[:1], ["▁the ▁garden er ▁water ed ▁the ▁tomato es ▁today"]),
        (["the garden@@ er water@@ ed the tomato@@ es today"], ENGLISH[:1]),
        (CHINESE, ["我们 今天 在 北京@@ 大学 学习 。", "他 昨天 晚上 去 了 图书@@ 馆 。"]),
        (["我们 今天 在 北京 大学 学习 。", "他 昨天 晚上 去 了 图书馆 。"], CHINESE),
    ],
)
def test_score_joins_subwords(run_score, gold, system):
    (result,) = run_score(gold, system).json
    assert result["scores"] == pytest.approx({"BLEU": 100, "charBLEU": 100, "chrF": 100})


def test_score_keeps_literal_markers(run_score):
    gold = ["## Usage of @@iterator and @@ -1 +1 @@ here", "a bar ▁ is low", *ENGLISH]
    system = [line.replace("Usage", "Use") for line in gold]
    (result,) = run_score(gold, system).json
    assert result["score"] == pytest.approx(sacrebleu.corpus_bleu(system, [gold]).score)


def test_score_one_side_split_into_characters(run_score):
    with_boundaries = [" ".join(line.replace(" ", "▁")) for line in ENGLISH]
    without_boundaries = [" ".join(line.replace(" ", "")) for line in ENGLISH]
    run_score(ENGLISH, with_boundaries).assert_user_error("--spaced")
    assert run_score(ENGLISH, with_boundaries, "--spaced").json[0]["score"] == pytest.approx(100)
    result = run_score(ENGLISH, without_boundaries, "--spaced")
    result.assert_user_error("system", "word boundaries")


def test_score_encoding_is_for_gold_only(cli, tmp_path):
    gold = write_lines(tmp_path / "gold", GERMAN, "latin-1")
    system = write_lines(tmp_path / "system", GERMAN)
    command = "score", "translator", "--json", "--encoding", "latin-1", gold
    assert cli(*command, system).json[0]["score"] == pytest.approx(100)
    cli(*command, gold).assert_user_error("line 1", "--system-encoding")
    assert cli(*command, gold, "--system-encoding", "latin-1").json[0]["score"] > 99.99
    result = cli(*command, system, "--system-encoding", "latin-1")
    result.assert_user_error("UTF-8", "--system-encoding")


def test_score_system_encoding_differs_from_gold(cli, tmp_path):
    lines = ["un bel été à côté"]
    gold = write_lines(tmp_path / "gold", lines, "latin-1")
    system = write_lines(tmp_path / "system", lines)
    options = "--encoding", "latin-1", "--system-encoding", "utf-8", "--json"
    (result,) = cli("score", "translator", gold, system, *options).json
    assert result["score"] == pytest.approx(100)


def test_score_table_as_gold(cli, tmp_path):
    rows = list(map("\t".join, zip(ENGLISH, CHINESE, strict=True)))
    gold = write_lines(tmp_path / "gold.tsv", ["English\tChinese", *rows])
    system = write_lines(tmp_path / "system", ENGLISH)
    (result,) = cli("score", "translator", gold, system, "--pair", "zh-en", "--json").json
    assert result["score"] == pytest.approx(100)
    assert "|tok:13a|" in result["signature"]
    cli("score", "translator", gold, system).assert_user_error("source column", "--pair")
    result = cli("score", "translator", write_lines(tmp_path / "gold.txt", rows), system)
    result.assert_user_error("gold.txt", ".tsv")


def test_score_n_best_list_as_system(run_score):
    system = [f"{number}\t1\t-0.5\t{line}" for number, line in enumerate(ENGLISH, 1)]
    run_score(ENGLISH, system).assert_user_error("system", "columns")


@pytest.mark.parametrize(
    ("task", "options", "expected"),
    [
        ("tagger", ["--pair", "ja-zh"], "--pair"),
        ("parser", ["--spaced"], "--spaced"),
        ("tagger", ["--tokenize", "13a"], "--tokenize"),
        ("tagger", ["--set", "epochs=3"], "epochs"),
        ("translator", ["--set", "beam=3"], "beam"),
    ],
)
def test_score_ignored_option(cli, tmp_path, task, options, expected):
    path = write_lines(
        tmp_path / "gold", [make_conllu("ab", upos="XY", head=[0, 1], deprel=["root", "x"])]
    )
    cli("score", task, path, path, *options).assert_user_error(expected)


def test_score_standard_input_twice(cli, tmp_path):
    system = write_lines(tmp_path / "system", ENGLISH)
    stdin = system.read_bytes()
    assert cli("score", "translator", "-", system, "--json", stdin=stdin).json[0]["score"] > 99.99
    cli("score", "translator", "-", "-", stdin=stdin).assert_user_error("only once")
    cli("score", "translator", "-", system, system, stdin=stdin).assert_user_error("only once")


def test_features_encoding_is_separate(cli, tmp_path):
    table = write_lines(tmp_path / "kind.tsv", ["水\t液体", "火\t気体"])
    command = "features", "-", "--feature", table, "--json"
    stdin = "水".encode("shift_jis")
    assert cli(*command, "--encoding", "shift_jis", stdin=stdin).json[0]["kind"] == ["液体"]
    write_lines(tmp_path / "kind.tsv", ["水\t液体", "火\t気体"], "euc-jp")
    result = cli(*command, "--features-encoding", "euc-jp", stdin="水".encode())
    assert result.json[0]["kind"] == ["液体"]


@pytest.mark.parametrize(
    ("lines", "language", "tokenize", "expected"),
    [
        (CHINESE, "zh", "auto", ""),
        (CHINESE, None, "auto", ""),
        (RUSSIAN, "ru", "jieba", ""),
        (RUSSIAN, "ru", "auto", "tok:13a"),
        (CHINESE, "zh", "zh", "tok:zh"),
        (["北京@@ 大学"], "zh", "auto", "joined:yes"),
    ],
)
def test_metric_variant_names_changed_scoring(lines, language, tokenize, expected):
    task = get_task("translator")
    settings = task.presets["default"].apply_overrides({"tokenize": tokenize})
    gold = [Translation(line, language=language) for line in lines]
    assert task.get_metric_variant(gold, settings) == expected

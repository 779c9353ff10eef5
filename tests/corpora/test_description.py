"""Treebank statistics."""

import csv
import math
from collections import Counter
from itertools import combinations
from statistics import mean

import pytest
from helpers import make_conllu

import mojiscope
from mojiscope.chars.scripts import detect_main_script
from mojiscope.stats.diversity import estimate_type_count


def test_describe_matches_published_statistics(data):
    with (data.parent / "reference/influence-48.tsv").open(encoding="utf-8") as file:
        published = {row["code"]: row for row in csv.DictReader(file, delimiter="\t")}
    directories = sorted(path.parent for path in data.glob("ud-2.0/*/*-train.conllu.xz"))
    descriptions = {item.corpus: item for item in mojiscope.describe(*directories)}
    assert len(descriptions) == 20
    for code, description in descriptions.items():
        assert description.sentences == int(published[code]["sentences"])
        assert f"{description.mean_word_length:.2f}" == published[code]["mean_word_length"]
    scripts = {"got": "Latin", "cu": "Cyrillic", "ko": "Hangul", "ta": "Tamil", "cop": "Coptic"}
    assert {code: descriptions[code].script for code in scripts} == scripts


def test_describe_word_lengths(tmp_path, cli):
    text = "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n" + make_conllu(["de", "el", "한글", ".", "«"])
    (tmp_path / "one.conllu").write_text(text)
    (actual,) = cli("describe", tmp_path / "one.conllu", "--json").json
    assert (actual["corpus"], actual["sentences"], actual["words"]) == ("one", 1, 5)
    assert actual["mean_word_length"] == (3 + 2 + 2 + 2 + 1) / 5
    assert (actual["syntactic_word_length"], actual["decomposed_length"]) == (2, 10 / 3)


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("私は学生です", "Japanese"),
        ("我是学生の一二三四五六七八", "Han"),
        ("мир ok", "Cyrillic"),
        ("12", "Other"),
    ],
)
def test_detect_main_script_mixed_text(text, script):
    assert detect_main_script(dict.fromkeys(text, 1)) == script


def test_estimate_type_count_matches_enumeration():
    tokens = "aaaabbcde"
    expected = mean(len(set(sample)) for sample in combinations(tokens, 6))
    assert estimate_type_count(Counter(tokens).values(), 6) == pytest.approx(expected)


def write_paradigms(path, repeat_count):
    """Write four lemmas of three forms each, in which eight letters are equally frequent."""
    lines = [
        f"1\t{lemma}{suffix}\t{lemma}\tX\t_\tCase={suffix}|Number=Sing\t0\troot\t_\t_\n\n"
        for lemma, suffixes in zip("abcd", ["efg", "fgh", "ghe", "hef"], strict=True)
        for suffix in suffixes
    ]
    path.write_text("".join(lines) * repeat_count)
    return path


@pytest.mark.parametrize("repeat_count", [100, 300])
def test_describe_diversity_independent_of_size(tmp_path, repeat_count):
    (actual,) = mojiscope.describe(write_paradigms(tmp_path / "x.conllu", repeat_count))
    assert actual.type_token_ratio == pytest.approx(12 / 1000)
    assert actual.character_entropy == pytest.approx(3)
    assert actual.morphological_richness == pytest.approx(3)
    assert actual.features_per_word == 2


def test_describe_small_or_unannotated_corpus(tmp_path):
    (small,) = mojiscope.describe(write_paradigms(tmp_path / "small.conllu", 1))
    assert (small.type_token_ratio, small.morphological_richness) == (None, None)
    (tmp_path / "plain.conllu").write_text(make_conllu("abcde") * 200)
    (plain,) = mojiscope.describe(tmp_path / "plain.conllu")
    assert plain.type_token_ratio == pytest.approx(5 / 1000)
    assert (plain.morphological_richness, plain.features_per_word) == (None, None)


def test_describe_parallel_sides(tmp_path, cli):
    (tmp_path / "train.en").write_text("The cat sleeps.\nIt's cold.\n")
    (tmp_path / "train.ja").write_text("猫が寝る。\n寒い。\n")
    source, target = cli("describe", tmp_path, "--pair", "en-ja", "--json").json
    assert (source["language"], source["words"], source["mean_word_length"]) == ("en", 7, 4)
    assert (target["script"], target["words"], target["mean_word_length"]) == ("Japanese", 8, None)
    assert target["character_entropy"] == pytest.approx(math.log2(6))
    assert "None" not in cli("describe", tmp_path, "--pair", "en-ja").out

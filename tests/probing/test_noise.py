"""Noise: each rewriting, the share of words that it changes, and the curves."""

from collections import Counter
from unicodedata import normalize

import numpy as np
import pytest
import regex
from hypothesis import given, strategies
from scipy import stats
from study_helpers import MINIMAL_SETTINGS, get_states, run_study, study_environment, write_corpus  # noqa: F401

import mojiscope
from mojiscope.chars.scripts import split_script_runs
from mojiscope.corpora.examples import Text
from mojiscope.probing.context import ProbeContext
from mojiscope.probing.noise_sampler import NoiseSampler
from mojiscope.probing.probes import NOISE_PROBES, resolve_probe
from mojiscope.tasks.registry import get_task

# 海, 池 and 河 have the radical 水, 林 and 村 have 木, and no other kanji here has that of 山.
WORDS = ["Æbler", "på", "ＡＢ１２", "ガラス", "ひらがな", "海辺", "池", "河", "林", "村", "山", "."]
TAMIL_WORDS = ["தமிழ்நாடு", "கிராமம்", "."]


def sample_outputs(name, word):
    context = ProbeContext(WORDS, {"a": 1}, "\\")
    return {NOISE_PROBES[name].rewrite(word, context) for _ in range(100)}


def sample_words(request, words, seed="0"):
    sampler = NoiseSampler(get_task("tagger"), [Text(words)], {"a": 1})
    (text,) = sampler.sample_texts(resolve_probe(request), seed)
    return text.tokens


def split_graphemes(word):
    return regex.findall(r"\X", word)


@pytest.mark.parametrize(
    ("name", "word", "expected"),
    [
        ("transpose", "book", {"obok", "boko"}),
        ("transpose", "hà nội", {"àh nội", "hà ộni", "hà niộ"}),
        ("transpose", "1984", {"1984"}),
        ("drop", "it's", {"t's", "i's"}),
        ("drop", "a", {"a"}),
        ("drop", "கிராம", {"ராம", "கிம", "கிரா"}),
        ("double", "on!", {"oon!", "onn!"}),
        ("shuffle-interior", "form.", {"from."}),
        ("shuffle-interior", "book", {"book"}),
        ("lowercase", "İZMİR", {"izmir"}),
        ("strip-diacritics", "Smørrebrød-på-łące", {"Smorrebrod-pa-lace"}),
        ("strip-diacritics", "قَائِد", {"قائد"}),
        ("strip-diacritics", "đường", {"duong"}),
        ("strip-diacritics", "ёлкойάם" + "\u05b8", {"елкойαם"}),
        ("strip-diacritics", "がकुน้ำ한", {"がकुน้ำ한"}),
        ("full-width", "A1-ｶﾞｰé", {"Ａ１-ガーé"}),
        ("half-width", "Ａ１、ガーが", {"A1、ｶﾞｰが"}),
        ("other-kana", "がラー海", {"ガらー海"}),
        ("same-radical", "海辺", {"池辺", "河辺"}),
        ("other-radical", "海辺", {"林辺", "村辺"}),
        ("same-radical", "山の", {"山の"}),
    ],
)
def test_noise_produces_expected_spellings(name, word, expected):
    assert sample_outputs(name, word) == expected


@pytest.mark.parametrize("name", NOISE_PROBES)
def test_noise_changes_exact_share_of_words(name):
    words = WORDS * 20
    rewritten = {rate: sample_words(f"{name}:{rate}", words) for rate in (0, 0.25, 0.5, 1)}
    changes = {
        rate: {(index, word) for index, word in enumerate(new_words) if word != words[index]}
        for rate, new_words in rewritten.items()
    }
    eligible_count = 20 * sum(sample_outputs(name, word) != {word} for word in WORDS)
    assert [len(change) for change in changes.values()] == [
        rate * eligible_count for rate in changes
    ]
    assert set() == changes[0] < changes[0.25] < changes[0.5] < changes[1]
    assert sample_words(f"{name}:0.5", words, seed="1") != rewritten[0.5]


def test_radical_probes_replace_same_characters():
    words = ["海林池村"] * 50
    changed = [
        np.array(list("".join(sample_words(f"{name}:0.5", words)))) != list("".join(words))
        for name in ("same-radical", "other-radical")
    ]
    assert changed[0].sum() == 25
    assert changed[0].tolist() == changed[1].tolist()


HARD_GRAPHEMES = [*"abZé海林がガｶ한'1 ", "q\u0301", "கி", "क्षि", "त", "क्", "น้ำ", "ᄀ", "ﾞ"]
HARD_GRAPHEMES += ["👨‍👩‍👧", "🇩🇰", "🇯", "1️⃣", "海\U000e0100"]


@given(strategies.lists(strategies.sampled_from(HARD_GRAPHEMES), min_size=1, max_size=8))
def test_noise_keeps_graphemes_whole(parts):
    word = normalize("NFC", "".join(parts))
    before = Counter(split_graphemes(word))
    expected_differences = {"transpose": 0, "shuffle-interior": 0, "drop": -1, "double": 1}
    for name in NOISE_PROBES:
        new_word = sample_words(name, [word, *WORDS])[0]
        after = Counter(split_graphemes(new_word))
        assert new_word.count(" ") == word.count(" ")
        if new_word != word:
            assert after.total() - before.total() == expected_differences.get(name, 0), name
        if name in expected_differences:
            assert after.keys() <= before.keys(), name


def test_split_script_runs_keeps_line():
    line = " 海辺のコーヒー店で、good  café２号"
    expected = [" ", "海辺", "の", "コーヒー", "店", "で", "、", "good  ", "café２", "号"]
    assert split_script_runs(line) == expected


def test_noise_without_meaning_is_reported(tmp_path):
    rows = [f"{index}\t{word}\t_\tX" + "\t_" * 6 for index, word in enumerate(TAMIL_WORDS, 1)]
    (tmp_path / "test.conllu").write_text("\n".join(rows) + "\n\n")
    names = [name for name in NOISE_PROBES if sample_words(name, TAMIL_WORDS) == TAMIL_WORDS]
    assert names == list(NOISE_PROBES)[4:]

    def tag(words, spellings):
        return [["X" if word in TAMIL_WORDS else "?" for word in sentence] for sentence in words]

    result = mojiscope.influence(tag, tmp_path / "test.conllu", task="tagger", probes=names)
    assert set(result.to_frame()["influence"]) == {0}
    assert f"so they show nothing: {', '.join(names)}." in " ".join(str(result).split())


def test_noise_curve_follows_rate_in_every_channel(treebank):
    examples = mojiscope.read("tagger", treebank, "test")
    original_words = [words for words, _ in examples]

    def tag_unchanged_words(words, spellings):
        assert words == spellings
        return [
            [tag if new == old else "?" for new, old, tag in zip(sentence, *example, strict=True)]
            for sentence, example in zip(words, examples, strict=True)
        ]

    result = mojiscope.influence(
        tag_unchanged_words, treebank, task="tagger", probes="double:0.5,0.2"
    )
    curves = result.curves
    assert (result.channel, list(result.probes)) == ("text", ["double:0.5", "double:0.2"])
    assert curves["rate"].tolist() == [0, 0.2, 0.5]
    all_words = [*words for words in original_words]
    letter_percentage = 100 * sum(map(str.isalpha, all_words)) / len(all_words)
    assert curves["changed_words"].tolist() == pytest.approx(
        curves["rate"] * letter_percentage, abs=0.2
    )
    assert curves["score"].tolist() == pytest.approx(100 - curves["changed_words"])
    # Each word is changed independently, in each of three draws.
    variance = 0.25 * letter_percentage / 100 / 3 / len(all_words)
    half_width = (curves["high"] - curves["low"]).iloc[-1] / 2
    assert half_width == pytest.approx(100 * stats.norm.ppf(0.975) * variance**0.5, rel=0.3)


def test_influence_mixes_noise_with_other_probes(cli, get_model_directory, treebank, parallel):
    command = "influence", get_model_directory("tagger"), treebank
    output = cli(*command, "--probe", "mean", "--probe", "drop:0,1").out
    assert regex.search(r"(?s)Influence of chars.*mean.*Influence of text.*drop:1", output)
    cli(*command, "--probe", "drop", "--channel", "chars").assert_user_error("every channel")
    cli(*command, "--probe", "drop:10").assert_user_error("from 0 to 1")
    result = mojiscope.influence(
        get_model_directory("translator"), parallel, probes="drop:0,1", draws=1
    )
    assert result.probes["drop:0"].influence == 0
    assert result.probes["drop:1"].influence > 10


@pytest.mark.usefixtures("study_environment")
def test_study_curves_match_summary():
    study = run_study(write_corpus("toy"), probes=["mean", "drop:0.5,1", "other-kana"], seeds=2)
    summary = study.summary.set_index("probe")
    assert summary["channel"].tolist() == ["chars", "text", "text", "text"]
    curves = study.curves.set_index(["noise", "rate"])
    expected_scores = [summary["score"].iloc[0], *summary["probed_score"].iloc[1:3]]
    assert curves.loc["drop", "score"].tolist() == pytest.approx(expected_scores)
    assert (curves["low"] < curves["score"]).all()
    assert (curves["score"] < curves["high"]).all()
    assert curves.loc["other-kana", "changed_words"].tolist() == [0, 0]
    assert any("other-kana on toy" in finding for finding in study.findings)


@pytest.mark.usefixtures("study_environment")
def test_study_draws_match_influence():
    corpus = write_corpus("toy")
    study = run_study(corpus, probes="double:0.5", draws=1)
    model_directory = f"out/models/{study.to_frame()['run'].item()}"
    expected = mojiscope.influence(model_directory, corpus, probes="double:0.5", draws=1)
    assert study.curves[expected.curves.columns].equals(expected.curves)
    options = {"seeds": 1, "probes": "double:0.5", "settings": MINIMAL_SETTINGS}
    assert get_states(corpus, "out", draws=1, **options) == ["done"]
    assert get_states(corpus, "out", **options) == ["to probe"]

"""The schemes of `respell`, and models that are trained with them."""

from collections import Counter
from itertools import count, pairwise
from unicodedata import normalize

import pytest
from helpers import has_same_weights
from hypothesis import given
from hypothesis import strategies as st
from study_helpers import MINIMAL_SETTINGS

import mojiscope
from mojiscope.corpora.examples import Text
from mojiscope.data.pair_merges import learn_merges
from mojiscope.data.respelling import build_respelling
from mojiscope.errors import UserError
from mojiscope.probing.probes import PROBES

WORD_COUNTS = {"banana": 5, "bandana": 2, "hà nội": 3, "한글": 4, "aaa": 1, "\U000f0001": 1}
SCHEMES = ["code:1", "code:3", "pad:1", "pad:4", "merge:3", "merge:500", "nfd"]
WORDS = st.text(st.sampled_from([*"".join(WORD_COUNTS), *"é猫\\\U000f0000\U000f0002"]), min_size=1)


@given(word=WORDS, setting=st.sampled_from(SCHEMES))
def test_respelling_decodes_back(word, setting):
    respelling = build_respelling(setting, WORD_COUNTS, seed=1)
    word = normalize("NFC", word)
    assert respelling.decode(respelling.encode(word)) == word


@pytest.mark.parametrize(
    ("setting", "word", "expected_length"),
    [
        ("code:3", "ban 猫", 15),
        ("pad:4", "banana", 10),
        ("merge:1", "banana", 4),
        ("nfd", "한글", 6),
    ],
)
def test_respelling_length(setting, word, expected_length):
    assert len(build_respelling(setting, WORD_COUNTS, seed=1).encode(word)) == expected_length


@pytest.mark.parametrize("setting", ["code:2", "pad:3"])
def test_respelling_depends_on_seed_only(setting):
    first, again, other = (build_respelling(setting, WORD_COUNTS, seed) for seed in (1, 1, 2))
    assert first.encode("banana") == again.encode("banana") != other.encode("banana")


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(1, 5), min_size=1))
def test_learn_merges_matches_recounting(word_counts):
    expected = {}
    words = dict(word_counts)
    for symbol in "ABCDEFGH":
        pair_counts = Counter()
        for word, word_count in words.items():
            for left, right in pairwise(word):
                pair_counts[left + right] += word_count
        if pair_counts:
            pair = max(sorted(pair_counts), key=pair_counts.get)
            expected[pair] = symbol
            words = {word.replace(pair, symbol): word_count for word, word_count in words.items()}
    actual = learn_merges(word_counts, 8, map(chr, count(ord("A"))))
    assert list(actual.items()) == list(expected.items())


def train_tagger(treebank, **settings):
    return mojiscope.train("tagger", treebank, threads=1, **MINIMAL_SETTINGS | settings)


def test_respell_without_chars_changes_nothing(treebank):
    plain = train_tagger(treebank, chars=False)
    assert has_same_weights(plain, train_tagger(treebank, chars=False, respell="code:2"))


@pytest.mark.parametrize(
    ("setting", "char_encoder"),
    [("code:2", "ngrams"), ("pad:2", "lstm"), ("merge:20", "cnn"), ("nfd", "lstm")],
)
def test_interventions_survive_saving(treebank, tmp_path, setting, char_encoder):
    model = train_tagger(
        treebank, respell=setting, char_encoder=char_encoder, target_unknown_rate=0.6
    )
    model.save(tmp_path)
    loaded = mojiscope.load(tmp_path)
    assert loaded.predictor.vocabulary.model_dump() == model.predictor.vocabulary.model_dump()
    dev = [Text(words) for words, _ in mojiscope.read("tagger", treebank, "dev")]
    assert loaded.predictor.word_counts.compute_unknown_rate(dev) == pytest.approx(60, abs=3)
    sentences = [["pakolaban", "é", "."]]
    assert loaded.annotate(sentences)[0].confidence == model.annotate(sentences)[0].confidence


def test_respell_precedes_probes(treebank):
    model = train_tagger(treebank, respell="code:2", word=False)
    seen_spellings = []

    def keep_spelling(spelling, draw):
        seen_spellings.append(spelling)
        return spelling

    names = [name for name in PROBES if "spelling" in PROBES[name].kinds]
    result = mojiscope.influence(model, treebank, probes=[keep_spelling, *names], draws=1)
    words = [*words for words, _ in mojiscope.read("tagger", treebank, "test")]
    assert list(map(model.predictor.vocabulary.respelling.decode, seen_spellings)) == words
    assert result.probes["keep_spelling"].score == result.score
    assert len(model.explain(["pako", "."]).occlusion.importance[0]) == len("pako.")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"respell": "code"}, "choose code:K"),
        ({"respell": "pad:0"}, "at least 1"),
        ({"respell": "code:99"}, "up to 16"),
        ({"respell": "nfd", "features": "radical"}, "original characters"),
        ({"target_unknown_rate": 30}, "less than 1"),
    ],
)
def test_interventions_invalid_value(treebank, settings, message):
    with pytest.raises(UserError, match=message):
        train_tagger(treebank, **settings)

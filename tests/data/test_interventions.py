"""`target_unknown_rate`, checked with a tagger whose rules are known."""

from itertools import product
from random import Random

import pytest
from helpers import make_conllu

import mojiscope
from mojiscope.corpora.examples import Text
from mojiscope.data.interventions import apply_interventions
from mojiscope.data.vocabulary import build_text_vocabulary
from mojiscope.settings.token_model import TokenModelSettings

TAGS_BY_SUFFIX = {"o": "NOUN", "i": "VERB"}
WORDS = ["".join(letters) for letters in product("ptkms", "ae", "ptkms", "lrn", TAGS_BY_SUFFIX)]


def sample_texts(seed):
    rng = Random(seed)
    weights = [1 / (rank + 10) for rank in range(len(WORDS))]
    return [Text(rng.choices(WORDS, weights, k=10)) for _ in range(200)]


TRAIN, DEV = sample_texts(1), sample_texts(2)


def build_vocabulary(**values):
    settings = TokenModelSettings(**values)
    return apply_interventions(build_text_vocabulary(TRAIN, settings, 1), settings, DEV, 1)


@pytest.mark.parametrize("respell", [None, "pad:4"])
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.6])
def test_dictionary_tagger_influence_follows_unknown_rate(tmp_path, rate, respell):
    vocabulary = build_vocabulary(target_unknown_rate=rate, respell=respell)
    dictionary = {word: TAGS_BY_SUFFIX[word[-1]] for word in vocabulary.count_known_words(str)}

    def tag_word(word, spelling):
        if respell:
            spelling = vocabulary.respelling.encode(spelling)
        return dictionary.get(word) or TAGS_BY_SUFFIX.get(spelling[-1], "X")

    def tag_sentences(words, spellings):
        pairs = zip(words, spellings, strict=True)
        return [list(map(tag_word, *pair, strict=True)) for pair in pairs]

    sentences = [
        make_conllu(text.tokens, upos=[TAGS_BY_SUFFIX[word[-1]] for word in text.tokens])
        for text in DEV
    ]
    path = tmp_path / "dev.conllu"
    path.write_text("".join(sentences))
    result = mojiscope.influence(tag_sentences, path, task="tagger", probes="unseen")
    assert result.score == 100
    assert result.probes["unseen"].influence == pytest.approx(100 * rate, abs=1)


def test_target_unknown_rate_drops_rarest_words_only():
    full, reduced = build_vocabulary(), build_vocabulary(target_unknown_rate=0.3)
    dropped_counts = [full.words[word] for word in reduced.dropped_words]
    assert max(dropped_counts) <= min(reduced.count_known_words(str).values())
    assert reduced.count_spellings() == full.count_spellings()


def test_target_unknown_rate_below_natural_rate_warns(caplog):
    assert not build_vocabulary(target_unknown_rate=0).dropped_words
    assert "already unknown" in caplog.text

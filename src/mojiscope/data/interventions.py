"""The settings that change what a token model's channels read, applied to its vocabulary."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from mojiscope.corpora.examples import Text, count_characters
from mojiscope.data.respelling import build_respelling
from mojiscope.data.vocabulary import Vocabulary, WordCounts
from mojiscope.logging import log
from mojiscope.settings.base import Settings
from mojiscope.settings.token_model import TokenModelSettings


def apply_interventions(
    vocabulary: Vocabulary, settings: Settings, dev: Sequence[Text], seed: int
) -> Vocabulary:
    """Return the training `vocabulary` under `respell` and `target_unknown_rate` in `settings`.

    The unknown rate is that of the texts `dev`. `seed` draws codes, and orders equally rare words.
    """
    if not isinstance(settings, TokenModelSettings):
        return vocabulary
    if settings.respell and settings.chars:
        vocabulary = _respell_characters(vocabulary, settings.respell, seed)
    if settings.target_unknown_rate is not None and settings.word:
        word_counts = WordCounts(vocabulary.words, settings.normalize_token)
        dropped_keys = select_dropped_words(word_counts, dev, settings.target_unknown_rate, seed)
        dropped = [word for word in vocabulary.words if word_counts.normalize(word) in dropped_keys]
        vocabulary = vocabulary.model_copy(update={"dropped_words": dropped})
    return vocabulary


def _respell_characters(vocabulary: Vocabulary, setting: str, seed: int) -> Vocabulary:
    respelling = build_respelling(setting, vocabulary.words, seed)
    vocabulary = vocabulary.model_copy(update={"respelling": respelling})
    character_counts = count_characters(vocabulary.count_spellings())
    return vocabulary.model_copy(update={"characters": character_counts})


def select_dropped_words(
    word_counts: WordCounts, dev: Sequence[Text], target_rate: float, seed: int
) -> set[str]:
    """Return the rarest keys of `word_counts`, as few as leave `target_rate` of `dev` unknown.

    `seed` orders the keys of equal count.
    """
    counts_by_key = word_counts.counts_by_key
    dev_counts = Counter(word_counts.normalize(token) for text in dev for token in text.tokens)
    target_count = round(target_rate * dev_counts.total())
    unknown_count = sum(count for key, count in dev_counts.items() if key not in counts_by_key)
    if unknown_count > target_count:
        log.warning(
            "target_unknown_rate = %s has no effect: %.1f%% of dev words are already unknown.",
            target_rate,
            100 * unknown_count / dev_counts.total(),
        )
    shuffled_keys = Random(f"unknown {seed}").sample(list(counts_by_key), len(counts_by_key))
    dropped_keys = set()
    for key in sorted(shuffled_keys, key=counts_by_key.__getitem__):
        if unknown_count >= target_count:
            break
        dropped_keys.add(key)
        unknown_count += dev_counts[key]
    return dropped_keys

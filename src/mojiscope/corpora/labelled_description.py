"""The statistics of a corpus of labelled sentences."""

import re
from collections import Counter
from collections.abc import Mapping

from mojiscope.corpora.column_choice import ColumnRequest
from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.description import Description, describe_characters, describe_words
from mojiscope.corpora.examples import count_characters
from mojiscope.corpora.labelled_text import read_labelled_rows
from mojiscope.corpora.language_codes import (
    UNSPACED_SCRIPTS,
    detect_script_from_counts,
    find_language,
)
from mojiscope.corpora.word_splitting import split_text

_LANGUAGE_AND_SCRIPT = re.compile(r"(?:\w+:)?([a-z]{3}_[A-Z][a-z]{3})")
_MIN_SEGMENTED_SPACE_FRACTION = 0.15
"""Spaces are a fifth of word-segmented Thai, a third of Japanese, and under a tenth of raw text."""
_PLAUSIBLE_WORD_LENGTHS = (1.1, 20)
"""Outside this range, spaces separate characters, or have been removed."""


def describe_labelled_corpus(corpus: Corpus, request: ColumnRequest) -> Description:
    """Return the statistics of the column `request.text` in every split of `corpus`.

    Those of words are None unless spaces separate the words.
    """
    sentence_count = 0
    space_count = 0
    token_counts: Counter[str] = Counter()
    for (path,) in corpus.splits.values():
        for row in read_labelled_rows(path, corpus.options, request):
            raw_text = row.text or ""
            sentence_count += 1
            space_count += max(0, len(raw_text.replace("\u200b", " ").split()) - 1)
            token_counts.update(split_text(raw_text).tokens)
    language = _infer_language(corpus.name)
    if _has_words(token_counts, space_count):
        return describe_words(corpus.name, language, sentence_count, token_counts)
    character_counts = count_characters(token_counts)
    return describe_characters(corpus.name, language, sentence_count, character_counts)


def _has_words(token_counts: Mapping[str, int], space_count: int) -> bool:
    """Return whether the tokens of a text with `token_counts` and `space_count` are words."""
    character_counts = count_characters(token_counts)
    character_count = character_counts.total()
    mean_length = character_count / max(1, sum(token_counts.values()))
    min_length, max_length = _PLAUSIBLE_WORD_LENGTHS
    if not min_length <= mean_length <= max_length:
        return False
    if detect_script_from_counts(character_counts) not in UNSPACED_SCRIPTS:
        return True
    return space_count / (space_count + character_count) >= _MIN_SEGMENTED_SPACE_FRACTION


def _infer_language(corpus_name: str) -> str:
    """Return the language code of a `corpus_name` such as `jpn_Jpan`, or else the name."""
    match = _LANGUAGE_AND_SCRIPT.fullmatch(corpus_name)
    language = find_language(match[1]) if match else None
    return language or corpus_name

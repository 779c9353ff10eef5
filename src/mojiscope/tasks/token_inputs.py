"""Validating the tokenized sentences and the labels that Python callers pass."""

from collections.abc import Collection, Sequence
from typing import Any
from unicodedata import normalize

from mojiscope.corpora.conllu import check_limits
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import Text
from mojiscope.corpora.segmentation import Tokenizer
from mojiscope.corpora.tokenization import TokenizationCheck
from mojiscope.corpora.tokenized_text import split_words
from mojiscope.errors import UserError
from mojiscope.io.text import SURROGATE_PATTERN

_SOURCE_NAME = "the sentences"


def parse_sentences(sentences: Sequence[Any], options: ReadOptions) -> list[Text]:
    """Convert `sentences`: lists of words, or strings that are tokenized or `options` tokenizes."""
    if options.tokenizer:
        sentences = _tokenize_strings(sentences, options.tokenizer)
    texts = []
    tokenization_check = TokenizationCheck(_SOURCE_NAME, options)
    for sentence_number, sentence in enumerate(sentences, 1):
        words = sentence
        if isinstance(sentence, str):
            words = _split_line(sentence, sentence_number)
            tokenization_check.add_sentence(words, sentence_number)
        _check_words(words, sentence_number)
        texts.append(Text([normalize("NFC", word) for word in words]))
    tokenization_check.finish()
    return texts


def _tokenize_strings(sentences: Sequence[Any], tokenizer: Tokenizer) -> list[Any]:
    """Return `sentences` with each string replaced by the words that `tokenizer` finds in it."""
    strings = [sentence.lstrip("\ufeff") for sentence in sentences if isinstance(sentence, str)]
    if any(map(SURROGATE_PATTERN.search, strings)):
        raise UserError("A sentence has bytes that were not decoded as text.")
    segmentations = iter(tokenizer.segment_sentences(strings))
    return [next(segmentations).words if isinstance(item, str) else item for item in sentences]


def _split_line(sentence: str, sentence_number: int) -> list[str]:
    line = sentence.strip("\r\n").lstrip("\ufeff")
    if "\n" in line or "\r" in line:
        raise UserError(
            f"Sentence {sentence_number} has several lines. Pass one string per sentence."
        )
    return split_words(line, _SOURCE_NAME, sentence_number)


def _check_words(words: Any, sentence_number: int) -> None:
    if not isinstance(words, Sequence) or not all(isinstance(word, str) and word for word in words):
        raise UserError(f"Sentence {sentence_number} is not a list of words: {words!r:.60}")
    if SURROGATE_PATTERN.search("".join(words)):
        raise UserError(f"Sentence {sentence_number} has bytes that were not decoded as text.")
    check_limits(words, _SOURCE_NAME, sentence_number)


def parse_word_values(values: Any, text: Text) -> list[Any]:
    """Return `values` from a user's function as a list, with one per word of `text`."""
    word_count = len(text.tokens)
    if isinstance(values, str) or not isinstance(values, Collection) or len(values) != word_count:
        raise UserError(
            f"An answer needs one value a word, and a sentence of {word_count} words has "
            f"{values!r:.80}."
        )
    return list(values)

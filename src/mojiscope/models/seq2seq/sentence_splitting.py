"""Translating a paragraph a sentence at a time: a model trained on sentences would stop early."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import product

import regex

from mojiscope.corpora.examples import Hypothesis, Text

_SENTENCE_END = regex.compile(
    r"(?:「[^「」]{0,99}」|（[^（）]{0,99}）|\([^()]{0,99}\)|“[^“”]{0,99}”)(*SKIP)(*FAIL)"
    r"|[。！？｡]+[」』）”]*\s*(?=\S)"
    r"|(?<=\p{L}{3})[.!?．]\s+(?=[\p{Lu}\p{Lo}])"
)
_LAST_SEPARATOR = regex.compile(r"(?r)[、，,;；:：．\s]")


def split_sentences(text: Text, max_length: int) -> list[Text]:
    """Return the sentences of `text`. One over `max_length` is split at punctuation or spaces."""
    sentences = []
    for span in _find_spans("".join(text.tokens), max_length):
        channels = {name: symbols[span] for name, symbols in text.channels.items()}
        sentences.append(Text(text.tokens[span], channels))
    return sentences


def _find_spans(line: str, max_length: int) -> Iterator[slice]:
    sentence_ends = [match.end() for match in _SENTENCE_END.finditer(line)]
    start = 0
    for sentence_end in [*sentence_ends, len(line)]:
        while start < sentence_end:
            end = sentence_end
            if end - start > max_length:
                separator = _LAST_SEPARATOR.search(line, start, start + max_length)
                end = separator.end() if separator else start + max_length
            if stripped_length := len(line[start:end].rstrip()):
                yield slice(start, start + stripped_length)
            start = end


def join_hypotheses(
    sentences: Sequence[Sequence[Hypothesis]], count: int, use_spaces: bool
) -> list[Hypothesis]:
    """Return the `count` best concatenations of one hypothesis for each of `sentences`.

    Scores add. With `use_spaces`, a space follows a sentence that ends in an ASCII character.
    """
    if not sentences:
        return []
    if len(sentences) == 1:
        return list(sentences[0])
    middle = len(sentences) // 2
    prefixes = join_hypotheses(sentences[:middle], count, use_spaces)
    suffixes = join_hypotheses(sentences[middle:], count, use_spaces)
    pairs = product(prefixes, suffixes)
    joined = []
    for prefix, suffix in heapq.nlargest(count, pairs, lambda pair: pair[0].score + pair[1].score):
        separator = " " if use_spaces and prefix.text[-1:].isascii() else ""
        joined.append(
            Hypothesis(prefix.text + separator + suffix.text, prefix.score + suffix.score)
        )
    return joined

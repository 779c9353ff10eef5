"""The statistics of each side of a parallel corpus."""

from collections import Counter

import regex

from mojiscope.corpora.corpus import Corpus, parse_pair
from mojiscope.corpora.description import Description, describe_characters, describe_words
from mojiscope.corpora.language_codes import UNSPACED_SCRIPTS, detect_script_from_counts
from mojiscope.corpora.parallel import read_parallel

_WORD = regex.compile(r"\w+(?:['’-]\w+)*|\S")


def describe_parallel(corpus: Corpus) -> tuple[Description, Description]:
    """Read every split of `corpus`, and return the statistics of its source and its target."""
    pairs = [*read_parallel(corpus, split) for split in corpus.splits]
    source_language = f"{corpus.name} source"
    target_language = f"{corpus.name} target"
    if corpus.options.pair:
        source_language, target_language = parse_pair(corpus.options.pair)
    sources = ["".join(pair.text.tokens) for pair in pairs]
    targets = [pair.target.text for pair in pairs]
    return (
        _describe_lines(corpus.name, source_language, sources),
        _describe_lines(corpus.name, target_language, targets),
    )


def _describe_lines(corpus_name: str, language: str, lines: list[str]) -> Description:
    """Describe raw `lines`. Without spaces between words, characters are the only tokens."""
    text = " ".join(lines)
    character_counts = Counter(text)
    if detect_script_from_counts(character_counts) not in UNSPACED_SCRIPTS:
        return describe_words(corpus_name, language, len(lines), Counter(_WORD.findall(text)))
    token_counts = {token: count for token, count in character_counts.items() if token.strip()}
    return describe_characters(corpus_name, language, len(lines), token_counts)

"""Filtering and validating a translator's sentence pairs."""

from pathlib import Path

from mojiscope import limits
from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import Example, Translation
from mojiscope.errors import UserError, make_line_error
from mojiscope.logging import log

type Pairs = list[Example[Translation]]

_SAMPLE_LENGTH = 60


def select_training_pairs(pairs: Pairs, corpus: Corpus, split: str, max_length: int) -> Pairs:
    """Return the `pairs` of `split` with no side empty or over `max_length`, and log the others."""
    path = corpus.get_files(split)[0]
    nonempty_pairs = [pair for pair in pairs if pair.text.tokens and pair.target.text]
    selected_pairs = [pair for pair in nonempty_pairs if _get_max_length(pair) <= max_length]
    summary = (
        f"{len(pairs) - len(nonempty_pairs):,} with an empty side, and "
        f"{len(nonempty_pairs) - len(selected_pairs):,} longer than max_length = {max_length}"
    )
    if not selected_pairs:
        raise UserError(f"{path} has no pair left to train on: it has {summary}.")
    if len(selected_pairs) < len(pairs):
        log.warning("Skipped some pairs of %s: %s.", corpus.name, summary)
    sample = selected_pairs[0]
    log.info(
        "Direction of %s: %s, as in %r -> %r.",
        path,
        corpus.options.pair or "source to target",
        sample.text.tokens[:_SAMPLE_LENGTH],
        sample.target.text[:_SAMPLE_LENGTH],
    )
    return selected_pairs


def check_scored_pairs(pairs: Pairs, path: Path) -> None:
    """Reject the `pairs` of the file `path` if one is too long to score, or all lack a side."""
    for line_number, pair in enumerate(pairs, 1):
        if _get_max_length(pair) > limits.MAX_SENTENCE_WORDS:
            cause = (
                f"longer than the limit of {limits.MAX_SENTENCE_WORDS:,} characters for scoring."
            )
            raise make_line_error(path, line_number, cause)
    if not any(pair.text.tokens and pair.target.text for pair in pairs):
        raise UserError(f"{path} is empty: no line has both a source and a target.")


def _get_max_length(pair: Example[Translation]) -> int:
    return max(len(pair.text.tokens), len(pair.target.text))

"""The groupings of words and of sentences from which tasks build their breakdowns."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from mojiscope.chars.scripts import get_script
from mojiscope.corpora.description import LENGTH_UNITS
from mojiscope.corpora.examples import Text
from mojiscope.metrics.breakdown import Breakdown, GroupKey, WordBreakdown

_FREQUENCY_BANDS = [(100, "100+"), (20, "20-99"), (5, "5-19"), (2, "2-4"), (1, "1"), (0, "0")]
_MAX_LENGTH = 12


def get_frequency_band(count: int) -> GroupKey:
    """Return the band of a symbol that training had `count` times."""
    return next((minimum, name) for minimum, name in _FREQUENCY_BANDS if count >= minimum)


def group_by_unknown_share(text: Text, training_counts: Mapping[str, int]) -> GroupKey:
    """Return the quarter that has the share of the tokens of `text` without `training_counts`."""
    unknown_count = sum(1 for token in text.tokens if token not in training_counts)
    quarter = min(3, 4 * unknown_count // max(1, len(text.tokens)))
    return quarter, f"{25 * quarter}-{25 * quarter + 25}% unknown"


def group_by_rarest_token(text: Text, training_counts: Mapping[str, int]) -> GroupKey:
    """Return the frequency band of the token of `text` with the lowest of `training_counts`."""
    counts = [training_counts.get(token, 0) for token in text.tokens]
    return get_frequency_band(min(counts)) if counts else (-1, "empty")


def group_by_script(text: Text, training_counts: Mapping[str, int]) -> GroupKey:
    """Return the script of most letters of `text`. Han, Hiragana and Katakana are distinct."""
    letters = filter(str.isalpha, "".join(text.tokens))
    script_counts = Counter(map(get_script, letters))
    return 0, max(sorted(script_counts), key=script_counts.__getitem__, default="Other")


def _group_by_known(word: str, count: int, label: str) -> GroupKey:
    return (0, "known") if count else (1, "unknown")


def _group_by_frequency(word: str, count: int, label: str) -> GroupKey:
    return get_frequency_band(count)


def _group_by_length(
    measure_length: Callable[[str], int], word: str, count: int, label: str
) -> GroupKey:
    length = measure_length(word)
    if length >= _MAX_LENGTH:
        return _MAX_LENGTH, f"{_MAX_LENGTH}+"
    return length, str(length)


def _group_by_label(word: str, count: int, label: str) -> GroupKey:
    return 0, label


def _build_length_breakdown(unit: str, *, is_recorded: bool) -> WordBreakdown[Any]:
    return WordBreakdown(partial(_group_by_length, LENGTH_UNITS[unit]), is_recorded)


WORD_BREAKDOWNS: frozendict[str, Breakdown[Any]] = frozendict(
    known=WordBreakdown(_group_by_known),
    frequency=WordBreakdown(_group_by_frequency),
    length=_build_length_breakdown("characters", is_recorded=True),
    graphemes=_build_length_breakdown("graphemes", is_recorded=False),
    decomposed=_build_length_breakdown("decomposed", is_recorded=False),
    label=WordBreakdown(_group_by_label, is_recorded=False),
)
"""The breakdowns of every metric that judges each word."""

"""One question of a study with its answer, and the parts that all questions share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from math import ceil
from statistics import median
from typing import NamedTuple

from mojiscope.analysis.results import Row
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.plots.panel import Panel
from mojiscope.reports.precision import (
    choose_decimals,
    format_estimate,
    format_interval,
    format_number,
)
from mojiscope.stats.bootstrap import Interval

_MAX_PANEL_ROWS = 24
_MAX_SEPARATE_CLAIMS = 3
_CLAIM_VERDICTS = {
    "positive": "supported",
    "better": "supported",
    "negative": "refuted",
    "worse": "refuted",
}


class Claim(NamedTuple):
    """A statement, the estimate that bears on it, and the verdict."""

    text: str
    """A label and a statement, joined by a colon."""
    value: float
    interval: Interval
    verdict: str
    template: str = "{}"
    """The format of `value`, with its unit."""
    decimals: int | None = None
    """By default, `interval` sets them."""
    sign: str = "-"
    interval_template: str = "{}"

    def format_cells(self) -> list[str]:
        """Return the text, the estimate, the interval and the verdict."""
        decimals = choose_decimals([self.interval]) if self.decimals is None else self.decimals
        estimate = self.template.replace("{}", format_number(self.value, decimals, self.sign), 1)
        verdict = _CLAIM_VERDICTS.get(self.verdict, self.verdict)
        interval = self.interval_template.format(format_interval(self.interval, decimals))
        return [self.text, estimate, interval, verdict]


@dataclass(frozen=True, kw_only=True)
class Section:
    """A question, with everything that the report says about it."""

    name: str
    """The name of its figure and of its table."""
    question: str
    answer: list[str]
    """At most three sentences, which need no other context."""
    claims: list[Claim]
    panels: list[Panel]
    caption: str
    table: FormattedTable
    """For a paper: one row for each language or variant."""
    methods: str = ""
    """Sentences for the methods paragraph, with citations written as `[@key]`."""
    notes: list[str] = field(default_factory=list)
    """The sensitivity checks, as sentences."""


def merge_claims(text: str, claims: list[Claim]) -> list[Claim]:
    """Return few `claims` unchanged, and many as one with `text` and the counts of their verdicts.

    Its estimate is their median, and their range takes the place of an interval.
    """
    if len(claims) <= _MAX_SEPARATE_CLAIMS:
        return claims
    values = [claim.value for claim in claims]
    verdicts = Counter(claim.format_cells()[-1] for claim in claims)
    decided_verdicts = [item for item in verdicts.most_common() if item[0] != "inconclusive"]
    counts = [f"{name} in {count}" for name, count in decided_verdicts or verdicts.items()]
    merged_claim = claims[0]._replace(
        text=text,
        value=median(values),
        interval=(min(values), max(values)),
        verdict=f"{', '.join(counts)} of {len(claims)}",
        template=f"median {claims[0].template}",
        decimals=choose_decimals(claim.interval for claim in claims),
        interval_template="range {}",
    )
    return [merged_claim]


def get_interval(row: Row) -> Interval:
    """Return the columns `low` and `high` of `row`."""
    return row["low"], row["high"]


def format_influence(row: Row, decimals: int | None = None) -> str:
    """Format the influence in `row` with its interval."""
    return format_estimate(row["influence"], get_interval(row), decimals)


def describe_estimate(value: float, interval: Interval, unit: str, sign: str = "-") -> str:
    """Format `value` and `unit` for a sentence, with `interval` named as such."""
    decimals = choose_decimals([interval])
    number = format_number(value, decimals, sign)
    return f"{number}{unit} (95% interval {format_interval(interval, decimals)})"


def describe_influence(row: Row) -> str:
    """Format the influence in `row` for a sentence."""
    return describe_estimate(row["influence"], get_interval(row), "%")


def split_rows[T](rows: Sequence[T]) -> list[list[T]]:
    """Split `rows` evenly into as few parts as fit a panel each."""
    part_count = ceil(len(rows) / _MAX_PANEL_ROWS)
    if not part_count:
        return []
    return list(map(list, batched(rows, ceil(len(rows) / part_count), strict=False)))

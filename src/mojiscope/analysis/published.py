"""The values that the two papers publish, and a study's agreement with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from mojiscope.analysis.trends import average_by_language, correlate_points
from mojiscope.corpora.language_families import find_code
from mojiscope.io.tables import Table
from mojiscope.stats.correlation import Correlation
from mojiscope.studies.records import RunRecord

_DATA_DIRECTORY = Path(__file__).parents[1] / "studies" / "data"
INFLUENCE_PATH = _DATA_DIRECTORY / "published-influence.tsv"
_TRANSLATION_PATH = _DATA_DIRECTORY / "published-translation.tsv"
_COLUMN_BY_METRIC = {"UPOS": "tagger", "LAS": "parser"}
"""The column of `INFLUENCE_PATH` that has the influence on each metric."""
_PAPER_RELEASE_PREFIX = "ud:2.0/"
_WORD_LENGTH_TOLERANCE = 0.0051
"""The paper rounds word lengths to two decimals."""
_ASPEC_PAIR_COUNT = 672_315


@dataclass(frozen=True)
class Agreement:
    """One measure of influence against the published one, over the languages that both have."""

    measured_mean: float
    published_mean: float
    correlation: Correlation
    """The correlation of the measured with the published influence."""
    published_length_correlation: Correlation | None
    """The correlation of the published influence with word length."""


@cache
def load_published_influence() -> pd.DataFrame:
    """Load Kurosawa and Yanaka's word length and `unseen` influence, by language and metric."""
    table = Table.read(INFLUENCE_PATH, ["code"])
    language_columns = {
        "language": table.get_texts("code"),
        "published_length": table.parse_numbers("mean_word_length"),
    }
    return pd.concat(
        pd.DataFrame(
            language_columns | {"metric": metric, "published": table.parse_numbers(column)}
        )
        for metric, column in _COLUMN_BY_METRIC.items()
    )


@cache
def load_published_bleu() -> dict[tuple[frozenset[str], float], float]:
    """Load Zhang and Matsumoto's test BLEU on ASPEC-JC, by (features, dropout)."""
    table = Table.read(_TRANSLATION_PATH, ["features"])
    feature_sets = (frozenset(cell.split(",")) - {"none"} for cell in table.get_texts("features"))
    keys = zip(feature_sets, table.parse_numbers("dropout"), strict=True)
    return dict(zip(keys, table.parse_numbers("test"), strict=True))


def find_aspec_bleu(corpus: str, record: RunRecord, signature: str) -> float | None:
    """Return the published test BLEU for the settings of `record`, or None if none applies.

    `corpus` must be ASPEC-JC, by its name or size, and `signature` that of BLEU on jieba's words.
    """
    training = record.training
    if training is None:
        return None
    is_aspec = "aspec" in corpus.casefold() or training.sentences == _ASPEC_PAIR_COUNT
    is_same_metric = signature.startswith("BLEU|") and "jieba" in signature
    if not (is_aspec and is_same_metric and training.pair in (None, "ja-zh")):
        return None
    features = frozenset(record.settings["features"])
    return load_published_bleu().get((features, record.settings["dropout"]))


def join_published_values(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `summary` that are on the paper's treebanks, with its influence.

    Such a treebank is named as in `ud:2.0/hu`, or has the published mean word length.
    """
    char_rows = summary[summary["channel"] == "chars"]
    rows = char_rows.merge(load_published_influence(), on=["language", "metric"])
    paper_codes = pd.Series(list(map(_find_paper_language_code, rows["corpus"])), dtype=object)
    has_paper_name = rows["language"] == paper_codes
    length_difference = (rows["mean_word_length"] - rows["published_length"]).abs()
    return rows[has_paper_name | (length_difference < _WORD_LENGTH_TOLERANCE)]


def _find_paper_language_code(corpus: str) -> str | None:
    """Return the language code of `corpus` if its name is in the paper's release of UD."""
    if not corpus.startswith(_PAPER_RELEASE_PREFIX):
        return None
    return find_code(corpus.removeprefix(_PAPER_RELEASE_PREFIX).removeprefix("UD_"))


def compute_agreement(rows: pd.DataFrame, branches: Mapping[str, str]) -> Agreement | None:
    """Compare `rows`, one measure's part of the summary, with the published influence.

    `branches` is by language. Return None if too few of the rows are on the paper's treebanks.
    """
    columns = ["influence", "published", "published_length"]
    points = average_by_language(join_published_values(rows), columns)
    correlation = correlate_points(points, ["influence", "published"], 0, branches)
    if correlation is None:
        return None
    return Agreement(
        measured_mean=points["influence"].mean(),
        published_mean=points["published"].mean(),
        correlation=correlation,
        published_length_correlation=correlate_points(
            points, ["published_length", "published"], 0, branches
        ),
    )

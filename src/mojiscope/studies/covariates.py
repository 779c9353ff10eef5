"""A user's table of numeric properties of corpora or languages, and the choice of predictors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mojiscope.corpora.description import Description
from mojiscope.corpora.language_families import identify_language
from mojiscope.errors import UserError, make_line_error, make_unknown_name_error
from mojiscope.io.tables import Table, normalize_key, read_rows
from mojiscope.logging import log

_KEY_COLUMNS = ("corpus", "language", "code")
"""In order of priority."""
_RUN_PREDICTORS = ("train_words", "unknown_rate")
RESERVED_COLUMNS = frozenset(
    [
        *Description.model_fields,
        *_RUN_PREDICTORS,
        *("task", "variant", "seed", "seeds", "fold", "split", "channel", "probe", "metric", "run"),
        *("score", "score_sd", "probed_score", "influence", "influence_low", "influence_high"),
        *("sd", "low", "high", "p_value", "p_holm", "verdict", "resampled", "sentence_error"),
        *("signature", "test_overlap", "dev_metric", "dev_score", "best_epoch", "cpu_seconds"),
        *("accuracy", "perplexity", "spelling_length", "unit", "log_train_words"),
    ]
)
"""The columns of a study's own tables."""


@dataclass(frozen=True)
class Covariates:
    """The numeric columns of a table, by the corpus or the language that each row names."""

    key_column: str
    columns: list[str]
    rows: dict[str, dict[str, float]]
    """By normalized key. A row lacks the columns in which its cell is empty."""

    @classmethod
    def read(cls, path: Path, required_columns: Sequence[str]) -> Covariates:
        """Read the table at `path`. Ignore a column of text, unless it is in `required_columns`."""
        key_column = _find_key_column(path)
        table = Table.read(path, [key_column], encoding=None)
        columns = {
            column: table.parse_numbers(column)
            for column in filter(None, table.header)
            if column not in _KEY_COLUMNS
            and (column in required_columns or _is_numeric(table.get_texts(column)))
        }
        _check_columns(table, list(columns))
        rows: dict[str, dict[str, float]] = {}
        names = table.get_texts(key_column)
        for index, (line, name) in enumerate(zip(table.lines, names, strict=True)):
            key = _get_normalizer(key_column)(name)
            if not name:
                raise make_line_error(table.name, line, f"{key_column} is empty.")
            if key in rows:
                cause = f"{name!r:.40} repeats the {key_column} of an earlier row."
                raise make_line_error(table.name, line, cause)
            values = {column: numbers[index] for column, numbers in columns.items()}
            rows[key] = {column: value for column, value in values.items() if math.isfinite(value)}
        return cls(key_column, list(columns), rows)

    def join(self, languages: Mapping[str, str]) -> dict[str, dict[str, float]]:
        """Return the row of each corpus that has one. `languages` is by corpus name."""
        normalize = _get_normalizer(self.key_column)
        joined = {}
        for corpus, language in languages.items():
            names = (
                [corpus, corpus.rpartition("/")[2]] if self.key_column == "corpus" else [language]
            )
            keys = [key for key in map(normalize, names) if key in self.rows]
            if keys:
                joined[corpus] = self.rows[keys[0]]
        return joined


def _get_normalizer(key_column: str) -> Callable[[str], str]:
    return normalize_key if key_column == "corpus" else identify_language


def _find_key_column(path: Path) -> str:
    """Return the preferred key column in the first row of `path` that has one and is no title."""
    for row in read_rows(path, encoding=None):
        names = [normalize_key(cell) for cell in row.cells if cell]
        key_columns = [column for column in _KEY_COLUMNS if column in names]
        if key_columns and len(names) > 1:
            return key_columns[0]
    raise UserError(f"{path} needs a column named corpus, language or code to join its rows by.")


def _is_numeric(cells: list[str]) -> bool:
    """Return whether at least half of the non-empty `cells` begin like a number."""
    filled_cells = list(filter(None, cells))
    numbers = [cell for cell in filled_cells if cell.lstrip("+-−.,")[:1].isdigit()]
    return bool(numbers) and 2 * len(numbers) >= len(filled_cells)


def _check_columns(table: Table, columns: list[str]) -> None:
    if not columns:
        raise UserError(f"{table.name} has no column of numbers.")
    for column in columns:
        if table.header.count(column) > 1:
            raise UserError(f"{table.name} has two columns named {column!r}.")
        if column in RESERVED_COLUMNS:
            raise UserError(
                f"{table.name} has the column {column!r}, which a study computes itself. Rename it."
            )


def check_predictor_names(predictors: Sequence[str], covariates: Covariates | None) -> None:
    """Raise a `UserError` if one of `predictors` is neither built in nor in `covariates`."""
    fields = Description.model_fields
    choices = [name for name, field in fields.items() if field.annotation is not str]
    choices += _RUN_PREDICTORS
    if covariates:
        choices += covariates.columns
    for predictor in predictors:
        if predictor not in choices:
            raise make_unknown_name_error("column in predictor_columns:", predictor, choices)


def check_predictor_values(
    predictors: Sequence[str], values_by_corpus: Mapping[str, Mapping[str, object]]
) -> None:
    """Warn of corpora that lack one of `predictors`, and raise a `UserError` if all do."""
    for predictor in predictors:
        if predictor in _RUN_PREDICTORS:
            continue
        missing = [name for name, row in values_by_corpus.items() if row.get(predictor) is None]
        names = ", ".join(missing)
        if len(missing) == len(values_by_corpus):
            raise UserError(f"No corpus has a value of the predictor {predictor}: {names:.200}.")
        if missing:
            log.warning("The tests of %s leave out corpora with no value: %s.", predictor, names)

"""Reduction of a user's table to independent points: grouping rows, and excluding others."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from mojiscope.analysis import units
from mojiscope.analysis.aggregation import MEASURE_COLUMNS
from mojiscope.analysis.trends import Unit, average_by_unit, unify_spellings
from mojiscope.corpora import language_families
from mojiscope.errors import UserError
from mojiscope.io.tables import Table, is_summary_label, normalize_key

_TABLE_MEASURE_COLUMNS = [*MEASURE_COLUMNS, "metric", "measure", "signature"]
_AMBIGUOUS_SUMMARY_LABELS = {"sd", "se", "min", "n"}
"""Labels that are also language codes or names. They apply only if another summary row exists."""


@dataclass(frozen=True)
class ExcludedRow:
    """A row that contributes to no point."""

    line: int
    name: str
    reason: str


@dataclass(frozen=True)
class Points:
    """A table reduced to one point for each unit."""

    values: pd.DataFrame
    """Indexed by the unit's name: `script`, and `number 0`, `number 1`... for the columns."""
    unit: Unit
    unit_column: str | None
    branches: dict[str, str]
    row_count: int
    excluded: list[ExcludedRow]


def extract_points(
    table: Table,
    columns: Sequence[str],
    where: Mapping[str, object],
    unit_column: str | None,
    branch_overrides: Mapping[str, str],
) -> Points:
    """Average the `columns` of `table` over the rows of each unit that match `where`.

    If `unit_column` is None, it is inferred. `branch_overrides` extends the built-in branches.
    """
    numeric_columns = list(map(normalize_key, columns))
    filter_columns = list(map(normalize_key, where))
    unit_columns = units.find_unit_columns(table, numeric_columns, unit_column)
    excluded: list[ExcludedRow] = []
    if "sentence_error" not in table:  # results.tsv has no summary rows and no merged cells
        excluded = _find_summary_rows(table, unit_columns, [*numeric_columns, *filter_columns])
        table = table.drop_lines({row.line for row in excluded})
        label_columns = [*_TABLE_MEASURE_COLUMNS, *units.CORPUS_COLUMNS, "script", *filter_columns]
        table = units.fill_merged_cells(table, unit_columns, label_columns, numeric_columns)
    for column, value in where.items():
        table = table.filter_rows(column, str(value))

    excluded += _find_incomplete_rows(table, columns, unit_columns)
    table = table.drop_lines({row.line for row in excluded})
    _check_single_measure(table, [*numeric_columns, *unit_columns])
    if not unit_columns and unit_column is None:
        units.check_independent_rows(table, numeric_columns)
    unit, names = units.identify_units(table, unit_columns, explicit=unit_column is not None)
    if unit_columns:
        _check_single_condition(table, names, [*numeric_columns, *unit_columns])

    return Points(
        values=_average_rows(table, columns, names),
        unit=unit,
        unit_column=unit_columns[0] if unit_columns else None,
        branches=_find_branches(table, unit_columns, names, branch_overrides),
        row_count=len(names),
        excluded=sorted(excluded, key=lambda row: row.line),
    )


def _average_rows(table: Table, columns: Sequence[str], names: list[str]) -> pd.DataFrame:
    """Average `columns` of `table` by unit. `names` has the unit of each row."""
    variables = {
        f"number {index}": table.parse_numbers(column) for index, column in enumerate(columns)
    }
    corpus_columns = [column for column in units.CORPUS_COLUMNS if column in table]
    scripts = table.get_texts("script") if "script" in table else [""] * len(names)
    rows = pd.DataFrame(variables).assign(
        unit=names,
        corpus=table.get_first_texts(corpus_columns),
        script=unify_spellings(scripts, list(map(normalize_key, scripts))),
    )
    return average_by_unit(rows, list(variables))


def _find_summary_rows(
    table: Table, unit_columns: list[str], ignored_columns: list[str]
) -> list[ExcludedRow]:
    """Find the rows of `table` labelled `Avg.`, `Total` or similar, except in `ignored_columns`."""
    labels: dict[int, str] = {}
    ambiguous_labels: dict[int, str] = {}
    names = table.get_first_texts(unit_columns)
    label_columns = [*unit_columns, *units.find_replicate_columns(table, ignored_columns)]
    for column in dict.fromkeys([*label_columns, *table.header]):
        # `mean` is also a probe, so a measure column labels no summary row.
        if column not in label_columns and column in [*ignored_columns, *_TABLE_MEASURE_COLUMNS]:
            continue
        cells = {
            line: cell
            for line, cell, name in zip(table.lines, table.get_texts(column), names, strict=True)
            if column in label_columns or not name
        }
        matches = {line: cell for line, cell in cells.items() if is_summary_label(cell)}
        if len(matches) < len(table.rows):
            labels |= matches
        ambiguous_labels |= {
            line: cell for line, cell in cells.items() if _is_ambiguous_label(cell)
        }
    if labels:
        labels |= ambiguous_labels
    return [ExcludedRow(line, label, "summary row") for line, label in labels.items()]


def _is_ambiguous_label(cell: str) -> bool:
    return (
        normalize_key(cell) in _AMBIGUOUS_SUMMARY_LABELS
        and cell not in language_families.get_language_names()
    )


def _find_incomplete_rows(
    table: Table, columns: Sequence[str], unit_columns: list[str]
) -> list[ExcludedRow]:
    """Find the rows of `table` that lack a number in `columns`, or a name in `unit_columns`."""
    is_missing = {column: pd.isna(table.parse_numbers(column)) for column in columns}
    excluded = []
    rows = zip(table.lines, table.get_first_texts(unit_columns), strict=True)
    for index, (line, name) in enumerate(rows):
        empty_columns = [column for column in columns if is_missing[column][index]]
        if unit_columns and not name:
            empty_columns.insert(0, unit_columns[0])
        if empty_columns:
            reason = f"no value in {', '.join(empty_columns)}"
            excluded.append(ExcludedRow(line, name, reason))
    return excluded


def _make_mixed_values_error(table: Table, column: str) -> UserError:
    values = sorted(set(table.get_texts(column)))
    example = next(filter(None, values))
    return UserError(
        f"{table.name}: the rows differ in {column} ({', '.join(values)}), so they do not measure "
        f"the same thing. Choose one, as in `where={column}={example}`."
    )


def _check_single_measure(table: Table, ignored_columns: list[str]) -> None:
    """Raise a `UserError` if `table` varies in a measure column, except `ignored_columns`."""
    for column in _TABLE_MEASURE_COLUMNS:
        if column not in table or column in ignored_columns:
            continue
        if len(set(map(normalize_key, table.get_texts(column)))) > 1:
            raise _make_mixed_values_error(table, column)


def _check_single_condition(table: Table, names: list[str], ignored_columns: list[str]) -> None:
    """Raise a `UserError` if a text column of `table`, such as `model`, is crossed with the units.

    `names` has the unit of each row. `ignored_columns` are not checked.
    """
    exempt_columns = [
        *ignored_columns,
        *units.find_replicate_columns(table, []),
        *units.CORPUS_COLUMNS,
        *units.GROUP_COLUMNS,
    ]
    for column in units.find_text_columns(table, exempt_columns):
        # Remove digits, so that replicates such as `try 1` and `try 2` are one value.
        values = [re.sub(r"\d+", "", normalize_key(cell)) for cell in table.get_texts(column)]
        pairs = pd.DataFrame({"name": names, "value": values}).drop_duplicates()
        pairs = pairs[pairs["value"] != ""]
        has_several_values = pairs["name"].duplicated(keep=False)
        unit_counts = pairs.loc[has_several_values, "value"].value_counts()
        shared_values = unit_counts[unit_counts > 1]
        if len(shared_values) > 1:
            raise _make_mixed_values_error(table, column)


def _find_branches(
    table: Table, unit_columns: list[str], names: list[str], overrides: Mapping[str, str]
) -> dict[str, str]:
    """Look up the branch of each of `names` by its cells in `unit_columns` of `table`."""
    known_branches = language_families.load_branches(overrides)
    branches = {}
    for column in unit_columns:
        for name, cell in set(zip(names, table.get_texts(column), strict=True)):
            if branch := known_branches.get(language_families.identify_language(cell)):
                branches[name] = branch
    return branches

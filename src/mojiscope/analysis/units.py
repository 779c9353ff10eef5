"""The unit of analysis in a user's table: the column that names it, and each row's value."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from mojiscope.analysis.trends import Unit, unify_spellings
from mojiscope.corpora import language_families
from mojiscope.errors import UserError
from mojiscope.io.tables import Table, is_summary_label, normalize_key

ROW_UNIT = "row"
"""The value of the option `unit` that makes each row a point."""
CORPUS_COLUMNS = ["corpus", "treebank", "dataset", "genre", "domain"]
GROUP_COLUMNS = ["script", "writing_system", "family", "branch"]
_LANGUAGE_COLUMN_PATTERN = re.compile(
    r"(languages?|langs?|lng)(_?(name|code|id))?|l?code|iso[-_\d]*"
)
_REPLICATE_COLUMN_PATTERN = re.compile(
    r"(random_)?(seed|run|fold|trial|rep|repeat|replicate)s?(_?id)?"
)
_MIN_LANGUAGE_COUNT = 4
_MIN_LANGUAGE_FRACTION = 0.8


def find_replicate_columns(table: Table, ignored_columns: Sequence[str]) -> list[str]:
    """Return the columns of `table` named `seed`, `run` or similar, except `ignored_columns`."""
    columns = filter(_REPLICATE_COLUMN_PATTERN.fullmatch, table.header)
    return [column for column in columns if column not in ignored_columns]


def find_text_columns(table: Table, ignored_columns: Sequence[str]) -> list[str]:
    """Return the columns of `table` whose values mostly have letters, except `ignored_columns`."""
    columns = []
    for column in dict.fromkeys(table.header):
        cells = list(filter(None, table.get_texts(column)))
        text_cells = [cell for cell in cells if any(map(str.isalpha, cell))]
        if column not in ignored_columns and len(text_cells) > len(cells) / 2:
            columns.append(column)
    return columns


def _contains_languages(table: Table, column: str) -> bool:
    """Return whether `column` of `table` has several languages, and few other values."""
    cells = {cell for cell in table.get_texts(column) if cell and not is_summary_label(cell)}
    codes = list(filter(None, map(language_families.find_code, cells)))
    has_several_languages = len(set(codes)) >= _MIN_LANGUAGE_COUNT
    return has_several_languages and len(codes) >= _MIN_LANGUAGE_FRACTION * len(cells)


def find_unit_columns(
    table: Table, numeric_columns: Sequence[str], unit_column: str | None
) -> list[str]:
    """Return the columns of `table` that name a row's unit, by priority, or [] if there are none.

    `unit_column` is the user's choice, if any. `numeric_columns` are never inferred.
    """
    if unit_column is not None:
        return [normalize_key(unit_column)] if unit_column in table else []
    candidates = [column for column in table.header if column not in numeric_columns]
    columns = list(filter(_LANGUAGE_COLUMN_PATTERN.fullmatch, candidates))
    columns.sort(key=lambda column: (column != "language", not column.startswith("l")))
    if not columns:
        text_columns = find_text_columns(table, [*numeric_columns, *GROUP_COLUMNS])
        columns = [column for column in text_columns if _contains_languages(table, column)][:1]
    return columns + [column for column in ("corpus", "treebank") if column in candidates]


def _is_merged(cells: list[str]) -> bool:
    """Return whether most non-empty `cells` precede an empty one, as exported merged cells do."""
    if not cells or not cells[0]:
        return False
    span_starts = [cell for cell, next_cell in pairwise(cells) if cell and not next_cell]
    filled_cells = list(filter(None, cells))
    return len(span_starts) > len(filled_cells) / 2


def fill_merged_cells(
    table: Table,
    unit_columns: Sequence[str],
    label_columns: Sequence[str],
    numeric_columns: Sequence[str],
) -> Table:
    """Repeat the value of each vertically merged cell of `table` in the rows that it spans.

    `unit_columns` name the unit, `label_columns` have other text, and `numeric_columns` have
    the variables.
    """
    for column in label_columns:
        if (
            column in table
            and column not in numeric_columns
            and _is_merged(table.get_texts(column))
        ):
            table = table.fill_down(column, set(table.lines))
    if not unit_columns:
        return table

    continuation_lines = _find_continuation_lines(table, unit_columns, numeric_columns)
    first_lines = set(table.lines) - continuation_lines
    for column in numeric_columns:
        if not any(table.drop_lines(first_lines).get_texts(column)):
            table = table.fill_down(column, continuation_lines)
    for column in unit_columns:
        table = table.fill_down(column, continuation_lines)
    return table


def _find_continuation_lines(
    table: Table, unit_columns: Sequence[str], numeric_columns: Sequence[str]
) -> set[int]:
    """Return the line numbers of the rows of `table` that belong to the unit of the row above."""
    language_columns = filter(_LANGUAGE_COLUMN_PATTERN.fullmatch, unit_columns)
    names = table.get_first_texts([unit_columns[0], *language_columns])
    if _is_merged(names):
        return {line for line, name in zip(table.lines, names, strict=True) if not name}
    # An isolated empty name continues the row above only if the row has a seed.
    seeds = table.get_first_texts(find_replicate_columns(table, numeric_columns))
    rows = zip(table.lines, table.get_first_texts(unit_columns), seeds, strict=True)
    return {line for line, name, seed in rows if seed and not name}


def check_independent_rows(table: Table, numeric_columns: Sequence[str]) -> None:
    """Raise a `UserError` if the rows of `table` appear to be repeated measurements."""
    column = _find_grouping_column(table, numeric_columns)
    if column is not None:
        raise UserError(
            f"{table.name}: the values of {column} repeat, so the rows may not be independent. "
            "Which column names the unit? Give `unit=COLUMN` to average its rows, or "
            f"`unit={ROW_UNIT}` if each row is one."
        )


def _find_grouping_column(table: Table, numeric_columns: Sequence[str]) -> str | None:
    """Return a column that suggests that the rows of `table` are replicates, if there is one."""
    variables = pd.DataFrame(
        {column: table.parse_numbers(column) for column in numeric_columns[:2]}
    )
    for column in find_replicate_columns(table, numeric_columns):
        if _has_repeated_values(table.get_texts(column)):
            return column
    text_columns = find_text_columns(table, [*numeric_columns, *GROUP_COLUMNS])
    has_identifier = any(
        len(set(table.get_texts(column))) == len(table.rows) for column in text_columns
    )
    for column in text_columns:
        cells = table.get_texts(column)
        if _is_merged(cells) and not has_identifier:
            return column
        if _has_repeated_values(cells):
            distinct_counts = variables.groupby(pd.Series(cells)).nunique()
            determines_variable = (distinct_counts == 1).all().any()
            is_balanced = len(set(Counter(cells).values())) == 1
            if determines_variable or (is_balanced and not has_identifier):
                return column
    return None


def _has_repeated_values(cells: list[str]) -> bool:
    filled_cells = list(filter(None, cells))
    return 1 < len(set(filled_cells)) < len(filled_cells)


def identify_units(
    table: Table, unit_columns: Sequence[str], *, explicit: bool
) -> tuple[Unit, list[str]]:
    """Return the kind of unit and the unit of each row of `table`, in its first spelling.

    `explicit` is whether the user chose `unit_columns`.
    """
    if not unit_columns:
        return "row", [f"line {line}" for line in table.lines]
    names = table.get_first_texts(unit_columns)
    main_column = unit_columns[0]
    has_language_header = bool(_LANGUAGE_COLUMN_PATTERN.fullmatch(main_column))
    is_language = has_language_header or _contains_languages(table, main_column)
    if explicit and not is_language:
        return "unit", unify_spellings(names, list(map(normalize_key, names)))

    keys = list(map(language_families.identify_language, names))
    for column in filter(_LANGUAGE_COLUMN_PATTERN.fullmatch, unit_columns[1:]):
        # Rows with one code are one language, however their names are spelt.
        key_by_code: dict[str, str] = {}
        for index, cell in enumerate(table.get_texts(column)):
            if cell:
                code = language_families.identify_language(cell)
                keys[index] = key_by_code.setdefault(code, keys[index])
    unified_names = unify_spellings(names, keys)
    if is_language or set(keys) <= language_families.get_language_names().keys():
        return "language", unified_names
    return "unit", unified_names

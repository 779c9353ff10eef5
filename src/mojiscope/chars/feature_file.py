"""Reading a user's feature file into a table of each character's values."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from mojiscope.chars.feature_rows import FeatureRow, split_rows
from mojiscope.errors import UserError, make_line_error
from mojiscope.io.delimited import blank_separator_directive
from mojiscope.io.text import read_lines
from mojiscope.logging import log

type Values = tuple[str, ...]

_NOTE_COLUMN_NAME = re.compile(
    r"(.*[ _])?(note|comment|remark)s?(\d+|[ _].*)?"
    r"|(memo|description|explanation|source|reference|todo)s?"
    r"|notiz(en)?|kommentare?|(be|an)merkung(en)?|(commentaire|remarque|nota|comentario)s?"
    r"|примечани[ея]|комментари[ий]|備考|備註|备注|注|注記|注釈|注释|メモ|コメント|説明|说明|出典"
    r"|비고|메모",
    re.IGNORECASE,
)
_KEY_COLUMN_NAME = re.compile(r"#*\s*(char|character|letter|kanji|hanzi|文?字|漢字)", re.IGNORECASE)
_NUMBER_WITH_COMMA = re.compile(
    r"[-+−]?(\d+,\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(,\d{3})+(\.\d+)?)([eE][-+]?\d+)?%?"
)
_INTEGER_LIST = re.compile(r"\d+(,\d+){2,}")
# An ideographic description sequence (IDS) has operators, components, and trailing source tags.
_IDS_SOURCE_TAGS = re.compile(r"\[[A-Z]+\]$|^\^|\$\(.*\)$")
_IDS_COMPONENT = re.compile(r"&[\w+-]+;|\{\d+\}|[^\s\u2ff0-\u2fff\u303e\u31ef\ufe00-\ufe0f]")
_IDS_OPERATOR = re.compile(r"[\u2ff0-\u2fff\u31ef]")


def read_feature_lines(path: Path, encoding: str) -> list[str]:
    """Read the lines of `path` in `encoding`, without a spreadsheet's `sep=` directive."""
    lines = read_lines(path, encoding, encoding_option="`features_encoding=`")
    return blank_separator_directive(lines)


def read_feature_file(path: Path, encoding: str = "utf-8") -> dict[str, Values]:
    """Read each character's values from `path`, which is text in `encoding`."""
    table, note_column_names = parse_feature_lines(read_feature_lines(path, encoding), path)
    for name in note_column_names:
        log.warning("%s: ignored the column %r, which holds notes.", path, name)
    return table


def parse_feature_lines(lines: Sequence[str], path: Path) -> tuple[dict[str, Values], list[str]]:
    """Parse `lines` into a table and the names of the ignored columns. Errors name `path`."""
    rows = split_rows(lines)
    if not rows:
        raise UserError(f"{path} is empty.")
    header = _find_header(rows)
    column_names = list(header.cells) if header else []
    while column_names and not column_names[-1]:
        column_names.pop()
    note_indexes = _find_note_indexes(column_names)
    data_rows = [row for row in _select_data_rows(rows, path) if row is not header]
    list_indexes = _find_integer_list_indexes(data_rows)

    values_by_character: dict[str, list[str]] = {}
    for row in data_rows:
        values = values_by_character.setdefault(row.key, [])
        for index, cell in enumerate(row.cells):
            if index > 0 and cell.startswith("# "):
                break
            # An unquoted separator splits a note in the last column into several cells.
            column_index = min(index, len(column_names) - 1)
            if column_index not in note_indexes:
                values += _parse_cell(cell, row, has_integer_lists=index in list_indexes)
    if not any(values_by_character.values()):
        raise UserError(f"{path} has no line with a character and then its value.")
    table = {
        character: tuple(dict.fromkeys(values)) for character, values in values_by_character.items()
    }
    return table, [column_names[index] for index in note_indexes]


def _find_header(rows: Sequence[FeatureRow]) -> FeatureRow | None:
    """Return the row that names the columns: the last such row of `rows` before the data."""
    preamble = list(takewhile(lambda row: not row.is_data or _is_han_header(row), rows))
    for row in reversed(preamble):
        if row.has_separator and not row.is_comment:
            return row
        # A comment or a title is prose, unless it has the form `char value notes`.
        if _KEY_COLUMN_NAME.fullmatch(row.key) and (row.has_separator or len(row.cells) == 2):
            return row
    return None


def _is_han_header(row: FeatureRow) -> bool:
    """Check whether `row` is a header whose first name is one character: 字, "character"."""
    return row.key == "字" and bool(_find_note_indexes(row.cells))


def _find_note_indexes(column_names: Sequence[str]) -> list[int]:
    """Return the indexes of the `column_names` that denote notes, unless all of them do."""
    indexes = [
        index for index, name in enumerate(column_names) if _NOTE_COLUMN_NAME.fullmatch(name)
    ]
    if len(indexes) == len(column_names):
        return indexes[1:]
    return indexes


def _select_data_rows(rows: Sequence[FeatureRow], path: Path) -> list[FeatureRow]:
    """Return the data in `rows`. Only a title and a header may have a key of several characters."""
    data_rows: list[FeatureRow] = []
    invalid_rows: list[FeatureRow] = []
    for row in rows:
        if row.is_data:
            data_rows.append(row)
        elif row.key and not row.is_comment:
            if data_rows:
                raise _build_key_error(row, path)
            invalid_rows.append(row)
    if len(invalid_rows) > max(1, len(data_rows)):
        raise _build_key_error(invalid_rows[-1], path)
    return data_rows


def _build_key_error(row: FeatureRow, path: Path) -> UserError:
    return make_line_error(path, row.line_number, f"{row.key!r:.40} is not one character.")


def _find_integer_list_indexes(rows: Sequence[FeatureRow]) -> set[int]:
    """Return the indexes of the columns of `rows` with a list such as `1,2,3`."""
    return {
        index
        for row in rows
        for index, cell in enumerate(row.cells)
        if _INTEGER_LIST.fullmatch(cell) and not _NUMBER_WITH_COMMA.fullmatch(cell)
    }


def _parse_cell(cell: str, row: FeatureRow, *, has_integer_lists: bool) -> list[str]:
    """Return the values in `cell`, which belongs to `row`."""
    if row.has_code_point and _is_description_sequence(cell):
        return _IDS_COMPONENT.findall(_IDS_SOURCE_TAGS.sub("", cell))
    if row.has_separator and cell in (",", "、"):
        return [cell]
    return _split_values(cell, has_integer_lists=has_integer_lists)


def _is_description_sequence(cell: str) -> bool:
    return bool(_IDS_OPERATOR.search(cell)) or len(_IDS_SOURCE_TAGS.sub("", cell)) == 1


def _split_values(cell: str, *, has_integer_lists: bool) -> list[str]:
    """Split `cell` at spaces and commas. `0,5` is one value unless `has_integer_lists`."""
    values = []
    for token in cell.replace("、", " ").split():
        number = token.strip(",")
        if not has_integer_lists and _NUMBER_WITH_COMMA.fullmatch(number):
            values.append(number)
        else:
            values += filter(None, token.split(","))
    return values

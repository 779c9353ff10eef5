"""Splitting the lines of a feature file into rows of cells."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from mojiscope.io.delimited import Record, parse_csv, split_unquoted

_CODE_POINT = re.compile(r"U[+-]([0-9A-F]{4,8})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class FeatureRow:
    """One row that is not empty."""

    line_number: int
    key: str
    """The character, in a row of data."""
    cells: list[str]
    """The cells after the key."""
    has_separator: bool
    """False if the row was split at spaces."""
    is_comment: bool
    has_code_point: bool
    """Whether the key's code point precedes it, as in `U+6797<tab>林<tab>⿰木木`."""

    @property
    def is_data(self) -> bool:
        """Whether the row gives the values of one character."""
        return len(self.key) == 1 and not self.is_comment


def split_rows(lines: Sequence[str]) -> list[FeatureRow]:
    """Split `lines` at the separator that gives the most rows with a character and a value."""
    best_rows = _parse_rows(lines, "\t")
    text = "\n".join(lines)
    for separator in ";,":
        if separator not in text:
            continue
        rows = _parse_rows(lines, separator)
        # A separator that follows no character is only punctuation in a title or a value.
        is_used = any(row.is_data and row.has_separator for row in rows)
        if is_used and _score_rows(rows) > _score_rows(best_rows):
            best_rows = rows
    return best_rows


def _score_rows(rows: Sequence[FeatureRow]) -> tuple[int, int]:
    data_row_count = sum(row.is_data and bool(row.cells) for row in rows)
    return data_row_count, sum(row.has_separator for row in rows)


def _parse_rows(lines: Sequence[str], separator: str) -> list[FeatureRow]:
    records = _parse_quoted_records(lines, separator)
    if records is None:
        records = split_unquoted(lines, separator)
    return [
        _build_row(line_number, cells) for line_number, cells in records if "".join(cells).strip()
    ]


def _parse_quoted_records(lines: Sequence[str], separator: str) -> list[Record] | None:
    """Parse `lines` as CSV. Return None if their quotation marks are ordinary characters."""
    records = parse_csv(lines, separator)
    if records is None:
        return None
    # Two cells that are each a lone `"` parse as one quoted cell, bounded by their delimiters.
    delimiters = ("\n", "\t", " ", separator)
    for _, cells in records:
        for cell in cells:
            spans_cells = "\n" in cell or cell == "\t"
            if spans_cells and cell.startswith(delimiters) and cell.endswith(delimiters):
                return None
    return records


def _build_row(line_number: int, raw_cells: list[str]) -> FeatureRow:
    cells = [normalize("NFC", cell.strip()) for cell in raw_cells]
    is_comment = cells[0].startswith(("#", ";;")) and cells[0] != "#"
    has_separator = len(cells) > 1
    if not has_separator:
        cells = cells[0].split()
    elif len(raw_cells[0]) == 1 and raw_cells[0].isspace():
        cells[0] = normalize("NFC", raw_cells[0])
    has_code_point = len(cells) > 1 and _is_code_point_of(cells[0], cells[1])
    key, *value_cells = cells[1:] if has_code_point else cells
    return FeatureRow(line_number, key, value_cells, has_separator, is_comment, has_code_point)


def _is_code_point_of(label: str, character: str) -> bool:
    """Check whether `label`, such as `U+6797`, is the code point of `character` before NFC."""
    match = _CODE_POINT.fullmatch(label)
    if not match:
        return False
    code_point = int(match[1], 16)
    return code_point <= sys.maxunicode and normalize("NFC", chr(code_point)) == character

"""Rows of TSV, CSV and JSON Lines files, with the lines that they start in."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, starmap
from typing import Any, NamedTuple

from mojiscope.errors import UserError, make_line_error
from mojiscope.io.delimited import blank_separator_directive, split_unquoted
from mojiscope.io.text import SURROGATE_PATTERN, Source, strip_compression_suffix

FORMATS_BY_EXTENSION = frozendict(
    {".tsv": "tsv", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
)
_CSV_SEPARATORS = (",", ";", "\t")


class Row(NamedTuple):
    """The `cells` of a delimited file's row, which starts at `line_number`."""

    line_number: int
    cells: list[str]


def get_table_format(source: Source) -> str | None:
    """Return `tsv`, `csv` or `jsonl` if the extension of `source` names one."""
    return FORMATS_BY_EXTENSION.get(strip_compression_suffix(source).suffix.lower())


def peek_first_line(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """Return the first of `lines` that is not blank, or "", and an iterator over all of them."""
    blank_count = 0
    for line in lines:
        if line.strip():
            return line, chain([""] * blank_count, [line], lines)
        blank_count += 1
    return "", iter([""] * blank_count)


def guess_table_format(first_line: str) -> str:
    """Return the format of a table that starts with `first_line`."""
    if first_line.lstrip().startswith('{"'):
        return "jsonl"
    return "tsv" if "\t" in first_line else "csv"


def parse_json_lines(lines: Iterable[str], source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the number and the object of each of `lines` of `source` that is not blank."""
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            cause = "this is not a JSON object. JSON Lines has one object on each line."
            raise make_line_error(source, line_number, cause)
        yield line_number, record


def format_json_value(value: Any) -> str | None:
    """Return the scalar `value` as a cell, with null as "". Return None for any other value."""
    if isinstance(value, str):
        return None if SURROGATE_PATTERN.search(value) else value
    if isinstance(value, list | dict):
        return None
    return "" if value is None else json.dumps(value)


def parse_delimited(lines: Iterator[str], source: str, table_format: str) -> Iterator[Row]:
    """Yield the rows of `lines` of `source` that are not blank, all with equally many cells.

    A `csv` file is streamed. A `tsv` file is read whole, because its quotation marks are ordinary
    characters unless all of it is valid with CSV's quoting, and that merges no complete rows.
    """
    if table_format == "tsv":
        return iter(_parse_tsv(list(lines), source))
    lines = chain(blank_separator_directive([next(lines, "")]), lines)
    first_line, lines = peek_first_line(lines)
    unquoted_text = "".join(first_line.split('"')[::2])
    separator = max(_CSV_SEPARATORS, key=unquoted_text.count)
    return _check_cell_counts(_parse_quoted(lines, separator, source), source)


def _parse_tsv(lines: list[str], source: str) -> list[Row]:
    try:
        quoted_rows = list(_check_cell_counts(_parse_quoted(lines, "\t", source), source))
    except UserError as quoted_error:
        try:
            return _parse_unquoted_tsv(lines, source)
        except UserError as unquoted_error:
            if str(quoted_error) == str(unquoted_error):
                raise
            raise UserError(f"{unquoted_error} With quoting: {quoted_error}") from None
    # A quotation that spans several sentences resembles one quoted field with line breaks.
    has_line_break = any("\n" in cell for row in quoted_rows for cell in row.cells)
    if has_line_break and len(quoted_rows[0].cells) > 1:
        with suppress(UserError):
            return _parse_unquoted_tsv(lines, source)
    return quoted_rows


def _parse_unquoted_tsv(lines: list[str], source: str) -> list[Row]:
    rows = starmap(Row, split_unquoted(lines, "\t"))
    return list(_check_cell_counts(rows, source))


def _parse_quoted(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True)
    line_number = 1
    try:
        for cells in reader:
            yield Row(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quoted field is malformed or too long ({error})."
        raise make_line_error(source, line_number, cause) from None


def _check_cell_counts(rows: Iterable[Row], source: str) -> Iterator[Row]:
    """Yield the `rows` that are not blank. Refuse one with another cell count than the first."""
    expected_count = None
    for row in rows:
        if not any(map(str.strip, row.cells)):
            continue
        expected_count = expected_count or len(row.cells)
        if len(row.cells) != expected_count:
            cause = f"this row has {len(row.cells)} columns, and the first has {expected_count}."
            raise make_line_error(source, row.line_number, cause)
        yield row

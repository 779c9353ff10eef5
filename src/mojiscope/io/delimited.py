"""Splitting lines of delimited text into cells."""

import csv
import re
from collections.abc import Iterable

type Record = tuple[int, list[str]]
"""The number of the line that a record ends in, and its cells."""

_SEPARATOR_DIRECTIVE = re.compile(r"sep=.", re.IGNORECASE)


def blank_separator_directive(lines: Iterable[str]) -> list[str]:
    """Return `lines` with a spreadsheet's leading `sep=;` emptied, which keeps line numbers."""
    result = list(lines)
    if result and _SEPARATOR_DIRECTIVE.fullmatch(result[0]):
        result[0] = ""
    return result


def parse_csv(lines: Iterable[str], separator: str) -> list[Record] | None:
    """Parse `lines` as CSV with `separator`. Return None if their quoting is invalid."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True)
    try:
        return [(reader.line_num, cells) for cells in reader]
    except csv.Error:
        return None


def split_unquoted(lines: Iterable[str], separator: str) -> list[Record]:
    """Split `lines` at `separator`, treating quotation marks as ordinary characters."""
    return [(line_number, line.split(separator)) for line_number, line in enumerate(lines, 1)]

"""Parsing numbers whose decimal separator is either a point or a comma."""

import math
import re
from collections.abc import Iterable
from itertools import chain
from unicodedata import normalize

_MISSING_VALUES = frozenset(
    ["", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "#div/0!", "-", "–", "—"]
)
_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?")
_DECIMAL_NUMBER = re.compile(r"-?\d+[.,]\d+")
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def normalize_number(cell: str) -> str:
    """Return `cell` in ASCII width, without spaces, apostrophes and percent signs."""
    return re.sub(r"[\s%']", "", normalize("NFKC", cell)).replace("−", "-")


def detect_thousands_separator(cells: Iterable[str], table_cells: Iterable[str]) -> str | None:
    """Return the thousands separator of the normalized `cells`, or None if it is ambiguous.

    The first unambiguous number decides. If there is none in `cells`, then the decimal numbers
    among the raw `table_cells` are consulted.
    """
    stripped_cells = (cell.rstrip(" %") for cell in table_cells)
    for cell in chain(cells, filter(_DECIMAL_NUMBER.fullmatch, stripped_cells)):
        separators: list[str] = re.findall("[.,]", cell)
        if not separators or _AMBIGUOUS_NUMBER.fullmatch(cell):
            continue
        last_separator = separators[-1]
        if separators.count(last_separator) > 1:  # a decimal separator cannot repeat
            return last_separator
        return "." if last_separator == "," else ","
    return None


def parse_number(cell: str, thousands_separator: str) -> float | None:
    """Parse the normalized `cell`. Return NaN for a missing value, and None for invalid text."""
    if cell.casefold() in _MISSING_VALUES:
        return math.nan
    text = re.sub(rf"(?<=\d)[{thousands_separator}](?=\d{{3}}(?!\d))", "", cell)
    if thousands_separator == ".":
        text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None

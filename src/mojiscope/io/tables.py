"""Reading and writing TSV and CSV tables, in the dialects of spreadsheet programs."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from mojiscope.errors import UserError, make_line_error, make_unknown_name_error
from mojiscope.io.delimited import blank_separator_directive, parse_csv, split_unquoted
from mojiscope.io.number_format import detect_thousands_separator, normalize_number, parse_number
from mojiscope.io.text import Source, get_display_name, read_lines
from mojiscope.io.writing import write_text
from mojiscope.logging import log

_SUMMARY_LABEL = re.compile(
    r"\b(avg|averages?|mean|median|(sub|grand)?totals?|overall|std|stdev|stddev)\b"
    r"|^(sum|ave|av|aver|macro|micro|all|all languages|max|maximum|minimum|s\.d|standard deviation"
    r"|variance|mittel(wert)?|durchschnitt|gesamt|summe|moyenne|m[eé]dia|promedio|gemiddelde|totaa?le?"
    r"|среднее|итого|всего|평균|합계|[ø∅μσ])\W*(\(.*\))?$"
    r"|平均|均值|合計|合计|総計|总计|總計|小計|中央値"
)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Row(NamedTuple):
    """The `cells` of one row, and the number of the line that it ends in."""

    line_number: int
    cells: list[str]


def read_rows(source: Source, encoding: str | None) -> list[Row]:
    """Read the non-empty rows of `source` in `encoding`, split at tabs, semicolons or commas.

    The separator is the one that gives the most rows of equal width. An `encoding` of None is
    UTF-8, for a file whose encoding no option sets.
    """
    decoded = read_lines(source, encoding) if encoding else read_lines(source, encoding_option=None)
    lines = blank_separator_directive(decoded)
    candidates = (_split_rows(lines, separator) for separator in "\t;,")
    rows = max(candidates, key=_count_equal_width_rows)
    if not rows:
        raise UserError(f"{get_display_name(source)} is empty.")
    return rows


def _split_rows(lines: Sequence[str], separator: str) -> list[Row]:
    records = parse_csv(lines, separator)
    if records is None:
        records = split_unquoted(lines, separator)
    rows = []
    for line_number, raw_cells in records:
        cells = [normalize("NFC", cell.strip()) for cell in raw_cells]
        if any(cells):
            rows.append(Row(line_number, cells))
    return rows


def _count_equal_width_rows(rows: Sequence[Row]) -> int:
    width_counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(width_counts.values(), default=0)


def normalize_key(name: str) -> str:
    """Fold the case and width of `name`, and write each run of spaces as one underscore."""
    return re.sub(r"[\s_]+", "_", normalize("NFKC", name).strip().casefold())


def is_summary_label(cell: str) -> bool:
    """Return whether `cell` labels a row that is computed from other rows, as `Avg.` does."""
    return bool(_SUMMARY_LABEL.search(normalize_key(cell).replace("_", " ")))


@dataclass(frozen=True)
class Table:
    """Named columns. Names match in any letter case, and a space matches an underscore."""

    name: str
    header: list[str]
    rows: list[Row]

    @classmethod
    def read(
        cls,
        source: Source,
        required_columns: Sequence[str],
        encoding: str | None = "utf-8",
        *,
        keep_summary_rows: bool = False,
    ) -> Table:
        """Read the table under the first row of `source` that has all `required_columns`.

        Trailing rows of totals or averages are dropped, unless `keep_summary_rows` is set.
        """
        name = get_display_name(source)
        rows = read_rows(source, encoding)
        header_row = _find_header_row(rows, required_columns)
        _check_columns(header_row, required_columns, name)
        header = _normalize_keys(header_row.cells)
        data_rows = [
            row
            for row in rows
            if row.line_number > header_row.line_number and _normalize_keys(row.cells) != header
        ]
        while data_rows and not keep_summary_rows and _is_summary_row(data_rows[-1]):
            summary_row = data_rows.pop()
            log.warning("%s, line %d: skipped a summary row.", name, summary_row.line_number)
        return cls(name, header, [_pad_row(row, len(header), name) for row in data_rows])

    def __contains__(self, column: str) -> bool:
        return normalize_key(column) in self.header

    @property
    def lines(self) -> list[int]:
        """The line number of each row."""
        return [row.line_number for row in self.rows]

    def get_texts(self, column: str) -> list[str]:
        """Return the cells of `column`, without the apostrophe that escapes a formula."""
        index = self.header.index(normalize_key(column))
        return [_unescape_cell(row.cells[index]) for row in self.rows]

    def get_first_texts(self, columns: Sequence[str]) -> list[str]:
        """Return each row's first non-empty cell among `columns`, or an empty string."""
        if not columns:
            return [""] * len(self.rows)
        rows = zip(*map(self.get_texts, columns), strict=True)
        return [next(filter(None, cells), "") for cells in rows]

    def drop_lines(self, lines: Container[int]) -> Table:
        """Return the table without the rows at the line numbers in `lines`."""
        rows = [row for row in self.rows if row.line_number not in lines]
        return Table(self.name, self.header, rows)

    def fill_down(self, column: str, lines: Container[int]) -> Table:
        """Return a table in which an empty cell of `column` at `lines` repeats the cell above."""
        index = self.header.index(normalize_key(column))
        rows: list[Row] = []
        for line_number, cells in self.rows:
            filled_cells = list(cells)
            if rows and line_number in lines and not cells[index]:
                filled_cells[index] = rows[-1].cells[index]
            rows.append(Row(line_number, filled_cells))
        return Table(self.name, self.header, rows)

    def filter_rows(self, column: str, value: str) -> Table:
        """Return the table with only the rows whose `column` is `value`, in any letter case."""
        cells = self.get_texts(column)
        key = normalize_key(value)
        rows = [
            row for row, cell in zip(self.rows, cells, strict=True) if normalize_key(cell) == key
        ]
        if not rows:
            raise make_unknown_name_error(f"value of {column}:", value, sorted(set(cells)))
        return Table(self.name, self.header, rows)

    def parse_numbers(self, column: str) -> list[float]:
        """Parse `column` as numbers, with NaN for a missing value. `57,02 %` is 57.02."""
        cells = [normalize_number(cell) for cell in self.get_texts(column)]
        table_cells = (cell for row in self.rows for cell in row.cells)
        separator = detect_thousands_separator(cells, table_cells)
        if separator is None:
            self._check_no_comma(column, cells)
            separator = ","
        values = []
        for line_number, cell in zip(self.lines, cells, strict=True):
            value = parse_number(cell, separator)
            if value is None:
                cause = f"{cell!r:.40} in {column} is not a number."
                raise make_line_error(self.name, line_number, cause)
            values.append(value)
        return values

    def _check_no_comma(self, column: str, cells: Sequence[str]) -> None:
        """Refuse a comma in the `cells` of `column`, whose number format is unknown."""
        for line_number, cell in zip(self.lines, cells, strict=True):
            if "," in cell:
                cause = (
                    f"{cell} in {column} could be thousands or a decimal. "
                    f"Save it as one of {cell.replace(',', '')} or {cell}0."
                )
                raise make_line_error(self.name, line_number, cause)


def _normalize_keys(names: Iterable[str]) -> list[str]:
    return [normalize_key(name) for name in names]


def _find_header_row(rows: Sequence[Row], required_columns: Sequence[str]) -> Row:
    """Return the first of `rows` with the most `required_columns`, then the most text cells."""
    required_keys = set(_normalize_keys(required_columns))

    def score_row(row: Row) -> tuple[int, int]:
        matching_keys = required_keys.intersection(_normalize_keys(row.cells))
        text_cells = [cell for cell in row.cells if cell[:1].isalpha()]
        return len(matching_keys), len(text_cells)

    return max(rows, key=score_row)


def _check_columns(header_row: Row, required_columns: Sequence[str], table_name: str) -> None:
    """Refuse `header_row` unless it has each of `required_columns` exactly once."""
    key_counts = Counter(_normalize_keys(header_row.cells))
    for column in required_columns:
        count = key_counts[normalize_key(column)]
        if count == 0:
            choices = filter(None, header_row.cells)
            raise make_unknown_name_error(f"column in {table_name}:", column, choices)
        if count > 1:
            cause = f"two columns are named {column!r}."
            raise make_line_error(table_name, header_row.line_number, cause)


def _is_summary_row(row: Row) -> bool:
    first_cell = next(filter(None, row.cells))
    return is_summary_label(first_cell)


def _pad_row(row: Row, column_count: int, table_name: str) -> Row:
    """Pad `row` to `column_count` cells, and refuse it if it has a value beyond them."""
    if any(row.cells[column_count:]):
        cause = f"{len(row.cells)} cells under a header of {column_count}."
        raise make_line_error(table_name, row.line_number, cause)
    padding = [""] * (column_count - len(row.cells))
    return Row(row.line_number, row.cells + padding)


def _escape_cell(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return ""
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return value


def _unescape_cell(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `path`. A leading apostrophe escapes a spreadsheet formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_escape_cell, row) for row in rows)
    write_text(path, [buffer.getvalue()])

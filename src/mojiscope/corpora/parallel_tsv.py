"""Both sides of a parallel corpus in one file: TSV, Tatoeba's layouts, ASPEC's format or TMX."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.direction import SAMPLE_ROW_COUNT, ParallelTable
from mojiscope.corpora.table_header import ROLES, parse_header
from mojiscope.errors import UserError, make_line_error
from mojiscope.io.text import Source, get_display_name, read_lines, strip_compression_suffix
lazy from mojiscope.corpora.tmx import read_tmx

_ASPEC_SEPARATOR = " ||| "
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_IDENTIFIER = re.compile(r'"?[\w.:#/-]*\d[\w.:#/-]*"?', re.ASCII)
_ATTRIBUTION = re.compile(r"CC[- ]?(BY|0)|attribution|licen[cs]e|tatoeba|https?://", re.IGNORECASE)
_SEPARATOR_ADVICE = "The separator cannot also be in the text."

type _NumberedLines = Iterable[tuple[int, str]]


def is_table(source: Source) -> bool:
    """Return whether the name or the first line of `source` shows that it holds both sides."""
    extension = strip_compression_suffix(source).suffix.lower()
    if extension == ".txt":
        return _is_aspec_file(Path(source))
    return extension in (".tsv", ".tmx")


def _is_aspec_file(path: Path) -> bool:
    if not path.is_file():
        return False
    first_line = next(read_lines(path, stream=True, errors="surrogateescape"), "")
    return _is_aspec_line(first_line)


def _is_aspec_line(line: str) -> bool:
    return line.count(_ASPEC_SEPARATOR) >= 2


def read_table(path: Path, options: ReadOptions, row_limit: int | None = None) -> ParallelTable:
    """Read the text columns of `path`, without any header; at most `row_limit` rows."""
    if strip_compression_suffix(path).suffix.lower() == ".tmx":
        return read_tmx(path, options.pair, row_limit)
    name = get_display_name(path)
    lines = options.read_lines(path, stream=bool(row_limit))
    rows = enumerate(islice(lines, row_limit), 1)
    first_rows = list(islice(rows, SAMPLE_ROW_COUNT))
    sample = [line for _, line in first_rows if line.strip()]
    if sample and _is_aspec_line(sample[0]):
        return _parse_aspec(chain(first_rows, rows), name)
    if sample and sample[0].lstrip().startswith(("<?xml", "<tmx")):
        raise UserError(f"{name} is XML. If it is TMX, give it the extension .tmx.")
    # A title above the header fills only one cell.
    multi_cell_rows = (row for row in first_rows if "\t" in row[1].strip())
    header_line_number, header_line = next(multi_cell_rows, (0, ""))
    if header := parse_header(header_line.split("\t"), options.pair):
        body = chain(first_rows[header_line_number:], rows)
        columns = _parse_tsv(body, name, list(header.values()), _split_cells(header_line))
        tags = [] if tuple(header) == ROLES else list(header)
        return ParallelTable(columns, tags)
    indices, column_count = _infer_layout([_split_cells(line) for line in sample])
    columns = _parse_tsv(chain(first_rows, rows), name, indices, [""] * column_count)
    return ParallelTable(columns, [])


def _parse_aspec(rows: _NumberedLines, name: str) -> ParallelTable:
    """Parse `rows` of the file `name` as `id ||| Japanese ||| Chinese`."""
    japanese = []
    chinese = []
    for line_number, line in rows:
        # The appended space completes a separator that precedes an empty last cell.
        cells = f"{line} ".split(_ASPEC_SEPARATOR) if line.strip() else ["", "", ""]
        if len(cells) != 3:
            cause = f"expected `id ||| Japanese ||| Chinese`. {_SEPARATOR_ADVICE}"
            raise make_line_error(name, line_number, cause)
        japanese.append(cells[1])
        chinese.append(cells[2])
    return ParallelTable([japanese, chinese], ["ja", "zh"])


def _split_cells(line: str) -> list[str]:
    """Split `line` at tabs, without blank cells after the second."""
    cells = line.split("\t")
    while len(cells) > 2 and not cells[-1].strip():
        cells.pop()
    return cells


def _infer_layout(sample: list[list[str]]) -> tuple[list[int], int]:
    """Return the indices of the text columns and the column count of a table with no header."""
    frequencies = Counter(map(len, sample))
    column_count = max(sorted(frequencies), key=frequencies.__getitem__, default=2)
    regular_rows = [cells for cells in sample if len(cells) == column_count]
    columns = list(zip(*regular_rows, strict=True))
    is_identifier = [all(map(_IDENTIFIER.fullmatch, column)) for column in columns]
    if column_count == 4 and is_identifier[0] and is_identifier[2]:
        return [1, 3], 4
    if column_count == 3 and is_identifier[0]:
        return [1, 2], 3
    if column_count == 3 and (is_identifier[2] or _is_attribution(columns[2])):
        return [0, 1], 3
    return [0, 1], 2


def _is_attribution(column: tuple[str, ...]) -> bool:
    is_constant = len(column) > 2 and len(set(column)) == 1
    return is_constant or all(map(_ATTRIBUTION.search, column))


def _parse_tsv(
    rows: _NumberedLines, name: str, indices: list[int], header: list[str]
) -> list[list[str]]:
    """Return the columns at `indices`. `header` has a cell for each column, empty if unnamed."""
    columns: list[list[str]] = [[] for _ in indices]
    column_count = len(header)
    header_cells = set(header)
    for line_number, line in rows:
        cells = line.split("\t") if line.strip() else [""] * column_count
        if len(cells) < column_count or "".join(cells[column_count:]).strip():
            cause = _describe_invalid_row(line_number, len(cells), column_count)
            raise make_line_error(name, line_number, cause)
        if cells[0] and cells[0] in header_cells and set(cells[:column_count]) == header_cells:
            # Concatenated files repeat the header, possibly in another order.
            indices = [cells.index(header[index]) for index in indices]
            header = cells
            continue
        for column, index in zip(columns, indices, strict=True):
            column.append(cells[index])
    return _remove_quotes(columns)


def _describe_invalid_row(line_number: int, cell_count: int, column_count: int) -> str:
    if column_count > 2:
        return f"expected {column_count} columns, not {cell_count}. {_SEPARATOR_ADVICE}"
    cause = f"expected a source, one tab and a target. {_SEPARATOR_ADVICE}"
    if line_number > 1:
        return cause
    if cell_count == 1:
        return f"{cause} Paired files need `pair=`."
    return f"{cause} A table of {cell_count} columns needs a header that names the languages."


def _remove_quotes(columns: list[list[str]]) -> list[list[str]]:
    """Unquote every cell of `columns` if all are quoted, else those with a doubled quote."""
    all_quoted = all(_QUOTED_CELL.fullmatch(cell) for column in columns for cell in column if cell)

    def unquote_cell(cell: str) -> str:
        is_quoted = (all_quoted or '""' in cell) and _QUOTED_CELL.fullmatch(cell)
        return cell[1:-1].replace('""', '"') if is_quoted else cell

    return [list(map(unquote_cell, column)) for column in columns]

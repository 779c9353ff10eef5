"""Reading a classifier's output together with the gold labels."""

import re
from dataclasses import replace
from unicodedata import normalize

from mojiscope.corpora import records
from mojiscope.corpora.column_choice import ColumnRequest, is_header
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.labelled_text import (
    LabelledRow,
    check_labels,
    normalize_label,
    open_labelled_corpus,
    parse_table,
)
from mojiscope.errors import UserError, make_line_error
from mojiscope.io.text import Source, get_display_name

_CONFIDENCE_SUFFIX = re.compile(r"\t[01]\.\d+$")
_INTEGRAL_SUFFIX = re.compile(r"\t(-?\d+)\.0+$")


def read_scored_labels(
    gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions], request: ColumnRequest
) -> tuple[list[str], list[str]]:
    """Return the labels of `gold` and of `system`, which are read with their `options`.

    Each has one label a line, or is a table. `request` chooses the columns of `gold`.
    """
    gold_options, system_options = options
    (gold_path,) = open_labelled_corpus(gold, gold_options).get_files("test")
    gold_name = get_display_name(gold_path)
    system_name = get_display_name(system)
    request = replace(request, needs_text=False)
    gold_rows = _read_labels(gold_path, gold_options, request)
    _trim_blank_rows(gold_rows, 0)
    if not gold_rows:
        raise UserError(f"{gold_name} is empty: it has no sentences.")
    check_labels(gold_rows, gold_name)

    system_rows = _read_labels(system, system_options, request.adapt_to_output())
    _trim_blank_rows(system_rows, len(gold_rows))
    if len(system_rows) != len(gold_rows):
        raise UserError(
            f"{system_name} has {len(system_rows):,} labels, and {gold_name} has "
            f"{len(gold_rows):,}."
        )
    for gold_row, system_row in zip(gold_rows, system_rows, strict=True):
        if gold_row.text and system_row.text and _fold(gold_row.text) != _fold(system_row.text):
            cause = f"the text differs from that in line {gold_row.line_number} of {gold_name}."
            raise make_line_error(system_name, system_row.line_number, cause)
    return [row.label or "" for row in gold_rows], [row.label or "" for row in system_rows]


def _read_labels(source: Source, options: ReadOptions, request: ColumnRequest) -> list[LabelledRow]:
    """Read `source` as a table if it starts like one, and else as one label a line."""
    lines = list(options.read_lines(source))
    first_line, _ = records.peek_first_line(iter(lines))
    if _is_table(source, first_line, request) or _ends_with_numeric_labels(lines):
        is_json = records.guess_table_format(first_line) == "jsonl"
        return list(parse_table(iter(lines), source, request, "jsonl" if is_json else None))
    labels = [normalize_label(_CONFIDENCE_SUFFIX.sub("", line)) for line in lines]
    rows = [LabelledRow(number, None, label) for number, label in enumerate(labels, 1)]
    # A header, unless it is a class that has the name of one.
    if labels and labels[0].casefold() in request.label_names and labels[0] not in labels[1:]:
        return rows[1:]
    return rows


def _is_table(source: Source, first_line: str, request: ColumnRequest) -> bool:
    first_line = _CONFIDENCE_SUFFIX.sub("", first_line)
    if records.guess_table_format(first_line) != "csv":
        return True
    cells = [cell.strip('"') for cell in re.split("[,;]", first_line)]
    if records.get_table_format(source) == "csv":
        return len(cells) > 1 or first_line.startswith('"')
    return len(cells) > 1 and is_header(cells, request)


def _ends_with_numeric_labels(lines: list[str]) -> bool:
    """Return whether the last column of `lines` has classes such as 0.0 and 1.0, not confidence."""
    numbers = set()
    for line in filter(str.strip, lines):
        match = _INTEGRAL_SUFFIX.search(line)
        if match is None:
            return False
        numbers.add(match[1])
    return len(numbers) > 1


def _trim_blank_rows(rows: list[LabelledRow], min_count: int) -> None:
    """Remove the blank lines at the end of `rows`, down to `min_count` rows."""
    while len(rows) > min_count and not rows[-1].label and not rows[-1].text:
        rows.pop()


def _fold(text: str) -> str:
    return "".join(normalize("NFC", text).split())

"""Labelled sentences in TSV, CSV or JSON Lines, and the input and output of a classifier."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from mojiscope import limits
from mojiscope.corpora import records
from mojiscope.corpora.column_choice import ColumnRequest, choose_columns, is_header
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.split_files import open_split_files
from mojiscope.corpora.split_names import RECORD_ALIASES, SPLITS
from mojiscope.corpora.tokenized_text import get_format_by_extension, reject_conllu
from mojiscope.errors import UserError, get_choice, make_line_error
from mojiscope.io.text import Source, get_display_name

_SPLIT_LABELS = "|".join([*SPLITS, *RECORD_ALIASES])
_SPLIT_FILE = re.compile(
    rf"(?:.*[-_.])?({_SPLIT_LABELS})\.(?:tsv|csv|jsonl?|ndjson)", re.IGNORECASE
)
_INPUT_FORMATS = {name: name for name in ("text", "tsv", "csv", "jsonl")}
_SAMPLE_ROW_COUNT = 1000
_INTEGRAL_FLOAT = re.compile(r"(-?\d+)\.0+")
_CONLLU_ADVICE = "A classifier reads one sentence a line, or a table of them."


class LabelledRow(NamedTuple):
    """One row of a table. `text` or `label` is None if the table has no such column."""

    line_number: int
    text: str | None
    label: str | None


def open_labelled_corpus(source: str | Path, options: ReadOptions) -> Corpus:
    """Locate the corpus at `source`: a file, a directory or a name such as `sib200:jpn_Jpan`."""
    return open_split_files(source, options, _SPLIT_FILE, "train.tsv, dev.csv or test.jsonl")


def normalize_label(label: str) -> str:
    """Return `label` in NFC with single spaces. `1.0`, as pandas writes integers, becomes `1`."""
    label = " ".join(normalize("NFC", label).split())
    match = _INTEGRAL_FLOAT.fullmatch(label)
    return match[1] if match else label


def check_text_length(text: str, location: str) -> None:
    """Refuse a `text` that exceeds the limit. `location` starts the message."""
    if len(text) > limits.MAX_LABELLED_CHARACTERS:
        limit = f"{limits.MAX_LABELLED_CHARACTERS:,} characters"
        raise UserError(f"{location}: the text is longer than the limit of {limit}.")


def read_labelled_rows(
    source: Source, options: ReadOptions, request: ColumnRequest
) -> list[LabelledRow]:
    """Return the rows of the table `source`. Refuse an empty file, and a row without its label."""
    name = get_display_name(source)
    if get_format_by_extension(source):
        raise UserError(f"{name} is CoNLL-U. {_CONLLU_ADVICE}")
    rows = list(parse_table(options.read_lines(source), source, request))
    if not rows:
        raise UserError(f"{name} is empty: it has no sentences.")
    if request.needs_label:
        check_labels(rows, name)
    return rows


def check_labels(rows: list[LabelledRow], source: str) -> None:
    """Refuse the gold `rows` of the file `source` if one has no label."""
    for row in rows:
        if not row.label:
            raise make_line_error(source, row.line_number, "the label is empty.")


def stream_texts(source: Source, options: ReadOptions, request: ColumnRequest) -> Iterator[str]:
    """Yield each sentence of `source`: a line of plain text, or the text of a table's row."""
    name = get_display_name(source)
    input_format = options.format or records.get_table_format(source) or "text"
    get_choice("format", input_format, _INPUT_FORMATS)
    lines = options.read_lines(source, stream=input_format != "tsv")
    if input_format != "text":
        request = replace(request, needs_label=False)
        for row in parse_table(lines, source, request, input_format):
            yield row.text or ""
        return
    if options.format is None:
        lines = _reject_table(reject_conllu(lines, name, _CONLLU_ADVICE), name, request)
    for line_number, line in enumerate(lines, 1):
        check_text_length(line, f"{name}, line {line_number}")
        yield line


def _reject_table(lines: Iterator[str], source: str, request: ColumnRequest) -> Iterator[str]:
    """Return `lines`, unless they are a table, whose labels would be read as part of the text."""
    first_line, lines = records.peek_first_line(lines)
    table_format = records.guess_table_format(first_line)
    cells = first_line.split("\t" if table_format == "tsv" else ",")
    is_delimited = len(cells) > 1 and " " not in first_line and is_header(cells, request)
    if is_delimited or table_format == "jsonl":
        raise UserError(
            f"{source} starts like a table. Choose with `format={table_format}` or `format=text`."
        )
    return lines


def parse_table(
    lines: Iterator[str], source: Source, request: ColumnRequest, table_format: str | None = None
) -> Iterator[LabelledRow]:
    """Yield the columns `request` of each row in `lines`, those of the file `source`.

    `table_format` defaults to that of the file's extension, or else of its first line.
    """
    name = get_display_name(source)
    first_line, lines = records.peek_first_line(lines)
    table_format = (
        table_format or records.get_table_format(source) or records.guess_table_format(first_line)
    )
    if table_format == "jsonl":
        rows = _select_json_values(records.parse_json_lines(lines, name), request, name)
    else:
        rows = _select_cells(records.parse_delimited(lines, name, table_format), request, name)
    for line_number, text, label in rows:
        check_text_length(text or "", f"{name}, line {line_number}")
        yield LabelledRow(line_number, text, label and normalize_label(label))


def _select_cells(
    rows: Iterator[records.Row], request: ColumnRequest, source: str
) -> Iterator[LabelledRow]:
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    if not sample:
        return
    sample_cells = [row.cells for row in sample]
    has_header = is_header(sample_cells[0], request, sample_cells[1:])
    columns = choose_columns(sample_cells, request, source, has_header=has_header)
    for line_number, cells in chain(sample[1:] if has_header else sample, rows):
        if has_header and cells == sample[0].cells:  # concatenating files repeats the header
            continue
        text, label = (None if index is None else cells[index] for index in columns)
        yield LabelledRow(line_number, text, label)


def _select_json_values(
    objects: Iterator[tuple[int, dict[str, Any]]], request: ColumnRequest, source: str
) -> Iterator[LabelledRow]:
    first = next(objects, None)
    if first is None:
        return
    keys = list(first[1])
    text_index, label_index = choose_columns([keys], request, source, has_header=True)
    if not request.needs_label:
        label_index = None

    def get_value(record: dict[str, Any], index: int | None, line_number: int) -> str | None:
        if index is None:
            return None
        key = keys[index]
        if key not in record:
            raise make_line_error(source, line_number, f"this object has no key {key!r}.")
        value = records.format_json_value(record[key])
        if value is None:
            cause = f"{key!r} must be one valid string or number, not {record[key]!a:.60}."
            raise make_line_error(source, line_number, cause)
        return value

    for line_number, record in chain([first], objects):
        text = get_value(record, text_index, line_number)
        yield LabelledRow(line_number, text, get_value(record, label_index, line_number))

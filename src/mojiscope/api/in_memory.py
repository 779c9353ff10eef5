"""Data in memory, written to private temporary files for the duration of one call.

The readers of files then validate it, so it gives the same results and the same run names.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy import pandas as pd

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import Example
from mojiscope.corpora.in_memory import Data, Record, has_splits, list_items
from mojiscope.corpora.split_names import RECORD_ALIASES
from mojiscope.errors import UserError
from mojiscope.io.line_ends import remove_line_breaks
from mojiscope.io.text import SURROGATE_PATTERN
from mojiscope.settings.base import Settings
from mojiscope.tasks.record_format import RecordFormat
from mojiscope.tasks.task import Task

type CorpusSource = str | Path | Data

_FILE_STEM = re.compile(r"\w[\w +-]{0,99}")
_ENCODING = "utf-8-sig"
"""The byte-order mark takes precedence over an `encoding` that is meant for the caller's files."""


class DataFiles:
    """Writes data into a temporary directory. Errors then name the data, and not its file."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._descriptions: dict[str, str] = {}
        self._first_lines: dict[str, list[int]] = {}

    def write_corpus(
        self, source: CorpusSource, record_format: RecordFormat[Any], name: str = "data"
    ) -> str | Path:
        """Return the path of the corpus `source`. Data is written first, as the corpus `name`."""
        if isinstance(source, str | Path):
            return source
        stem = self._create_stem(name)
        if not (isinstance(source, Mapping) and has_splits(source)):
            description = f"the {name}" if name.endswith("data") else f"the data {name}"
            records = parse_records(source, record_format, description)
            return self.write_records(records, record_format, description, stem)
        stem.mkdir()
        self._descriptions[str(stem)] = "the data"
        splits = {RECORD_ALIASES.get(key) or key: data for key, data in source.items()}
        if len(splits) < len(source):
            raise UserError(f"Two of the keys {', '.join(source)} name the dev split. Keep one.")
        for split, data in splits.items():
            _check_name(split, "split")
            description = f"the {split} split" + ("" if name == "data" else f" of {name}")
            records = parse_records(data, record_format, description)
            self.write_records(records, record_format, description, stem / split)
        return stem

    def write_corpora(
        self, sources: Sequence[Any], record_format: RecordFormat[Any]
    ) -> list[str | Path]:
        """Return the path of each corpus in `sources`. A dictionary by name is several corpora."""
        paths = []
        for number, source in enumerate(sources, 1):
            if isinstance(source, Mapping) and not has_splits(source):
                paths += [self.write_corpus(source[name], record_format, name) for name in source]
            else:
                name = "data" if len(sources) == 1 else f"data-{number}"
                paths.append(self.write_corpus(source, record_format, name))
        return paths

    def write_records(
        self,
        records: Sequence[Record],
        record_format: RecordFormat[Any],
        description: str,
        stem: Path | None = None,
    ) -> Path:
        """Write `records` to the files with `stem`, and return the first one's path."""
        stem = stem or self._create_stem("output")
        texts = []
        document = None
        for number, record in enumerate(records, 1):
            starts_document = record.document != document
            document = record.document
            try:
                texts.append(record_format.format_record(record, starts_document=starts_document))
            except UserError as error:
                raise UserError(
                    f"In {description}, sentence {number:,}: {error} "
                    f"{_format_usage_advice(record_format)}"
                ) from None
        paths = [stem.with_name(stem.name + suffix) for suffix in record_format.suffixes]
        for path, file_texts in zip(paths, zip(*texts, strict=True), strict=True):
            self._write_file(path, record_format.header, file_texts, description)
        return paths[0]

    def write_lines(self, values: Sequence[object], description: str) -> Path:
        """Write each of `values` on one line, and return the path."""
        path = self._create_stem("lines").with_suffix(".txt")
        lines = [remove_line_breaks(str(value)) + "\n" for value in values]
        self._write_file(path, "", lines, description)
        return path

    def write_table(self, table: Any, parameter: str) -> str | Path:
        """Return the path of `table`: a file, a DataFrame, or its rows or columns."""
        if isinstance(table, str | Path):
            return table
        try:
            frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(list_items(table))
        except UserError as error:
            raise UserError(
                f"Cannot read {parameter}: {error} Give a path, a DataFrame, or rows such as "
                '[{"language": "hu", "length": 5.9}, ...].'
            ) from None
        path = self._create_stem("table").with_suffix(".tsv")
        self._descriptions[str(path)] = "the table"
        frame.to_csv(path, sep="\t", index=any(frame.index.names), encoding=_ENCODING)
        return path

    def _create_stem(self, name: str) -> Path:
        _check_name(name, "corpus")
        directory = self._stack.enter_context(TemporaryDirectory(prefix="mojiscope-"))
        return Path(directory) / name

    def _write_file(self, path: Path, header: str, texts: Sequence[str], description: str) -> None:
        for number, text in enumerate(texts, 1):
            if SURROGATE_PATTERN.search(text):
                raise UserError(f"In {description}, sentence {number:,} has undecoded bytes.")
        path.write_text("".join([header, *texts]), encoding=_ENCODING, newline="")
        line_counts = (text.count("\n") for text in texts)
        self._descriptions[str(path)] = description
        self._first_lines[str(path)] = list(accumulate(line_counts, initial=header.count("\n") + 1))

    def replace_paths(self, message: str) -> str:
        """Return `message` with a description for each temporary file and line in it."""
        for path, first_lines in self._first_lines.items():
            if match := re.search(rf"{re.escape(path)}, line (\d+)", message):
                number = bisect_right(first_lines, int(match[1]))
                message = message.replace(match[0], f"In {path}, sentence {number:,}")
        for path in sorted(self._descriptions, key=len, reverse=True):
            message = message.replace(path, self._descriptions[path])
        return message


@contextmanager
def create_data_files() -> Iterator[DataFiles]:
    """Yield a writer whose files are removed at the end of the block."""
    with ExitStack() as stack:
        files = DataFiles(stack)
        try:
            yield files
        except UserError as error:
            error.args = (files.replace_paths(str(error)),)
            raise


def read_split(
    task: Task[Any, Any], source: CorpusSource, split: str, settings: Settings, options: ReadOptions
) -> list[Example[Any]]:
    """Read `split` of `source` for scoring, as `task` does with `settings` and `options`."""
    with create_data_files() as files:
        path = files.write_corpus(source, task.get_record_format(settings, options.pair))
        return task.read_examples(task.open_corpus(path, options), split, settings, training=False)


def parse_records(data: Any, record_format: RecordFormat[Any], description: str) -> list[Record]:
    """Return the pairs or the rows of `data` as records. Errors name it by `description`."""
    try:
        items = list_items(data)
        if not items:
            raise UserError("it is empty.")
        if all(isinstance(item, dict) for item in items):
            return record_format.read_rows(items)
        return [_parse_pair(item, number) for number, item in enumerate(items, 1)]
    except UserError as error:
        advice = _format_usage_advice(record_format)
        raise UserError(f"Cannot read {description}: {error} {advice}") from None


def _parse_pair(item: Any, number: int) -> Record:
    match item:
        case Record():
            return item
        case [sentence, answer]:
            return Record.create(sentence, answer)
    raise UserError(f"its item {number:,} is {item!r:.60}, and not a pair.")


def _format_usage_advice(record_format: RecordFormat[Any]) -> str:
    return (
        f"Give a path, or pairs such as [{record_format.example}, ...], a DataFrame, or these by "
        'split, as in {"train": pairs, "test": other_pairs}.'
    )


def _check_name(name: object, kind: str) -> None:
    if not isinstance(name, str) or not _FILE_STEM.fullmatch(name):
        raise UserError(f"{name!r:.60} cannot name a {kind}. Use letters, digits, - and _.")

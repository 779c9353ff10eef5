"""The records of token-level tasks: words with one label each, written as CoNLL-U."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.corpora.in_memory import (
    DOCUMENT_COLUMNS,
    PLURAL_WORD_COLUMNS,
    SINGULAR_WORD_COLUMNS,
    Record,
    find_column,
    group_word_rows,
)
from mojiscope.data.fields import TargetField
from mojiscope.errors import UserError
from mojiscope.tasks.record_format import RecordFormat, require_column

_WORD_COLUMNS = (*PLURAL_WORD_COLUMNS, *SINGULAR_WORD_COLUMNS, "sentence", "text")
_SINGULAR_KEYS = {"tags": "tag", "heads": "head", "relations": "relation", "lemmas": "lemma"}
_SEPARATOR = re.compile(r"[\t\r\n]")


class TokenRecordFormat(RecordFormat[Annotation]):
    """Reads the labels of `fields`, of which the first is required.

    `parse_answer` converts an answer that is not a dictionary. `aliases` are further names for
    the column of a first field that has one label.
    """

    suffixes = (".conllu",)
    has_scalar_answers = False

    def __init__(
        self,
        fields: Sequence[TargetField],
        parse_answer: Callable[[Any, Text], Annotation],
        aliases: Sequence[str] = (),
    ) -> None:
        self._fields = fields
        self._parse_answer = parse_answer
        self._required_keys = fields[0].label_keys
        self._column_names = {
            key: [key, column, _SINGULAR_KEYS.get(key, key)]
            for field in fields
            for key, column in zip(field.label_keys, field.columns, strict=False)
        }
        self.answer_width = len(self._column_names)
        self.example = '(["Dogs", "bark"], {"heads": [2, 0], "relations": ["nsubj", "root"]})'
        if len(self._required_keys) == 1:
            self._column_names[self._required_keys[0]] += aliases
            self.example = '(["Dogs", "bark"], [first_tag, second_tag])'

    def prefer_column(self, label_key: str, name: str) -> None:
        """Read `label_key` from the column `name` of any table that has it."""
        self._column_names[label_key].insert(0, name)

    def read_rows(self, rows: Sequence[dict[str, Any]]) -> list[Record]:
        """Keep each whole row as the answer, from which `format_record` selects the labels."""
        rows = group_word_rows(rows)
        word_column = require_column(rows[0], _WORD_COLUMNS)
        document_column = find_column(rows[0], DOCUMENT_COLUMNS)
        self._select_label_columns(rows[0])
        records = []
        for row in rows:
            document = row.get(document_column) if document_column else None
            if isinstance(document, list):  # from one row per word
                document = document[0]
            records.append(Record.create(row.get(word_column), row, document))
        return records

    def _select_label_columns(self, names: Iterable[str]) -> dict[str, str]:
        """Return the column in `names` of each label key that has one."""
        columns = {}
        for key, candidates in self._column_names.items():
            if key in self._required_keys:
                columns[key] = require_column(names, candidates)
            elif name := find_column(names, candidates):
                columns[key] = name
        return columns

    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        words, answer = record
        if isinstance(words, str):
            words = words.split()
        if not words or not isinstance(words, list) or not all(map(_is_cell, words)):
            raise UserError(f"expected words without tabs or line breaks, not {words!r:.60}.")
        if not isinstance(answer, dict | Annotation):
            _check_no_missing_value(answer)
            answer = self._parse_answer(answer, Text(words))
        values = answer.labels if isinstance(answer, Annotation) else answer
        columns = self._select_label_columns(values)
        labels = {key: _format_labels(values[name], key, words) for key, name in columns.items()}
        sentence = self.build_sentence(words, values, ["newdoc"] if starts_document else [])
        for field in self._fields:
            if all(key in labels for key in field.label_keys):
                field.write(sentence, Annotation(labels))
        return (str(sentence),)

    def build_sentence(
        self, words: list[str], values: Mapping[str, Any], comments: list[str]
    ) -> Sentence:
        """Return `words` with `comments` and no labels. `values` are the record's columns."""
        return Sentence.from_words(words, comments)

    def build_rows(self, text: Text, prediction: Annotation) -> list[dict[str, Any]]:
        columns: dict[str, Sequence[Any]] = {"word": text.tokens}
        for key in self._column_names:
            if key in prediction.labels:
                columns[_SINGULAR_KEYS.get(key, key)] = prediction.labels[key]
        if confidence := prediction.confidence.get(self._fields[0].name):
            columns["confidence"] = confidence
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_cell(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and not _SEPARATOR.search(value)


def _check_no_missing_value(answer: Any) -> None:
    """Refuse an `answer` that contains None, which would become the label `None`."""
    if answer is None:
        raise UserError("a label is missing.")
    if isinstance(answer, list):
        for item in answer:
            _check_no_missing_value(item)


def _format_labels(values: Any, key: str, words: list[str]) -> list[str]:
    """Return `values`, the labels `key` of `words`, as cells of CoNLL-U."""
    if isinstance(values, str):
        values = values.split()
    if not isinstance(values, list) or len(values) != len(words):
        raise UserError(f"expected {len(words)} {key}, one for each word, not {values!r:.60}.")
    cells = []
    for word, value in zip(words, values, strict=True):
        if isinstance(value, float) and value.is_integer():  # as pandas stores integers
            value = int(value)
        cell = str(value) if isinstance(value, int) else value
        if not _is_cell(cell):
            raise UserError(f"the word {word!r:.40} has {value!r:.40} in {key}.")
        cells.append(cell)
    return cells

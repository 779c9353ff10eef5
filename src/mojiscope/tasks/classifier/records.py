"""The classifier's records: a text and its label, written as JSON Lines."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mojiscope.corpora.column_choice import AUTO, ColumnRequest, choose_columns
from mojiscope.corpora.examples import TEXT_CHANNEL, Label, Text
from mojiscope.corpora.in_memory import Record
from mojiscope.errors import UserError
from mojiscope.tasks.record_format import RecordFormat, require_text


class LabelRecordFormat(RecordFormat[Label]):
    """Reads the columns in `request`, and writes keys that the same request finds."""

    suffixes = (".jsonl",)
    example = '("Dogs bark.", "animals")'
    has_scored_sentences = True

    def __init__(self, request: ColumnRequest) -> None:
        self._request = request

    def get_output_format(self) -> LabelRecordFormat:
        request = self._request.adapt_to_output()
        if request.text.isdecimal():  # the number is that of a column of the gold data
            request = replace(request, text=AUTO)
        return LabelRecordFormat(request)

    def read_rows(self, rows: Sequence[dict[str, Any]]) -> list[Record]:
        names = list(rows[0])
        columns = choose_columns([names], self._request, "the table", has_header=True)
        assert columns.label is not None
        records = []
        for row in rows:
            text = "" if columns.text is None else row.get(names[columns.text])
            records.append(Record.create(text, row.get(names[columns.label])))
        return records

    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        text, label = record
        if isinstance(text, list):
            text = " ".join(require_text(word, "word") for word in text)
        if isinstance(label, Label):
            label = label.name
        if not isinstance(label, str | int | float):
            raise UserError(f"the label must be a string or a number, not {label!r:.60}.")
        text_key = _get_key(self._request.text, "text")
        label_key = _get_key(self._request.label, "label")
        return (json.dumps({text_key: require_text(text, "text"), label_key: str(label)}) + "\n",)

    def build_rows(self, text: Text, prediction: Label) -> list[dict[str, Any]]:
        sentence = text.raw or text.join_channel(TEXT_CHANNEL)
        return [{"text": sentence, "label": prediction.name, "confidence": prediction.confidence}]


def _get_key(requested_column: str, default: str) -> str:
    return default if requested_column == AUTO else requested_column

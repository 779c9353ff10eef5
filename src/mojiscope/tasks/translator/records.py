"""The translator's records: a source and its target, written as paired files or as a table."""

from collections.abc import Sequence
from typing import Any

from mojiscope.corpora.corpus import parse_pair
from mojiscope.corpora.examples import Text, Translation
from mojiscope.corpora.in_memory import Record
from mojiscope.errors import UserError
from mojiscope.io.line_ends import remove_line_breaks
from mojiscope.tasks.record_format import RecordFormat, require_column, require_text


class ParallelRecordFormat(RecordFormat[Translation]):
    """Writes one file for each language of `pair`, or one table if `pair` is None."""

    example = '("犬が吠える。", "狗在叫。")'

    def __init__(self, pair: str | None) -> None:
        self._languages = parse_pair(pair) if pair else ()
        self.suffixes = tuple(f".{language}" for language in self._languages) or (".tsv",)
        self.header = "" if pair else '"source"\t"target"\n'

    def read_rows(self, rows: Sequence[dict[str, Any]]) -> list[Record]:
        if isinstance(rows[0].get("translation"), dict):  # the layout of Hugging Face datasets
            rows = [row.get("translation") or {} for row in rows]
        source_name = require_column(rows[0], [*self._languages[:1], "source", "src"])
        target_name = require_column(rows[0], [*self._languages[1:], "target", "tgt"])
        return [Record.create(row.get(source_name), row.get(target_name)) for row in rows]

    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        source, target = record
        if isinstance(target, Translation):
            target = target.text
        sides = require_text(source, "source"), require_text(target, "target")
        lines = list(map(remove_line_breaks, sides))
        if self._languages:
            return tuple(f"{line}\n" for line in lines)
        if any("\t" in line for line in lines):
            raise UserError("text with a tab needs its languages, as in `pair=ja-zh`.")
        return ("\t".join(map(_quote_cell, lines)) + "\n",)

    def build_rows(self, text: Text, prediction: Translation) -> list[dict[str, Any]]:
        return [{"source": "".join(text.tokens), "target": prediction.text}]


def _quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'

"""The conversion of a task's sentences between Python values, files and table rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from mojiscope.corpora.examples import Text
from mojiscope.corpora.in_memory import Record, find_column
from mojiscope.errors import UserError


class RecordFormat[A](ABC):
    """Writes data from memory in the task's file format, so that one reader validates both."""

    suffixes: tuple[str, ...]
    """The suffix of each file of a split."""
    example: str
    """A valid record as Python source, for error messages."""
    header = ""
    """The text before the first record of each file."""
    has_scalar_answers = True
    """Whether an answer is one string or number, so that an output file has one on each line."""
    has_scored_sentences = False
    """Whether `score` also reads scalar answers with their sentences, and compares those."""
    answer_width = 1
    """The number of labels in an answer. A study writes the widest format among its tasks."""

    def get_output_format(self) -> RecordFormat[A]:
        """Return the format of a system's output, which may have gold answers beside its own."""
        return self

    @abstractmethod
    def read_rows(self, rows: Sequence[dict[str, Any]]) -> list[Record]:
        """Select the sentence and the answer in each of `rows`, which are not empty."""

    @abstractmethod
    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        """Return the text of `record` in each file, or raise a `UserError` with the cause."""

    @abstractmethod
    def build_rows(self, text: Text, prediction: A) -> list[dict[str, Any]]:
        """Return the table rows of the `prediction` for `text`."""


class MissingRecordFormat(RecordFormat[Any]):
    """The format of the task `task_name`, which reads files only."""

    suffixes = ()
    example = "(sentence, answer)"

    def __init__(self, task_name: str) -> None:
        self._message = f"The task {task_name} has no record format, so it reads files only."

    def read_rows(self, rows: Sequence[dict[str, Any]]) -> list[Record]:
        raise UserError(self._message)

    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        raise UserError(self._message)

    def build_rows(self, text: Text, prediction: Any) -> list[dict[str, Any]]:
        raise UserError(self._message)


def require_column(names: Iterable[str], candidates: Sequence[str]) -> str:
    """Return the first of `candidates` among the column `names`, or raise a `UserError`."""
    names = list(names)
    if name := find_column(names, candidates):
        return name
    raise UserError(f"its columns are {', '.join(names):.200}, and none is {candidates[0]}.")


def require_text(value: Any, role: str) -> str:
    """Return `value` if it is a string. The error names its `role`, such as `source`."""
    if not isinstance(value, str):
        raise UserError(f"the {role} must be a string, not {value!r:.60}.")
    return value

"""Choosing the text column and the label column of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mojiscope.errors import UserError
from mojiscope.logging import log

AUTO = "auto"
TEXT_NAMES = (
    *("text", "sentence", "content", "review", "tweet", "comment", "message", "utterance"),
    *("document", "body", "input"),
)
LABEL_NAMES = (
    *("label", "labels", "category", "class", "target", "topic", "sentiment", "intent", "tag"),
    "answer",
)
PREDICTION_NAMES = ("prediction", "predictions", "predicted", "pred", "predicted_label")
_KNOWN_NAMES = frozenset((*TEXT_NAMES, *LABEL_NAMES, *PREDICTION_NAMES))
_IDENTIFIER_NAME = re.compile(r"(.*[ _-])?(id|idx|index|uid|guid)|unnamed: 0|")
_MAX_LISTED_COLUMNS = 20


@dataclass(frozen=True)
class ColumnRequest:
    """The columns to read. Each is a name, a number from 1, or `AUTO`."""

    text: str = AUTO
    label: str = AUTO
    needs_text: bool = True
    needs_label: bool = True
    label_names: tuple[str, ...] = LABEL_NAMES
    """The names that `AUTO` looks for, in order of preference."""

    def adapt_to_output(self) -> ColumnRequest:
        """Return the request for a system's table, whose predictions precede any gold labels."""
        chosen_names = [] if self.label == AUTO else [_fold(self.label)]
        label_names = (*PREDICTION_NAMES, *chosen_names, *self.label_names)
        return ColumnRequest(self.text, needs_text=False, label_names=label_names)


class Columns(NamedTuple):
    """The indices of the chosen columns. One that is absent and not needed is None."""

    text: int | None
    label: int | None


def is_header(
    cells: Sequence[str], request: ColumnRequest, later_rows: Sequence[Sequence[str]] = ()
) -> bool:
    """Return whether the first row `cells` has a column name in `request`, or a usual one.

    A usual name that its column has again in `later_rows` is a label, such as `review`.
    """
    requested_names = {_fold(name) for name in (request.text, request.label)} - {AUTO}
    data_rows = [row for row in later_rows if row != cells]  # concatenating repeats a header
    for index, cell in enumerate(cells):
        name = _fold(cell)
        if name in requested_names and not name.isdecimal():
            return True
        if name in _KNOWN_NAMES and all(row[index] != cell for row in data_rows):
            return True
    return False


def choose_columns(
    sample: Sequence[Sequence[str]], request: ColumnRequest, source: str, *, has_header: bool
) -> Columns:
    """Resolve `request` for the table `source`, whose first rows are `sample`."""
    first_row = sample[0]
    names = list(map(_fold, first_row)) if has_header else []
    text = _find_column(request.text, TEXT_NAMES, names, len(first_row))
    label = _find_column(request.label, request.label_names, names, len(first_row))
    is_auto = {"text": request.text == AUTO, "label": request.label == AUTO}
    if len(first_row) == 2 and not any(map(_IDENTIFIER_NAME.fullmatch, names)):
        if not has_header and all(is_auto.values()):
            label = _infer_label_column(sample)
        if text is None and label is not None and is_auto["text"] and request.needs_text:
            text = 1 - label
        if label is None and text is not None and is_auto["label"] and request.needs_label:
            label = 1 - text

    for role, index, is_needed in (
        ("text", text, request.needs_text),
        ("label", label, request.needs_label),
    ):
        if index is None and is_needed:
            raise _make_missing_column_error(role, getattr(request, role), first_row, source)
    if request.needs_text and request.needs_label and text == label:
        raise UserError(f"`text_column=` and `label_column=` name the same column of {source}.")
    _log_ambiguous_choice("text", request.text, TEXT_NAMES, names, source)
    if request.needs_label:
        _log_ambiguous_choice("label", request.label, request.label_names, names, source)
    return Columns(text, label)


def _fold(name: str) -> str:
    return name.strip().casefold()


def _find_column(
    requested: str, usual_names: Sequence[str], names: Sequence[str], column_count: int
) -> int | None:
    """Return the index of the column `requested`. `AUTO` takes the first of `usual_names`."""
    candidates = usual_names if requested == AUTO else [_fold(requested)]
    for candidate in candidates:
        if candidate in names:
            return names.index(candidate)
    numbers = [str(number) for number in range(1, column_count + 1)]
    return numbers.index(requested) if requested in numbers else None


def _infer_label_column(sample: Sequence[Sequence[str]]) -> int | None:
    """Return which of two columns of `sample` has fewer distinct values.

    Return None unless its first value occurs again: the first row might otherwise be a header.
    """
    columns = list(zip(*sample, strict=True))
    distinct_counts = [len(set(column)) for column in columns]
    index = distinct_counts.index(min(distinct_counts))
    first_value, *other_values = columns[index]
    is_conclusive = min(distinct_counts) < max(distinct_counts) and first_value in other_values
    return index if is_conclusive else None


def _log_ambiguous_choice(
    role: str, requested: str, usual_names: Sequence[str], names: Sequence[str], source: str
) -> None:
    matches = [name for name in usual_names if name in names]
    if requested == AUTO and len(matches) > 1:
        log.warning(
            "The %s of %s is its column %s, and not %s. `%s_column=` chooses another.",
            *(role, source, matches[0], " or ".join(matches[1:]), role),
        )


def _make_missing_column_error(
    role: str, requested: str, first_row: Sequence[str], source: str
) -> UserError:
    cause = f"has no column {requested!r}"
    if requested == AUTO:
        cause = f"has no recognizable {role} column"
    listed_cells = enumerate(first_row[:_MAX_LISTED_COLUMNS], 1)
    listing = ", ".join(f"{number} {cell[:30]!r}" for number, cell in listed_cells)
    return UserError(
        f"{source} {cause}. Its columns start with: {listing}. Choose with `text_column=` and "
        "`label_column=`: a name in the header, or a number if there is no header."
    )

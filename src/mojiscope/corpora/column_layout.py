"""The layout of a file of token columns: its separator, and which columns hold what."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from mojiscope.corpora.entity_tags import OUTSIDE, is_entity_tag
from mojiscope.errors import UserError

DOCUMENT_START = "-DOCSTART-"
_FIELD = re.compile(r"[^ \t]+")
_METADATA_COMMENT = re.compile(r"# (newdoc|newpar|[\w.]+ ?=)")
_MIN_CONCLUSIVE_ROW_COUNT = 10
"""Plain text rarely has this many lines with equal numbers of words."""


class ColumnChoice(NamedTuple):
    """The column numbers that the user set, counted from 1. None is detected."""

    token: int | None = None
    tag: int | None = None


@dataclass(frozen=True)
class ColumnLayout:
    """The columns of one file. Indices count from 0."""

    separator: str
    width: int
    token_index: int = 0
    tag_index: int | None = None
    """None if the file has no tags."""
    is_numbered: bool = False
    """Whether the first column numbers the tokens."""
    is_evident: bool = False
    """Whether the file cannot be plain text with one sentence a line."""

    def split_line(self, line: str) -> list[str]:
        """Return the cells of `line`. Empty cells after `width` are dropped."""
        if self.separator == " " or "\t" not in line:
            return _FIELD.findall(line)
        cells = line.split("\t")
        while len(cells) > self.width and not cells[-1].strip():
            cells.pop()
        return cells

    def is_comment(self, line: str) -> bool:
        """Return whether `line`, which starts with `#`, is a comment and not a token."""
        if self.is_numbered or _METADATA_COMMENT.match(line):
            return True
        if "\t" in line:
            return line.startswith("# ")
        cells = self.split_line(line)
        if len(cells) != self.width:
            return True
        return self.tag_index is not None and not is_entity_tag(cells[self.tag_index])


def detect_layout(
    lines: Sequence[str], source: str, choice: ColumnChoice, gold: ColumnLayout | None = None
) -> ColumnLayout:
    """Return the layout of `source` from its first `lines`, with the columns in `choice`.

    The tags are the last column of tags, as in CoNLL-2003. In a numbered file they are the first,
    as in Universal NER, unless it is a system's output that adds a column to `gold`.
    """
    token_lines = _select_token_lines(lines)
    tab_count = sum(1 for line in token_lines if "\t" in line.strip())
    layout = ColumnLayout("\t" if 2 * tab_count >= len(token_lines) else " ", width=1)
    all_rows = list(map(layout.split_line, token_lines))
    if not all_rows:
        return layout
    ((width, _),) = Counter(map(len, all_rows)).most_common(1)
    rows = [cells for cells in all_rows if len(cells) == width]
    if width == 1:
        return ColumnLayout("\t", width, is_evident=len(rows) == len(all_rows))
    for name, number in choice._asdict().items():
        if number and number > width:
            raise UserError(f"{source} has {width} columns, fewer than `{name}_column={number}`.")

    columns = list(zip(*rows, strict=True))
    is_numbered = _is_numbering(columns[0])
    tag_indices = [index for index in range(width) if _has_tags(columns[index], index)]
    tag_index = None
    if choice.tag:
        tag_index = choice.tag - 1
    elif tag_indices:
        is_extended = gold is not None and width != gold.width
        tag_index = tag_indices[0] if is_numbered and not is_extended else tag_indices[-1]
    token_index = choice.token - 1 if choice.token else _find_token_index(columns, tag_index)
    if token_index == tag_index:
        raise UserError(
            f"Column {token_index + 1} of {source} cannot hold both the tokens and the tags. "
            "Set `token_column=` and `tag_column=`."
        )

    has_blank_line = not all(map(str.strip, lines))
    is_regular = len(rows) == len(all_rows) >= _MIN_CONCLUSIVE_ROW_COUNT and has_blank_line
    is_marked = bool(tag_indices) or layout.separator == "\t" or is_regular
    return replace(
        layout,
        width=width,
        token_index=token_index,
        tag_index=tag_index,
        is_numbered=is_numbered and token_index > 0,
        is_evident=is_marked and 2 * len(rows) > len(all_rows),
    )


def _select_token_lines(lines: Sequence[str]) -> list[str]:
    """Return the `lines` that must be tokens or, if there are none, those that can be."""
    candidates = [line for line in lines if line.strip() and not line.startswith(DOCUMENT_START)]
    if certain := [line for line in candidates if not line.startswith("#")]:
        return certain
    return [line for line in candidates if not _METADATA_COMMENT.match(line)]


def _is_numbering(cells: Sequence[str]) -> bool:
    return cells[0] in ("0", "1") and all(map(str.isdecimal, cells))


def _has_tags(cells: Sequence[str], index: int) -> bool:
    """Return whether most `cells` of the column `index` are tags. The parser reports the rest."""
    tags = [tag for tag in map(str.strip, cells) if is_entity_tag(tag)]
    has_type = any("-" in tag for tag in tags)
    has_outside = index > 0 and OUTSIDE in tags  # a first column of O may be Portuguese text
    return 2 * len(tags) >= len(cells) and (has_type or has_outside)


def _find_token_index(columns: Sequence[Sequence[str]], tag_index: int | None) -> int:
    """Return the index of the first of `columns` that is not the tags, a numbering or an ID."""
    indices = [index for index in range(len(columns)) if index != tag_index]
    for index in indices:
        cells = columns[index]
        repeat_count = sum(1 for previous, cell in pairwise(cells) if previous == cell)
        is_identifier = repeat_count >= max(_MIN_CONCLUSIVE_ROW_COUNT, 0.7 * len(cells))
        if not _is_numbering(cells) and not is_identifier:
            return index
    return indices[0]

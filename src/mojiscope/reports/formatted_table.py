"""A table of formatted cells, and its rendering as plain text, HTML and Markdown."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

lazy from rich.cells import cell_len

CONTROL_CHARACTER_PATTERN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
"""C0 and C1 controls, line separators, bidirectional overrides, and code points invalid in XML."""
_UNDEFINED = "undefined"
_UNINFORMATIVE = "uninformative"
_NUMERIC_CELL_PATTERN = re.compile(rf"[-−+<]?\d|({_UNDEFINED}|{_UNINFORMATIVE})?$")
_HYPHEN_MINUS_PATTERN = re.compile(r"(?<![\w.])-(?=\d)")


def escape_control_characters(text: str) -> str:
    """Replace each control character in `text` with its Python escape sequence."""
    return CONTROL_CHARACTER_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_lines(text: str) -> str:
    """Apply `escape_control_characters` to each line of `text`, and keep the line feeds."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


def escape_markdown(text: str) -> str:
    """Escape `text` so that Markdown shows it literally."""
    text = html.escape(escape_control_characters(text), quote=False)
    return re.sub(r"([\\|*_`\[\]$~])", r"\\\1", text)


def use_minus_signs(text: str) -> str:
    """Replace the hyphen of each negative number in `text` with a minus sign."""
    return _HYPHEN_MINUS_PATTERN.sub("−", text)


def format_cell(value: object) -> str:
    """Format `value` for a table: None is blank, NaN is undefined, and a pair is an interval."""
    match value:
        case None:
            return ""
        case float():
            return _UNDEFINED if math.isnan(value) else f"{value:z.2f}"
        case int():
            return f"{value:,}"
        case (float() as low, float() as high):
            if math.isinf(low):
                return _UNINFORMATIVE
            return _UNDEFINED if math.isnan(low) else f"{format_cell(low)} to {format_cell(high)}"
    return escape_control_characters(str(value))


def format_p_value(p_value: float | None) -> str:
    """Format `p_value` for a table. None is blank."""
    if p_value is None:
        return ""
    if p_value < 0.001:
        return "<0.001"
    if p_value < 0.1:
        return f"{p_value:.4f}"
    return f"{p_value:.3f}"


@dataclass(frozen=True)
class FormattedTable:
    """Text in rows and columns. Every output format escapes it."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    groups: list[str] = field(default_factory=list)
    """Optionally, a heading above each column. Equal neighbors share one."""

    @classmethod
    def from_values(
        cls,
        title: str,
        header: Sequence[str],
        rows: Iterable[Iterable[object]],
        note: str = "",
        groups: Sequence[str] = (),
    ) -> FormattedTable:
        """Format the values in `rows`, and drop the columns that are empty in every row."""
        cells = [list(map(format_cell, row)) for row in rows]
        table = cls(
            title=escape_control_characters(title),
            header=list(map(escape_control_characters, header)),
            rows=cells,
            note=escape_control_characters(note),
            groups=list(map(escape_control_characters, groups)),
        )
        if not cells:
            return table
        return table._select_columns(
            [index for index in range(len(header)) if any(row[index] for row in cells)]
        )

    def drop_constant_columns(self) -> FormattedTable:
        """Move into the note each column but the first that is equal in two or more rows."""
        if len(self.rows) < 2:
            return self
        indices = [0]
        constants = []
        for index, name in list(enumerate(self._join_header()))[1:]:
            if len({row[index] for row in self.rows}) > 1:
                indices.append(index)
            else:
                constants.append(f"{name} is {use_minus_signs(self.rows[0][index])}")
        if not constants:
            return self
        note = f"{self.note} In every row, {'; '.join(constants)}.".strip()
        return replace(self._select_columns(indices), note=note)

    def _select_columns(self, indices: Sequence[int]) -> FormattedTable:
        return replace(
            self,
            header=[self.header[index] for index in indices],
            rows=[[row[index] for index in indices] for row in self.rows],
            groups=self.groups and [self.groups[index] for index in indices],
        )

    def _join_header(self) -> list[str]:
        """Return each column's name after that of its group, for formats with one header row."""
        if not self.groups:
            return self.header
        pairs = zip(self.groups, self.header, strict=True)
        return [", ".join(filter(None, pair)) for pair in pairs]

    def get_typeset_rows(self) -> list[list[str]]:
        """Return `rows` with minus signs in the numeric columns."""
        is_numeric = [alignment == "right" for alignment in self.get_alignments()]
        return [
            [use_minus_signs(cell) if is_numeric[index] else cell for index, cell in enumerate(row)]
            for row in self.rows
        ]

    def get_alignments(self) -> list[str]:
        """Return `right` for each numeric column, and `left` for each other column."""
        alignments = []
        for index in range(len(self.header)):
            is_numeric = all(_NUMERIC_CELL_PATTERN.match(row[index]) for row in self.rows)
            alignments.append("right" if is_numeric else "left")
        return alignments

    def to_text(self) -> str:
        """Render the table for a terminal. Rows are never truncated; only the note is wrapped."""
        header = self._join_header()
        columns = zip(header, *self.rows, strict=True)
        widths = [max(map(cell_len, column)) for column in columns]
        rule = ["─" * width for width in widths]
        alignments = self.get_alignments()
        lines = [self.title]
        for row in [header, rule, *self.rows]:
            cells = map(_pad_cell, row, widths, alignments, strict=True)
            lines.append("  ".join(cells).rstrip())
        lines += textwrap.wrap(self.note, 100, break_long_words=False, break_on_hyphens=False)
        return "\n".join(filter(None, lines)) + "\n"

    def to_html(self) -> str:
        """Render the table as an HTML fragment."""
        alignments = self.get_alignments()
        header = _format_html_groups(self.groups) + _format_html_row("th", self.header, alignments)
        body = "".join(_format_html_row("td", row, alignments) for row in self.get_typeset_rows())
        return (
            f'<div class="scroll"><table><caption>{html.escape(self.title)}</caption>\n'
            f"<thead>{header}</thead><tbody>{body}</tbody></table></div>"
            f'<p class="note">{html.escape(self.note)}</p>'
        )

    def to_markdown(self) -> str:
        """Render the table as GitHub Flavored Markdown."""
        rule = ["---:" if alignment == "right" else "---" for alignment in self.get_alignments()]
        rows = [self._join_header(), rule, *self.get_typeset_rows()]
        table = "\n".join(f"| {' | '.join(map(escape_markdown, row))} |" for row in rows)
        title = f"**{escape_markdown(self.title)}**" if self.title else ""
        return "\n\n".join(filter(None, [title, table, escape_markdown(self.note)])) + "\n"


def _pad_cell(cell: str, width: int, alignment: str) -> str:
    """Pad `cell` with spaces to `width` terminal columns."""
    padding = " " * (width - cell_len(cell))
    return padding + cell if alignment == "right" else cell + padding


def _format_html_groups(groups: list[str]) -> str:
    cells = (
        f'<th colspan="{len(list(members))}">{html.escape(group)}</th>'
        for group, members in groupby(groups)
    )
    return f"<tr>{''.join(cells)}</tr>\n" if any(groups) else ""


def _format_html_row(tag: str, row: list[str], alignments: list[str]) -> str:
    cells = (
        f'<{tag} style="text-align:{alignment}">{html.escape(cell)}</{tag}>'
        for cell, alignment in zip(row, alignments, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>\n"

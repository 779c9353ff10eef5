"""Tables and figures as LaTeX floats that fit a two-column paper."""

import re
from itertools import batched, groupby

from mojiscope.reports.formatted_table import FormattedTable

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "“": "``",
    "”": "''",
}
_MAX_ROW_COUNT = 52
"""More rows than this continue in another float."""
_MAX_COLUMN_CHARACTERS = 48
"""A table that is wider than this spans both columns."""
_CELL_PADDING_CHARACTERS = 2


def escape_latex(text: str) -> str:
    """Escape `text` so that LaTeX shows it literally."""
    escaped = "".join(_ESCAPES.get(character, character) for character in text)
    # After a line break, a leading bracket or star would be an argument.
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)


def format_table(table: FormattedTable, name: str) -> str:
    """Render `table` with booktabs, with the label `tab:NAME`."""
    columns = zip(table.header, *table.rows, strict=True)
    width = sum(max(map(len, column)) + _CELL_PADDING_CHARACTERS for column in columns)
    environment = "table" if width <= _MAX_COLUMN_CHARACTERS else "table*"
    column_spec = "".join(alignment[0] for alignment in table.get_alignments())
    caption = rf"\caption{{{escape_latex(f'{table.title}. {table.note}'.strip())}}}"
    caption += rf"\label{{tab:{name}}}"
    lines = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."]
    for rows in batched(table.get_typeset_rows(), _MAX_ROW_COUNT, strict=False):
        lines += [
            rf"\begin{{{environment}}}[tp]\centering\footnotesize\setlength{{\tabcolsep}}{{4pt}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{column_spec}@{{}}}}",
            r"\toprule",
            *_format_groups(table.groups),
            _format_row(table.header),
            r"\midrule",
            *map(_format_row, rows),
            r"\bottomrule",
            r"\end{tabular}}",
            caption,
            rf"\end{{{environment}}}",
        ]
        caption = rf"\caption{{Table~\ref{{tab:{name}}}, continued.}}"
    return "\n".join(lines) + "\n"


def _format_groups(groups: list[str]) -> list[str]:
    """Return the lines of a header row in which equal neighbors in `groups` share a cell."""
    if not any(groups):
        return []
    cells = []
    rules = []
    last_column = 0
    for group, members in groupby(groups):
        span = len(list(members))
        last_column += span
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape_latex(group)}}}")
        if group:
            rules.append(rf"\cmidrule(l){{{last_column - span + 1}-{last_column}}}")
    return [" & ".join(cells) + r" \\", " ".join(rules)]


def _format_row(row: list[str]) -> str:
    return " & ".join(map(escape_latex, row)) + r" \\"


def format_figure(name: str, caption: str, *, spans_columns: bool) -> str:
    """Return a float for `figures/NAME.pdf`, with `caption` and the label `fig:NAME`."""
    environment = "figure*" if spans_columns else "figure"
    lines = [
        r"% Needs \usepackage{graphicx}.",
        rf"\begin{{{environment}}}[tp]\centering",
        rf"\includegraphics{{figures/{name}.pdf}}",
        rf"\caption{{{escape_latex(caption)}}}\label{{fig:{name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"

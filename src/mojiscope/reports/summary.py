"""A study's answer, claims and cautions, as text that fits one screen of a terminal."""

import textwrap
from dataclasses import replace
from itertools import groupby

from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.reports.names import join_names
from mojiscope.reports.report import MAX_CLAIM_COUNT, Report

_MAX_LINE_COUNT = 19
"""With two blank lines, the report's path and the prompt, it fills a standard terminal."""
_MIN_TABLE_LINE_COUNT = 6
_MIN_CLAIM_LENGTH = 20


def format_summary(report: Report, width: int) -> str:
    """Return the summary of `report` in lines of `width`. Long cautions are only named."""

    def wrap(*paragraphs: str) -> list[str]:
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        return [*wrapper.wrap(escape_control_characters(text)) for text in paragraphs]

    answer_lines = wrap(" ".join(report.answer))
    caution_lines = wrap(*(f"Caution: {caution.text}" for caution in report.cautions))
    if len(answer_lines) + _MIN_TABLE_LINE_COUNT + len(caution_lines) > _MAX_LINE_COUNT:
        labels = join_names([caution.label for caution in report.cautions], len(report.cautions))
        caution_lines = wrap(f"Cautions, which the report explains: {labels}.")
    for claim_count in range(MAX_CLAIM_COUNT, 0, -1):
        table_lines = _format_claims(report.build_claim_table(claim_count), width)
        if len(answer_lines) + len(table_lines) + len(caution_lines) <= _MAX_LINE_COUNT:
            break
    blocks = filter(None, [answer_lines, table_lines, caution_lines])
    return "\n\n".join("\n".join(lines) for lines in blocks) + "\n"


def _format_claims(table: FormattedTable, width: int) -> list[str]:
    """Return the lines of the claims in `table`, each below its statement, within `width`."""
    if not table.rows:
        return []
    labels, _, statements = zip(*(row[0].rpartition(": ") for row in table.rows), strict=True)
    rows = [[f"  {label}", *row[1:]] for label, row in zip(labels, table.rows, strict=True)]
    table = replace(table, title="", rows=rows)
    rule = table.to_text().splitlines()[1]
    max_length = max(width - len(rule) + rule.index(" "), _MIN_CLAIM_LENGTH)
    for row in rows:
        if len(row[0]) > max_length:
            row[0] = f"{row[0][: max_length - 1]}…"
    header, rule, *row_lines = table.to_text().splitlines()
    lines = [header, rule]
    for statement, indices in groupby(range(len(rows)), key=statements.__getitem__):
        lines += [statement, *(row_lines[index] for index in indices)]
    return lines + row_lines[len(rows) :]  # The remaining lines are the note.

"""Printing of results to standard output, and of messages to standard error."""

import json
import logging
import re
import shutil
import sys
import textwrap

from mojiscope.cli.flags import FlagRewriter
from mojiscope.logging import log
lazy from mojiscope.api.result import Result, replace_non_finite
lazy from mojiscope.io.writing import write_text
lazy from mojiscope.reports.formatted_table import (
    CONTROL_CHARACTER_PATTERN,
    escape_control_characters,
    escape_lines,
)

_MAX_LINE_WIDTH = 100


class _MessageHandler(logging.Handler):
    """A handler that rewrites keywords as flags, and prints each distinct warning once."""

    def __init__(self, rewriter: FlagRewriter) -> None:
        super().__init__()
        self._rewriter = rewriter
        self._printed_warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = self._rewriter.rewrite(record.getMessage())
        if message not in self._printed_warnings:
            # A progress bar replaces sys.stderr, so the stream is not cached.
            print(escape_control_characters(message), file=sys.stderr, flush=True)
        if record.levelno == logging.WARNING:
            self._printed_warnings.add(message)


def configure_logging(rewriter: FlagRewriter) -> None:
    """Send the package's log through `rewriter` to standard error."""
    log.handlers = [_MessageHandler(rewriter)]
    log.propagate = False
    log.setLevel(logging.INFO)


def print_result(result: Result, as_json: bool) -> None:
    """Print `result` as tables, or with `as_json` as one JSON value."""
    if as_json:
        write_text(None, [_format_json(result)])
    else:
        print_text(str(result))


def print_text(text: str) -> None:
    """Print the lines of `text`, with their control characters escaped."""
    write_text(None, [escape_lines(text)])


def get_line_width() -> int:
    """Return the number of columns to which text is wrapped."""
    return min(shutil.get_terminal_size().columns, _MAX_LINE_WIDTH)


def print_wrapped(*paragraphs: str) -> None:
    """Print a blank line, then each of `paragraphs`, wrapped to the terminal."""
    wrapper = textwrap.TextWrapper(
        width=get_line_width(),
        break_long_words=False,
        break_on_hyphens=False,
    )
    wrapped = [wrapper.fill(escape_control_characters(text)) + "\n" for text in paragraphs]
    write_text(None, ["\n", *wrapped])


def _format_json(result: Result) -> str:
    text = json.dumps(replace_non_finite(result.to_json()), ensure_ascii=False, indent=2)
    # The encoder does not escape DEL and the C1 controls.
    lines = [CONTROL_CHARACTER_PATTERN.sub(_format_json_escape, line) for line in text.split("\n")]
    return "\n".join(lines) + "\n"


def _format_json_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"

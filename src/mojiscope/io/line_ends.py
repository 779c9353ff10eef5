"""Splitting decoded text into lines."""

import re
from collections.abc import Iterable, Iterator

from mojiscope import limits
from mojiscope.errors import make_line_error

_CJK = "[\u3000-\u9fff\uff00-\uffef]"
_REDUNDANT_BREAK = re.compile(
    rf"(?<!\S)[\r\n]+|(?<![\r\n])[\r\n]++(?!\S)|(?<={_CJK})[\r\n]++(?={_CJK})"
)
_BREAK = re.compile(r"[\r\n]+")


def remove_line_breaks(line: str) -> str:
    """Return `line` without CR and LF. A break between two words becomes a space."""
    line = line.strip("\r\n")
    if "\r" not in line and "\n" not in line:
        return line
    return _BREAK.sub(" ", _REDUNDANT_BREAK.sub("", line))


class LineSplitter:
    """Splits text at LF, as `wc -l` does, so that a stray CR never adds a line.

    Only in a file that has no LF does CR end a line.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._line_end: str | None = None
        self.line_count = 0
        self.pending = ""
        """The text after the last line that was returned."""

    def feed(self, text: str, *, final: bool) -> list[str]:
        """Return the lines that `text` completes; if it is `final`, the last one too."""
        text = self.pending + text
        if self._line_end is None:
            self._line_end = _detect_line_end(text, final=final)
        elif self._line_end == "\r" and "\n" in text:
            cause = "this line ends with LF, and earlier lines with CR. Convert the file to LF."
            line_number = self.get_line_number(text[len(self.pending) :])
            raise make_line_error(self._name, line_number, cause)
        *lines, self.pending = text.split(self._line_end or "\n")
        may_exceed_limit = len(text) > limits.MAX_LINE_CHARACTERS
        if may_exceed_limit and max(map(len, [*lines, self.pending])) > limits.MAX_LINE_CHARACTERS:
            cause = f"longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters."
            raise make_line_error(self._name, self.line_count + 1, cause)
        if final and self.pending.strip("\ufeff\r"):
            lines.append(self.pending)
        self.line_count += len(lines)
        if "\ufeff" in text:  # concatenating files leaves their byte-order marks at line starts
            lines = [line.lstrip("\ufeff") for line in lines]
        if "\r" in text:
            lines = list(map(remove_line_breaks, lines))
        return lines

    def get_line_number(self, prefix: str) -> int:
        """Return the number of the line that `prefix`, the start of the next text, ends in."""
        text = self.pending + prefix
        if self._line_end == "\r":
            return self.line_count + 1 + text.partition("\n")[0].count("\r")
        if self._line_end is None and "\n" not in text:
            return self.line_count + 1 + text.count("\r")
        return self.line_count + 1 + text.count("\n")


def split_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Yield the lines in the `chunks` of the file `name`, as `LineSplitter` finds them."""
    splitter = LineSplitter(name)
    for chunk in chunks:
        yield from splitter.feed(chunk, final=False)
    yield from splitter.feed("", final=True)


def _detect_line_end(text: str, *, final: bool) -> str | None:
    """Return the line end of a file that starts with `text`, or None if more text is needed."""
    if "\n" in text:
        return "\n"
    if final or len(text) > limits.MAX_LINE_CHARACTERS:
        return "\r"
    return None

"""Single lines of CoNLL-U and CoNLL-U Plus: column declarations, validation and size limits."""

import re
from collections.abc import Sequence

from mojiscope import limits
from mojiscope.errors import make_line_error

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
HEADER = re.compile(r"#\s*global\.columns\s*=(.*)")
_RANGE_OR_EMPTY_NODE_ID = re.compile(r"[0-9]+[-.][0-9]+")
NODE_IDS = [str(node) for node in range(limits.MAX_SENTENCE_WORDS + 2)]


def check_limits(words: Sequence[str], source: str, line_number: int) -> None:
    """Raise an error at `line_number` of `source` if `words` are too many, or one is too long."""
    if len(words) > limits.MAX_SENTENCE_WORDS:
        cause = f"this sentence is longer than the limit of {limits.MAX_SENTENCE_WORDS:,} words."
        raise make_line_error(source, line_number, cause)
    if max(map(len, words), default=0) > limits.MAX_WORD_CHARACTERS:
        cause = f"a word is longer than the limit of {limits.MAX_WORD_CHARACTERS:,} characters."
        raise make_line_error(source, line_number, cause)


class LineParser:
    """Parse any non-blank line of `source`, under the columns that its last header declared."""

    def __init__(self, source: str) -> None:
        self.columns: tuple[str, ...] = COLUMNS
        self._source = source
        self._follows_header = False

    def append_line(
        self, line: str, line_number: int, rows: list[list[str]], words: list[list[str]]
    ) -> None:
        """Append the cells of `line` to `rows`, and also to `words` if it is the next word."""
        expected_id = NODE_IDS[len(words) + 1]
        if line[0] == "#" and not self._is_hash_token(line, expected_id):
            if header := HEADER.match(line):
                self._apply_header(header[1], line_number, rows)
            rows.append([line])
            return
        cells = line.split("\t")
        if self._follows_header and line[0].isdigit():
            self._follows_header = False
            # `cut -f1-10` removes the extra columns and keeps the header.
            if len(cells) == len(COLUMNS) and self.columns[: len(COLUMNS)] == COLUMNS:
                self.columns = COLUMNS
        if len(cells) != len(self.columns):
            raise make_line_error(self._source, line_number, self._describe_cell_count(cells))
        rows.append(cells)
        actual_id = cells[self.columns.index("id")] if "id" in self.columns else expected_id
        if actual_id == expected_id:
            words.append(cells)
            self._check_last_word(words, line_number)
        elif not _RANGE_OR_EMPTY_NODE_ID.fullmatch(actual_id):
            cause = f"ID {actual_id!r:.20} is out of order: {expected_id} comes next."
            if actual_id == "1":
                cause += " Is a blank line missing?"
            raise make_line_error(self._source, line_number, cause)

    def _is_hash_token(self, line: str, expected_id: str) -> bool:
        """Return whether `line`, which starts with `#`, is a token and not a comment."""
        if self.columns[0] == "id" or "\t" not in line:
            return False
        if not line.startswith("# "):
            return True
        # A comment by default, unless it has the cells of a word line, including `expected_id`.
        cells = line.split("\t")
        if "id" not in self.columns or len(cells) != len(self.columns):
            return False
        return cells[self.columns.index("id")] == expected_id

    def _apply_header(self, declaration: str, line_number: int, rows: list[list[str]]) -> None:
        """Set `columns` from `declaration`, which follows `rows` in its sentence."""
        columns = tuple(
            name.lower() if name.lower() in COLUMNS else name for name in declaration.split()
        )
        if any(len(cells) > 1 for cells in rows):
            cause = "global.columns is inside a sentence."
        elif "form" not in columns or len(columns) < 2:
            cause = "global.columns must name FORM and at least one other column."
        elif len(set(columns)) < len(columns):
            cause = "global.columns names a column twice."
        else:
            self.columns = columns
            self._follows_header = True
            return
        raise make_line_error(self._source, line_number, cause)

    def _check_last_word(self, words: list[list[str]], line_number: int) -> None:
        form_index = self.columns.index("form")
        form = words[-1][form_index]
        if not form:
            raise make_line_error(self._source, line_number, "FORM is empty.")
        if len(words) > limits.MAX_SENTENCE_WORDS or len(form) > limits.MAX_WORD_CHARACTERS:
            check_limits([word[form_index] for word in words], self._source, line_number)

    def _describe_cell_count(self, cells: list[str]) -> str:
        if self.columns != COLUMNS:
            expected = len(self.columns)
            return f"{len(cells)} tab-separated columns, where global.columns names {expected}."
        if len(cells) > 1:
            return f"{len(cells)} columns, where CoNLL-U has 10."
        fields = cells[0].split()
        if len(fields) >= len(COLUMNS) and fields[0][0].isdigit():
            return "the columns are separated by spaces, and CoNLL-U needs tabs."
        return "this is not CoNLL-U, which has 10 columns separated by tabs."

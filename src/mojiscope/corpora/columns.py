"""Token columns: a token on each line with its entity tag, and a blank line after a sentence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mojiscope import limits
from mojiscope.corpora.column_layout import DOCUMENT_START, ColumnLayout
from mojiscope.corpora.conllu import Sentence, check_limits
from mojiscope.corpora.entity_tags import OUTSIDE, convert_tags
from mojiscope.errors import make_line_error

_COLUMNS = ("line", "form", "tags")


@dataclass(slots=True)
class ColumnSentence(Sentence):
    """A sentence whose lines are kept verbatim, and extended by new columns.

    A word is [line, form, tag], and any other line is [line]. The tag is `_` in a file without
    tags. Every column name but `form` refers to the tags.
    """

    separator: str = "\t"
    scheme: str | None = None
    """The scheme in which the tags are written. None writes them as they are given."""
    follows_marker: bool = False
    """Whether there is a -DOCSTART- line between the previous word and this sentence's first."""

    @classmethod
    def from_words(cls, forms: Iterable[str], comments: Iterable[str] = ()) -> ColumnSentence:
        """Build a sentence whose only column is `forms`, preceded by `comments`."""
        words = [[form, form, "_"] for form in forms]
        return cls([[f"# {comment}"] for comment in comments] + words, words, columns=_COLUMNS)

    def __str__(self) -> str:
        return "\n".join([cells[0] for cells in self.lines]) + "\n\n"

    @property
    def starts_document(self) -> bool:
        return self.follows_marker or super().starts_document

    def get_column(self, column: str) -> list[str]:
        return super().get_column("form" if column == "form" else "tags")

    def append_tags(self, tags: Sequence[str], confidence: Sequence[float] | None) -> None:
        """Append each word's `confidence`, if it is given, and then its tag from `tags`."""
        values = convert_tags(tags, self.scheme) if self.scheme else tags
        marker_value = OUTSIDE
        if confidence is not None:
            pairs = zip(confidence, values, strict=True)
            values = [f"{probability:.4f}{self.separator}{tag}" for probability, tag in pairs]
            marker_value = f"1.0000{self.separator}{OUTSIDE}"
        for word, value in zip(self.words, values, strict=True):
            word[0] += self.separator + value
        for cells in self.lines[: len(self.lines) - len(self.words)]:
            if cells[0].startswith(DOCUMENT_START):
                cells[0] += self.separator + marker_value


def parse_columns(
    lines: Iterable[str], source: str, layout: ColumnLayout, scheme: str | None = None
) -> Iterator[ColumnSentence]:
    """Yield each sentence in `lines` of `source`, which has `layout` and the tag `scheme`.

    A block of comments or a -DOCSTART- line alone is a sentence without words.
    """
    rows: list[list[str]] = []
    words: list[list[str]] = []
    character_count = 0
    line_number = 0
    follows_marker = False

    def build_sentence(end_line_number: int) -> ColumnSentence:
        first_line_number = end_line_number - len(rows)
        return ColumnSentence(
            rows,
            words,
            source,
            first_line_number,
            _COLUMNS,
            layout.separator,
            scheme,
            follows_marker,
        )

    for line_number, line in enumerate(lines, 1):
        is_blank = not line.strip()
        is_marker = line.startswith(DOCUMENT_START)
        if (is_blank and rows) or (is_marker and words):
            yield build_sentence(line_number)
            if words:
                follows_marker = False
            rows = []
            words = []
            character_count = 0
        if is_blank:
            continue
        if is_marker:
            follows_marker = True
        if is_marker or (line[0] == "#" and layout.is_comment(line)):
            rows.append([line])
        else:
            word = _parse_word(line, layout, source, line_number)
            words.append(word)
            rows.append(word)
            if len(words) > limits.MAX_SENTENCE_WORDS or len(line) > limits.MAX_WORD_CHARACTERS:
                check_limits([form for _, form, _ in words], source, line_number)
        character_count += len(line)
        if character_count > limits.MAX_SENTENCE_CHARACTERS:
            limit = f"{limits.MAX_SENTENCE_CHARACTERS:,} characters"
            cause = f"this sentence's lines exceed the limit of {limit}."
            raise make_line_error(source, line_number, cause)
    if rows:
        yield build_sentence(line_number + 1)


def _parse_word(line: str, layout: ColumnLayout, source: str, line_number: int) -> list[str]:
    cells = layout.split_line(line)
    if len(cells) != layout.width:
        cause = f"this line has {len(cells)} columns, and the file has {layout.width}."
        raise make_line_error(source, line_number, cause)
    form = cells[layout.token_index]
    if not form:
        raise make_line_error(source, line_number, "the token is empty.")
    tag = "_" if layout.tag_index is None else cells[layout.tag_index]
    trimmed_line = line.rstrip(" \t") if cells[-1] else "\t".join(cells)
    return [trimmed_line, form, tag]

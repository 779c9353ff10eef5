"""A sentence's words with its original text, and their conversion from and to CoNLL-U."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol
from unicodedata import normalize

import regex

from mojiscope.corpora.conllu import COLUMNS, Sentence
from mojiscope.corpora.examples import Annotation

PARAGRAPH_BREAK = "\n\n"
_PARAGRAPH_COMMENT = re.compile(r"#\s*new(par|doc)\b")
_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)")
_WHITESPACE = re.compile(r"\s+")
_SINGLE_SPACE = regex.compile(r"\p{Zs}")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_ESCAPED_CHARACTER = re.compile(r"[\s|\\]")


class Segmentation(NamedTuple):
    """One sentence. Joining its `tokens` gives its text."""

    words: list[str]
    """The syntactic words."""
    tokens: list[str]
    """For each word, its token with the whitespace after it. The later words of a multiword token
    have an empty string."""

    @classmethod
    def from_annotation(cls, annotation: Annotation) -> Segmentation:
        """Return the labels `words` and `tokens` of a pipeline's gold `annotation`."""
        return cls(annotation.labels["words"], annotation.labels["tokens"])

    def group_words(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each token with its words."""
        starts = [index for index, token in enumerate(self.tokens) if token]
        for start, stop in zip(starts, [*starts[1:], len(self.words)], strict=False):
            yield self.tokens[start], self.words[start:stop]


class Tokenizer(Protocol):
    """Finds the sentences and the words of raw text."""

    def segment_text(self, chunks: Iterable[str]) -> Iterator[Segmentation]:
        """Yield the sentences of the text that consists of `chunks`, in bounded memory."""

    def segment_sentences(self, sentences: Sequence[str]) -> list[Segmentation]:
        """Find the words of each of `sentences`, which are not split further."""


def ends_paragraph(token: str) -> bool:
    """Return whether the whitespace at the end of `token` contains a blank line."""
    whitespace = token[len(token.rstrip()) :]
    return whitespace.count("\n") > 1 or "\u2029" in whitespace


def make_form(token: str) -> str:
    """Return `token` as a FORM: stripped, and with at most one space at a time inside it."""
    form = token.strip()
    if form.isalnum():
        return form
    return _WHITESPACE.sub(lambda run: run[0] if _SINGLE_SPACE.fullmatch(run[0]) else " ", form)


def starts_paragraph(sentence: Sentence) -> bool:
    """Return whether `sentence` has a `newpar` or a `newdoc` comment."""
    return any(len(cells) == 1 and _PARAGRAPH_COMMENT.match(cells[0]) for cells in sentence.lines)


def read_segmentation(sentence: Sentence) -> Segmentation:
    """Return the tokens of `sentence` in NFC, spaced as in its `# text`, or else by SpaceAfter."""
    words = sentence.get_forms()
    forms = list(words)
    space_values = sentence.get_column("SpaceAfter")
    for first_index, stop_index, token in _find_multiword_tokens(sentence):
        (forms[first_index],) = token.get_forms()
        (space_values[first_index],) = token.get_column("SpaceAfter")
        for index in range(first_index + 1, stop_index):
            forms[index] = ""
    tokens = []
    for index, (form, space_value) in enumerate(zip(forms, space_values, strict=True)):
        if form.isspace():
            raise sentence.make_error(index, "FORM has only whitespace.")
        space = " " if form and space_value != "No" else ""
        tokens.append(form.strip() + space)
    return Segmentation(words, _apply_text_spacing(tokens, sentence))


def _find_multiword_tokens(sentence: Sentence) -> Iterator[tuple[int, int, Sentence]]:
    """Yield the range of word indices of each multiword token, and its line as a sentence."""
    if "id" not in sentence.columns:
        return
    id_index = sentence.columns.index("id")
    previous_stop = 0
    for offset, cells in enumerate(sentence.lines):
        if len(cells) == 1 or "-" not in cells[id_index]:
            continue
        line_number = sentence.first_line_number + offset
        token = Sentence([cells], [cells], sentence.source, line_number, sentence.columns)
        first_id, last_id = map(float, cells[id_index].split("-"))  # int() limits its digits
        if not previous_stop < first_id < last_id <= len(sentence.words):
            cause = f"the range {cells[id_index]:.20} is not two or more words of one token."
            raise token.make_error(0, cause)
        if not token.get_forms()[0].strip():
            raise token.make_error(0, "FORM is empty.")
        previous_stop = int(last_id)
        yield int(first_id) - 1, previous_stop, token


def _apply_text_spacing(tokens: list[str], sentence: Sentence) -> list[str]:
    """Return `tokens` with the spacing of the `# text` of `sentence`, if it consists of them."""
    comments = (cells[0] for cells in sentence.lines if len(cells) == 1)
    match = next(filter(None, map(_TEXT_COMMENT.match, comments)), None)
    if match is None:
        return tokens
    # The comment does not show what follows the sentence.
    final_space = " " if "".join(tokens).endswith(" ") else ""
    text = " ".join(normalize("NFC", match[1]).split()) + final_space
    spaced_tokens = []
    offset = 0
    for token in tokens:
        spaced_token = " ".join(token.split())
        if not text.startswith(spaced_token, offset):
            return tokens
        if token and text.startswith(" ", offset + len(spaced_token)):
            spaced_token += " "
        spaced_tokens.append(spaced_token)
        offset += len(spaced_token)
    return spaced_tokens if offset == len(text) else tokens


def build_sentence(segmentation: Segmentation, comments: Sequence[str]) -> Sentence:
    """Return `segmentation` as unannotated CoNLL-U, with `comments` before its `# text`.

    MISC records all whitespace that is not a single space after a token.
    """
    empty_cells = ["_"] * (len(COLUMNS) - 3)
    lines: list[list[str]] = []
    word_lines: list[list[str]] = []
    text_parts = []
    for token, words in segmentation.group_words():
        form = make_form(token)
        misc = "_" if token == f"{form} " else _describe_spacing(token, form)
        text_parts.append(f"{form} " if token[-1].isspace() else form)
        if len(words) > 1:
            id_range = f"{len(word_lines) + 1}-{len(word_lines) + len(words)}"
            lines.append([id_range, form, *empty_cells, misc])
            misc = "_"
        for word in words:
            cells = [str(len(word_lines) + 1), word, *empty_cells, misc]
            word_lines.append(cells)
            lines.append(cells)
    text = "".join(text_parts).rstrip()
    comment_lines = [[f"# {comment}"] for comment in (*comments, f"text = {text}")]
    return Sentence(comment_lines + lines, word_lines)


def _describe_spacing(token: str, form: str) -> str:
    """Return the MISC value from which `token` can be restored, given its `form`."""
    if token == form:
        return "SpaceAfter=No"
    content = token.strip()
    before, _, after = token.partition(content)
    items = []
    if not after:
        items.append("SpaceAfter=No")
    elif after != " ":
        items.append(f"SpacesAfter={_escape_spaces(after)}")
    if before:
        items.append(f"SpacesBefore={_escape_spaces(before)}")
    if content != form:
        items.append(f"SpacesInToken={_escape_spaces(content)}")
    return "|".join(items)


def _escape_spaces(text: str) -> str:
    def escape_character(match: re.Match[str]) -> str:
        return _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04X}"

    return _ESCAPED_CHARACTER.sub(escape_character, text)

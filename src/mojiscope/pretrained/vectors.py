"""Pretrained word vectors, in the text format of word2vec, fastText or GloVe."""

import lzma
import re
import zlib
from collections.abc import Container, Iterator
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from mojiscope.errors import UserError, make_line_error
from mojiscope.io.text import SURROGATE_PATTERN, expand_user_path, read_lines
from mojiscope.logging import log

_ENCODING_OPTION = "`vectors_encoding=`"
_MAX_MAGNITUDE = 1e15
_MAX_HEADER_DIGITS = 11
_HEAD_BYTES = 2**16
_ENDS_IN_DECIMAL = re.compile(r" -?\d\.\d{3}[-\de]*$")
# Undecodable bytes are lone surrogates. This is a word that ends in the first byte of a character,
# or in the first two or three bytes of a UTF-8 sequence.
_TRUNCATED_WORD = re.compile(
    "([^\ud800-\udfff]*)(?:[\udc80-\udcff]|[\udce0-\udcf4][\udc80-\udcbf]{1,2})"
)
_USE_TEXT_FORMAT = "Use the vectors in text format (.vec or .txt)"
_EXTRACT_FILE = "Extract it, and give the text file of vectors that it contains"
_SIGNATURES = (
    (rb"PK\x03\x04", "a zip archive", _EXTRACT_FILE),
    (rb"(?s).{257}ustar(\x0000|  \x00)", "a tar archive", _EXTRACT_FILE),
    (rb"\xba\x16\x4f\x2f", "a binary fastText model (.bin)", _USE_TEXT_FORMAT),
    (rb"\x80[\x02-\x05]", "a pickle, such as a gensim model", _USE_TEXT_FORMAT),
    (rb"\x93NUMPY", "a NumPy array", _USE_TEXT_FORMAT),
)


def read_vectors(
    path: Path, required_words: Container[str], limit: int, encoding: str = "utf-8"
) -> tuple[list[str], NDArray[np.float32]]:
    """Stream `path` in `encoding`, returning its first `limit` words and all `required_words`.

    The matrix is (word_count, vector_size). Of duplicate words, the first is used. A word that is
    truncated in the middle of a character is skipped: word2vec limits the length of words in bytes.
    """
    _check_text_format(expand_user_path(path))
    reader = _RowReader(path, encoding)
    word_checker = _WordChecker(path, encoding)
    vectors: dict[str, NDArray[np.float32]] = {}
    for line_number, word, vector_text in reader.read_rows():
        if not word.isascii():
            if word_checker.check_truncated(word, line_number):
                continue
            word = normalize("NFC", word)
        if word not in vectors and (reader.row_count <= limit or word in required_words):
            vectors[word] = _parse_vector(vector_text, path, line_number)
    word_checker.report_truncated()
    if not vectors:
        raise UserError(f"{path} is empty: it has no vectors to use.")
    reader.check_complete()
    return list(vectors), np.stack(list(vectors.values()))


class _RowReader:
    """Splits each line of `path` into a word and the text of its vector."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path = path
        self._encoding = encoding
        self._vector_size = 0
        self._header_row_count: int | None = None
        self.row_count = 0
        """The number of rows that were yielded so far."""

    def read_rows(self) -> Iterator[tuple[int, str, str]]:
        """Yield the line number, the word and the unparsed vector of each row."""
        lines = read_lines(
            self._path,
            self._encoding,
            stream=True,
            errors="surrogateescape",
            encoding_option=_ENCODING_OPTION,
        )
        for line_number, raw_line in enumerate(lines, 1):
            line = raw_line.replace("\t", " ").rstrip(" ")
            if not line:
                continue
            if not self._vector_size:
                fields = line.split(" ")
                if _is_header(fields):
                    self._header_row_count, self._vector_size = map(int, fields)
                    continue
                self._vector_size = self._infer_vector_size(fields, line_number)
            self.row_count += 1
            word, vector_text = self._split_row(line, line_number)
            yield line_number, word, vector_text

    def check_complete(self) -> None:
        """Refuse a file that has fewer rows than its header declares. One may be missing."""
        if self._header_row_count is not None and self.row_count < self._header_row_count - 1:
            raise UserError(
                f"{self._path} is truncated: it has {self.row_count:,} of its "
                f"{self._header_row_count:,} vectors."
            )

    def _infer_vector_size(self, fields: list[str], line_number: int) -> int:
        """Count the trailing numbers in `fields`. The first field is always part of the word."""
        numbers = list(takewhile(_is_number, reversed(fields[1:])))
        if not numbers:
            cause = "expected a word and then its vector, as text."
            raise make_line_error(self._path, line_number, cause)
        return len(numbers)

    def _split_row(self, line: str, line_number: int) -> tuple[str, str]:
        space_count = line.count(" ")
        if space_count == self._vector_size:
            word, _, vector_text = line.partition(" ")
            return word, vector_text
        word = line.rsplit(" ", self._vector_size)[0]
        # A word may contain spaces, but a long decimal at its end belongs to the vector.
        if space_count < self._vector_size or _ENDS_IN_DECIMAL.search(word):
            cause = f"{space_count} numbers, where the others have {self._vector_size}."
            raise make_line_error(self._path, line_number, cause)
        vector_text = line[len(word) + 1 :]
        return word.rstrip(" ") or word, vector_text


class _WordChecker:
    """Distinguishes truncated words from a file in another encoding.

    One word cannot decide this: Latin-1 `café` is also UTF-8 `caf` and the first byte of a
    character. A file in the right encoding has more words with a decoded non-ASCII character.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        self._path = path
        self._encoding = encoding
        self._decoded_count = 0
        self._truncated_line_numbers: list[int] = []

    def check_truncated(self, word: str, line_number: int) -> bool:
        """Count the non-ASCII `word` at `line_number`, and return whether it is truncated."""
        if not SURROGATE_PATTERN.search(word):
            self._decoded_count += 1
            return False
        match = _TRUNCATED_WORD.fullmatch(word)
        if not match:
            raise self._build_encoding_error(line_number)
        if not match[1].isascii():
            self._decoded_count += 1
        self._truncated_line_numbers.append(line_number)
        return True

    def report_truncated(self) -> None:
        """Log the count of truncated words, or refuse the file if its encoding explains them."""
        if not self._truncated_line_numbers:
            return
        truncated_count = len(self._truncated_line_numbers)
        if truncated_count > self._decoded_count:
            raise self._build_encoding_error(self._truncated_line_numbers[0])
        log.warning(
            "%s: skipped %s %s truncated in the middle of a character, first at line %d.",
            self._path,
            f"{truncated_count:,}",
            "word" if truncated_count == 1 else "words",
            self._truncated_line_numbers[0],
        )

    def _build_encoding_error(self, line_number: int) -> UserError:
        cause = (
            f"this is not {self._encoding} text. Name the file's encoding with "
            f"{_ENCODING_OPTION}, such as shift_jis, euc-jp, gbk or latin-1."
        )
        return make_line_error(self._path, line_number, cause)


def _check_text_format(path: Path) -> None:
    """Refuse an archive or a binary format at `path`, which is identified by its content."""
    if not path.is_file():  # a pipe can be read only once
        return
    try:
        with xopen(path, "rb", threads=0) as file:
            head = file.read(_HEAD_BYTES)
    except OSError, EOFError, lzma.LZMAError, zlib.error:
        return  # read_lines reports the cause
    for signature, format_name, advice in _SIGNATURES:
        if re.match(signature, head):
            raise UserError(f"{path} is {format_name}. {advice}.")
    if _is_binary_word2vec(head):
        raise UserError(f"{path} is in word2vec's binary format (.bin). {_USE_TEXT_FORMAT}.")


def _is_binary_word2vec(head: bytes) -> bool:
    """Check whether `head` is a text header, a word, and then raw float32 values."""
    match = re.match(rb"\d+ (\d{1,6})\n(?=[^ \n]* )", head)
    if not match:
        return False
    body = head[match.end() :]
    if re.match(rb"[^\n]*[ \t][-+.\deE]+[ \t\r]*(\n|\Z)", body):  # the row ends in a number
        return False
    first_vector = body.partition(b" ")[2][: 4 * int(match[1])]
    return bool(re.search(rb"[^\s -~]", first_vector))


def _is_header(fields: list[str]) -> bool:
    """Check whether `fields` are a row count and a vector size."""
    return len(fields) == 2 and all(
        field.isdecimal() and len(field) <= _MAX_HEADER_DIGITS for field in fields
    )


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse_vector(text: str, path: Path, line_number: int) -> NDArray[np.float32]:
    try:
        vector = np.array(text.split(" "), np.float64)
    except ValueError as error:
        raise make_line_error(path, line_number, f"not a vector ({error!s:.80}).") from None
    if not np.abs(vector).max() < _MAX_MAGNITUDE:  # NaN fails every comparison
        cause = f"this vector has a value that is infinite, NaN or at least {_MAX_MAGNITUDE:g}."
        raise make_line_error(path, line_number, cause)
    return vector.astype(np.float32)

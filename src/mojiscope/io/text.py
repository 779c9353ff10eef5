"""Reading a text file line by line, whatever its compression, encoding and line ends."""

import codecs
import lzma
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Literal

import webencodings
from xopen import xopen

from mojiscope import limits
from mojiscope.errors import UserError, make_line_error
from mojiscope.io.line_ends import LineSplitter

type Source = str | Path
"""A path, or `-` for standard input."""

COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
_CHUNK_BYTES = 2**16
_UNDECODABLE_BYTE = "\udcff"
_ASCII_BYTES = bytes(range(128))
_LEGACY_ENCODINGS = "shift_jis, euc-jp, gbk or latin-1"


def expand_user_path(source: Source) -> Path:
    """Return `source` with `~` expanded. A tilde that names no user is left unchanged."""
    if not isinstance(source, str | os.PathLike):
        raise UserError(f'Expected a path, such as "my-directory", not {source!r:.60}.')
    return Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises an error there)


def get_display_name(source: Source) -> str:
    """Return the name of `source` in messages."""
    return "standard input" if str(source) == "-" else str(source)


def strip_compression_suffix(source: Source) -> Path:
    """Return the file name of `source` without its compression suffix."""
    name = Path(Path(source).name)
    return name.with_suffix("") if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def read_lines(
    source: Source,
    encoding: str = "utf-8",
    *,
    stream: bool = False,
    errors: Literal["strict", "surrogateescape"] = "strict",
    encoding_option: str | None = "`encoding=`",
) -> Iterator[str]:
    """Yield each line of `source` without its end. A byte-order mark overrides `encoding`.

    `LineSplitter` defines where lines end. No line contains a CR.
    Without `stream`, a file larger than `limits.MAX_FILE_BYTES` is refused before the first line.
    With `errors="surrogateescape"`, bytes that cannot be decoded become lone surrogates.
    Error messages quote `encoding_option` verbatim as the option that sets `encoding`; it is None
    if there is no such option.
    """
    name = get_display_name(source)
    decoder = _TextDecoder(name, encoding, encoding_option)
    splitter = LineSplitter(name)
    with closing(read_chunks(source, stream=stream)) as chunks:
        for chunk in chain(chunks, [b""]):
            text, is_recoverable = decoder.decode(chunk)
            if not splitter.line_count:
                _check_not_binary(splitter.pending + text, name, encoding_option)
            if errors == "strict" or not is_recoverable:
                surrogate_index = _find_surrogate(text)
                if surrogate_index is not None:
                    line_number = splitter.get_line_number(text[:surrogate_index])
                    raise make_line_error(name, line_number, decoder.describe_error())
            yield from splitter.feed(text, final=not chunk)


def read_text_chunks(
    source: Source, encoding: str = "utf-8", encoding_option: str | None = "`encoding=`"
) -> Iterator[str]:
    """Yield the text of `source` as `read_lines` decodes it, with no limit on a line's length."""
    name = get_display_name(source)
    decoder = _TextDecoder(name, encoding, encoding_option)
    line_number = 1
    with closing(read_chunks(source, stream=True)) as chunks:
        for chunk_index, chunk in enumerate(chain(chunks, [b""])):
            text, _ = decoder.decode(chunk)
            if chunk_index == 0:
                _check_not_binary(text, name, encoding_option)
            if (surrogate_index := _find_surrogate(text)) is not None:
                line_number += text.count("\n", 0, surrogate_index)
                raise make_line_error(name, line_number, decoder.describe_error())
            line_number += text.count("\n")
            yield text


def read_chunks(source: Source, *, stream: bool = False) -> Generator[bytes]:
    """Yield the decompressed bytes of `source`. Without `stream`, its size is limited."""
    path = expand_user_path(source)
    if not stream and path.is_file():
        _check_size(path)
    with _open_chunks(path) as chunks:
        yield from chunks


class _TextDecoder:
    """Decodes the file `name` incrementally. Undecodable bytes become lone surrogates."""

    def __init__(self, name: str, encoding: str, option: str | None) -> None:
        self._option = option
        self._fallback = _resolve_encoding(encoding, option)
        self._decoder = webencodings.IncrementalDecoder(self._fallback, errors="surrogateescape")
        self._utf8_check = _Utf8Check(name, self._fallback, option)

    def decode(self, chunk: bytes) -> tuple[str, bool]:
        """Return the text of `chunk`, and whether decoding can continue. Empty marks the end."""
        is_recoverable = True
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:  # surrogateescape cannot escape bytes below 128
            is_recoverable = False
            valid_prefix = error.object[: error.start].decode(error.encoding, "replace")
            text = valid_prefix + _UNDECODABLE_BYTE
        if self._decoder.encoding in (None, self._fallback):  # no byte-order mark overrides it
            self._utf8_check.feed(chunk)
        return text, is_recoverable

    def describe_error(self) -> str:
        """Return the cause to report for undecodable bytes."""
        advice = "save it as UTF-8"
        if self._option:
            advice = f"name its encoding with {self._option}, such as {_LEGACY_ENCODINGS}"
        return f"this is not {self._decoder.encoding.name} text. If it is a text file, {advice}."


class _Utf8Check:
    """Refuses UTF-8 text that a legacy encoding would decode to other characters."""

    _CONCLUSIVE_BYTE_COUNT = 64
    """This many non-ASCII bytes of valid UTF-8 decide the check before the end of the file."""

    def __init__(self, name: str, encoding: webencodings.Encoding, option: str | None) -> None:
        self._name = name
        self._encoding = encoding
        self._option = option
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._may_be_utf8 = not encoding.codec_info.name.startswith("utf-8")
        self._non_ascii_bytes = b""

    def feed(self, chunk: bytes) -> None:
        """Check the next `chunk` of the file; an empty one marks its end."""
        if not self._may_be_utf8:
            return
        try:
            self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError:
            self._may_be_utf8 = False
            return
        self._non_ascii_bytes += chunk.translate(None, _ASCII_BYTES)
        is_conclusive = len(self._non_ascii_bytes) >= self._CONCLUSIVE_BYTE_COUNT
        if is_conclusive or (not chunk and self._exceeds_chance()):
            raise UserError(
                f"{self._name} is valid UTF-8, so decoding it as {self._encoding.name} would "
                f"corrupt it. Set {self._option} to utf-8 for this file."
            )

    def _exceeds_chance(self) -> bool:
        """Return whether the non-ASCII bytes are too many to be valid UTF-8 by chance."""
        byte_count = len(self._non_ascii_bytes)
        decoded, _ = self._encoding.codec_info.decode(self._non_ascii_bytes, "replace")
        is_single_byte = len(decoded) == byte_count
        min_byte_count = 2 if is_single_byte else 9
        return byte_count >= min_byte_count


def _resolve_encoding(name: str, option: str | None) -> webencodings.Encoding:
    """Look `name` up among the WHATWG encoding labels, and then among Python's codecs."""
    try:
        if encoding := webencodings.lookup(name):
            return encoding
        "".encode(name)  # raises LookupError for a codec that is not for text, such as base64
        return webencodings.Encoding(name, codecs.lookup(name))
    except LookupError, ValueError:
        raise UserError(
            f"Unknown encoding {name!r}. Set {option} to a name such as utf-8, {_LEGACY_ENCODINGS}."
        ) from None


def _find_surrogate(text: str) -> int | None:
    """Return the index of the first surrogate in `text`. This is faster than `SURROGATE.search`."""
    try:
        text.encode("utf-32")
    except UnicodeEncodeError as error:
        return error.start
    return None


def _check_not_binary(text: str, name: str, option: str | None) -> None:
    first_line = text.partition("\n")[0]
    first_field = first_line.partition("\t")[0]
    if "\0" in first_field:
        advice = f"needs {option}" if option else "lacks its byte-order mark"
        raise UserError(f"{name} is not a text file, or it is UTF-16 and {advice}.")


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size <= limits.MAX_FILE_BYTES:  # it may still be compressed
        size = 0
        with _open_chunks(path) as chunks:
            while size <= limits.MAX_FILE_BYTES and (chunk := next(chunks, b"")):
                size += len(chunk)
    if size > limits.MAX_FILE_BYTES:
        limit = f"{limits.MAX_FILE_BYTES / 2**30:g} GiB"
        raise UserError(f"{path} contains more than the limit of {limit} of text.")


@contextmanager
def _open_chunks(source: Source) -> Iterator[Iterator[bytes]]:
    """Yield the decompressed chunks of `source`, and convert read errors to `UserError`."""
    name = get_display_name(source)
    if Path(source).is_dir():
        raise UserError(f"{name} is a directory, not a file.")
    try:
        path_or_stream: Source | IO[bytes] = sys.stdin.buffer if str(source) == "-" else source
        with xopen(path_or_stream, "rb", threads=0) as file:
            yield iter(partial(file.read, _CHUNK_BYTES), b"")
    except FileNotFoundError:
        raise UserError(f"{name} does not exist.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
        raise UserError(f"{name} cannot be read: {cause}.") from None

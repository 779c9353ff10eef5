"""Output to a path that the user chose, which must not destroy an unrelated file.

Content alone cannot tell a system's output from gold data. So the cache records the kind and the
hash of each output, and a later output of the same kind may replace that file while it is
unmodified. Any other file is replaced only by an output that contains it.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import eq
from pathlib import Path

from mojiscope.errors import UserError
from mojiscope.io.cache import get_cache_directory, hash_file
from mojiscope.io.schema import hash_bytes
from mojiscope.io.text import Source, expand_user_path, read_lines
from mojiscope.io.writing import is_standard_output, write_bytes, write_text


@dataclass(frozen=True)
class Output:
    """A `path` that receives output of one `kind`, such as `conllu`, computed from `source`."""

    path: Path
    kind: str
    overwrite: bool = False
    source: Source | None = None

    @cached_property
    def is_source(self) -> bool:
        """Whether `path` is the regular file `source`, through any link or redirection."""
        if self.source is None or not self._has_content():
            return False
        try:
            if str(self.source) == "-":
                source_status = os.fstat(sys.stdin.fileno())
            else:
                source_status = expand_user_path(self.source).stat()
        except OSError, ValueError:
            return False
        return os.path.samestat(source_status, expand_user_path(self.path).stat())

    def write_text(
        self,
        chunks: Iterable[str],
        contains: Callable[[str, str], bool] = eq,
        source_encoding: str = "utf-8",
    ) -> None:
        """Write `chunks`, each of which consists of whole lines.

        `contains(new_line, old_line)` returns whether `new_line` preserves all the data of
        `old_line`. `source_encoding` decodes the existing file if it is the source.
        """
        is_source = self.is_source  # evaluated before reading closes standard input
        if self._has_content() and not self.overwrite:
            if is_source:
                chunks = self._check_containment(chunks, contains, source_encoding)
            elif self._is_recorded():
                chunks = self._check_not_empty(chunks)
            else:
                chunks = self._check_containment(chunks, contains, "utf-8")
        write_text(self.path, chunks)
        if not is_source:  # an annotated source still holds the user's only copy of the text
            self._write_record()

    def write_bytes(self, content: bytes) -> None:
        """Write `content`, which has no line structure."""
        is_protected = self._has_content() and not (self.overwrite or self._is_recorded())
        if is_protected and expand_user_path(self.path).read_bytes() != content:
            raise self._build_error()
        write_bytes(self.path, content)
        self._write_record()

    def _has_content(self) -> bool:
        path = expand_user_path(self.path)
        return not is_standard_output(path) and path.is_file() and path.stat().st_size > 0

    def _check_not_empty(self, chunks: Iterable[str]) -> Iterator[str]:
        """Yield `chunks`, and raise `UserError` if they are blank and the existing file is not."""
        is_empty = True
        for chunk in chunks:
            is_empty = is_empty and not chunk.strip()
            yield chunk
        if is_empty and next(self._read_existing_lines("utf-8"), None):
            raise self._build_error(is_empty=True)

    def _check_containment(
        self, chunks: Iterable[str], contains: Callable[[str, str], bool], encoding: str
    ) -> Iterator[str]:
        """Yield `chunks`, and raise `UserError` unless they preserve every existing line."""
        existing_lines = self._read_existing_lines(encoding)
        is_empty = True
        for chunk in chunks:
            new_lines = filter(str.strip, chunk.split("\n"))
            for new_line, (line_number, old_line) in zip(new_lines, existing_lines, strict=False):
                is_empty = False
                if not contains(new_line, old_line):
                    raise self._build_error(line_number)
            yield chunk
        if remaining := next(existing_lines, None):
            line_number, _ = remaining
            raise self._build_error(line_number, is_empty=is_empty)

    def _read_existing_lines(self, encoding: str) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line of `path` that is not blank."""
        try:
            for line_number, line in enumerate(read_lines(self.path, encoding, stream=True), 1):
                if line.strip():
                    yield line_number, line
        except UserError:
            if self.is_source:
                raise
            raise self._build_error() from None

    def _build_error(self, line_number: int | None = None, *, is_empty: bool = False) -> UserError:
        if is_empty:
            cause = f"The input is empty, so the output would truncate {self.path}."
        else:
            role = "is the input" if self.is_source else "already exists"
            lost_part = f"its line {line_number}" if line_number else "its contents"
            cause = f"{self.path} {role}, and the output would destroy {lost_part}."
        return UserError(f"{cause} Choose another output path, or pass `overwrite=True`.")

    def _get_record_path(self) -> Path:
        absolute_path = expand_user_path(self.path).resolve()
        return get_cache_directory() / "outputs" / hash_bytes(bytes(absolute_path))

    def _serialize_record(self) -> bytes:
        return f"{self.kind} {hash_file(expand_user_path(self.path))}\n".encode()

    def _is_recorded(self) -> bool:
        try:
            return self._get_record_path().read_bytes() == self._serialize_record()
        except OSError:
            return False

    def _write_record(self) -> None:
        # Without a writable cache, only an output that differs from this one needs `overwrite`.
        if self._has_content():
            with suppress(OSError, UserError):
                write_bytes(self._get_record_path(), self._serialize_record())

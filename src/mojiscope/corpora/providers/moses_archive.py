"""Reading a parallel corpus in OPUS's Moses format: a zip archive with a file for each side."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from unicodedata import normalize

from mojiscope import limits
from mojiscope.corpora.pair_cleaning import Pair
from mojiscope.errors import DownloadError
from mojiscope.io.line_ends import remove_line_breaks

_SIDE_NAME = re.compile(r"[^/]+\.(\w+)-(\w+)\.(\1|\2)")
_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_NOTICE_NAMES = ("README", "LICENSE")
_MAX_NOTICE_BYTES = 2**20
_MAX_LINE_BYTES = 4 * limits.MAX_LINE_CHARACTERS


class MosesArchive:
    """The open `zip_file`. Messages call it `name`."""

    def __init__(self, zip_file: zipfile.ZipFile, name: str) -> None:
        self._zip_file = zip_file
        self._name = name

    def copy_notices(self, directory: Path) -> None:
        """Copy the README and the licence, where there are any, to `directory`."""
        for name in set(_NOTICE_NAMES) & set(self._zip_file.namelist()):
            with self._zip_file.open(name) as file:
                (directory / name).write_bytes(file.read(_MAX_NOTICE_BYTES))

    def read_pairs(
        self, source_codes: Collection[str], target_codes: Collection[str]
    ) -> Iterator[Pair]:
        """Yield the stripped NFC lines of the files with one of `source_codes`, `target_codes`."""
        source_member = self._find_side(source_codes)
        target_member = self._find_side(target_codes, excluded=source_member)
        source_count = 0
        target_count = 0
        for source, target in zip_longest(*map(self._read_lines, (source_member, target_member))):
            if source is not None:
                source_count += 1
            if target is not None:
                target_count += 1
            if source is not None and target is not None:
                yield source, target
        if source_count != target_count:
            raise DownloadError(
                f"The line counts differ in {self._name}: {source_member} has {source_count:,} "
                f"lines, and {target_member} has {target_count:,}."
            )

    def _find_side(self, codes: Collection[str], excluded: str | None = None) -> str:
        """Return the member, other than `excluded`, with the first of `codes` that one has."""
        matches = filter(None, map(_SIDE_NAME.fullmatch, self._zip_file.namelist()))
        members_by_code = {match[3]: match[0] for match in matches if match[0] != excluded}
        for code in codes:
            if code in members_by_code:
                return members_by_code[code]
        raise DownloadError(f"{self._name} has no file for the language {' or '.join(codes)}.")

    def _read_lines(self, member: str) -> Iterator[str]:
        """Yield the lines of `member`. Only LF ends one, and undecodable bytes become U+FFFD."""
        if self._zip_file.getinfo(member).file_size > limits.MAX_STREAMED_ARCHIVE_BYTES:
            raise DownloadError(
                f"{member} in {self._name} exceeds the size limit of "
                f"{limits.MAX_STREAMED_ARCHIVE_BYTES:,} bytes."
            )
        with self._zip_file.open(member) as file:
            while line := file.readline(_MAX_LINE_BYTES):
                if len(line) == _MAX_LINE_BYTES:
                    raise DownloadError(
                        f"{member} in {self._name} has a line of over {_MAX_LINE_BYTES:,} bytes."
                    )
                text = line.decode(errors="replace").lstrip("\ufeff")
                yield normalize("NFC", remove_line_breaks(text).strip())


@contextmanager
def open_moses_archive(path: Path, name: str) -> Iterator[MosesArchive]:
    """Open the archive at `path`. Damage that the block meets raises a `DownloadError`."""
    try:
        with zipfile.ZipFile(path) as zip_file:
            for member in zip_file.infolist():
                # `zipfile` would fail on these with errors that also have other causes.
                if member.header_offset < 0 or member.compress_type not in _COMPRESSION_METHODS:
                    raise zipfile.BadZipFile
            yield MosesArchive(zip_file, name)
    except DownloadError:  # a RuntimeError
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,  # encryption, or another unsupported feature
        UnicodeDecodeError,  # in a member's name
    ):
        raise DownloadError(
            f"{name} is not a valid zip file: it is truncated, or it is a web page."
        ) from None

"""A corpus's files by split, the options for reading them, and path helpers."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mojiscope.corpora.segmentation import Tokenizer
from mojiscope.errors import UserError
from mojiscope.io.text import Source, expand_user_path, read_lines, strip_compression_suffix

SINGLE_FILE_SPLIT = "whole"
"""The only split of a single-file corpus. It is returned for any requested split."""


@dataclass(frozen=True)
class ReadOptions:
    """Properties of input files that their contents do not determine."""

    encoding: str = "utf-8"
    pair: str | None = None
    """Source and target language of parallel text, such as `ja-zh`."""
    spaced: bool = False
    """Whether parallel text has been split into characters by spaces."""
    format: str | None = None
    """The format of prediction input; None to detect it from the extension and first line."""
    tokenized: bool = False
    """Whether the spaces in plain text are known to separate its words."""
    tokenizer: Tokenizer | None = None
    """What finds the words of plain text, if its spaces do not."""
    known_words: Container[str] = frozenset()
    """The training words of the model that will read the text."""
    encoding_option: str = "`encoding=`"
    """The keyword that set `encoding`, as error messages show it."""
    scripts: tuple[str | None, str | None] = (None, None)
    """The scripts of source and target in training. They orient a table if `pair` cannot."""

    def read_lines(self, source: Source, *, stream: bool = False) -> Iterator[str]:
        """Yield the lines of `source`, decoded as `encoding`. `stream` lifts the size limit."""
        return read_lines(
            source, self.encoding, stream=stream, encoding_option=self.encoding_option
        )


@dataclass(frozen=True)
class Corpus:
    """The files of each split, and the options for reading them."""

    name: str
    splits: Mapping[str, tuple[Path, ...]]
    options: ReadOptions

    @property
    def is_single_file(self) -> bool:
        return SINGLE_FILE_SPLIT in self.splits

    def get_files(self, split: str) -> tuple[Path, ...]:
        """Return the files of `split`, or raise a `UserError` that lists the splits."""
        if paths := self.splits.get(split, self.splits.get(SINGLE_FILE_SPLIT)):
            return paths
        raise UserError(f"{self.name} has no {split} split, only {', '.join(self.splits)}.")


def parse_pair(pair: str) -> tuple[str, str]:
    """Return the source and the target language of a `pair` such as `ja-zh`."""
    match = re.fullmatch(r"(\w+)-(\w+)", pair)
    if not match or match[1] == match[2]:
        raise UserError(f"`pair={pair!r}` is not two languages, source first, as in ja-zh.")
    return match[1], match[2]


def require_existing_path(source: str | Path) -> Path:
    """Return `source` as a path. Raise unless it exists or is `-`, standard input."""
    path = expand_user_path(source)
    if str(source) != "-" and not path.exists():
        raise UserError(f"{source} does not exist.")
    return path


def list_visible_files(directory: Path) -> list[Path]:
    """Return the sorted files of `directory`, except hidden files and editors' lock files."""
    paths = (path for path in directory.iterdir() if path.is_file())
    return sorted(path for path in paths if not path.name.startswith((".", "~")))


def index_by_uncompressed_name(directory: Path) -> dict[str, Path]:
    """Return the visible files of `directory` by their names without a compression suffix.

    An uncompressed file takes precedence over its compressed copies.
    """
    paths: dict[str, Path] = {}
    for path in list_visible_files(directory):
        paths.setdefault(strip_compression_suffix(path).name, path)
    return paths


def get_directory_name(directory: Path) -> str:
    """Return the name of `directory`, resolving it if it is `.` or `..`."""
    if directory.name in ("", ".."):
        return directory.resolve().name
    return directory.name

"""The cache directory of one downloaded treebank: checking it, and adding files to it."""

import re
from collections.abc import Iterable
from pathlib import Path

from mojiscope.io.writing import write_text

_ALL_SPLITS = frozenset({"train", "dev", "test"})
_SPLIT_FILE = re.compile(r"(?P<prefix>.*[-_]|)(?P<split>train|dev|test)(?:-\w+)*\.conllu")
_MANIFEST_NAME = ".manifest"
"""Lists the downloaded files, to distinguish a lost split from one that was never released."""


def _match_split_files(directory: Path) -> list[re.Match[str]]:
    names = sorted(path.name for path in directory.glob("[!.]*.conllu"))
    return [match for name in names if (match := _SPLIT_FILE.fullmatch(name))]


def list_splits(directory: Path) -> set[str]:
    """Return the names of the splits that have a file in `directory`."""
    return {match["split"] for match in _match_split_files(directory)}


def is_usable(directory: Path, expected_splits: Iterable[str]) -> bool:
    """Return whether `directory` has `expected_splits`, one prefix and every downloaded file."""
    matches = _match_split_files(directory)
    if len({match["prefix"] for match in matches}) != 1:
        return False
    if not list_splits(directory).issuperset(expected_splits):
        return False
    manifest_path = directory / _MANIFEST_NAME
    if not manifest_path.is_file():
        return True
    names = manifest_path.read_text(encoding="ascii", errors="replace").split()
    return all((directory / name).is_file() for name in names)


def is_complete(directory: Path, expected_splits: Iterable[str]) -> bool:
    """Return whether `directory` has `expected_splits`, and a download would add nothing."""
    # Without a manifest, any absent split may have been lost.
    has_manifest = (directory / _MANIFEST_NAME).is_file()
    return is_usable(directory, expected_splits if has_manifest else _ALL_SPLITS)


def add_missing_splits(source_directory: Path, directory: Path) -> None:
    """Move the splits that `directory` lacks from `source_directory`, under `directory`'s prefix.

    The prefix can differ between two commits of a repository: `no-ud-` and `no_bokmaal-ud-`.
    """
    existing_matches = _match_split_files(directory)
    existing_splits = list_splits(directory)
    for match in _match_split_files(source_directory):
        if match["split"] in existing_splits:
            continue
        prefix = existing_matches[0]["prefix"] if existing_matches else match["prefix"]
        name = prefix + match[0].removeprefix(match["prefix"])
        (source_directory / match[0]).replace(directory / name)


def install_files(source_directory: Path, directory: Path) -> None:
    """Move a finished download from `source_directory` into the cache's `directory`.

    A file that is already there is kept: the user may have added text that the release omits.
    """
    matches = _match_split_files(source_directory)
    # The manifest is written first, so that an interrupted installation is detected.
    write_text(directory / _MANIFEST_NAME, [f"{match[0]}\n" for match in matches])
    for path in sorted(source_directory.iterdir()):
        if not (directory / path.name).exists():
            path.rename(directory / path.name)
    prefixes = {match["prefix"] for match in matches}
    downloaded_suffixes = {match[0].removeprefix(match["prefix"]) for match in matches}
    for match in _match_split_files(directory):
        is_duplicate = match[0].removeprefix(match["prefix"]) in downloaded_suffixes
        if is_duplicate and match["prefix"] not in prefixes:
            (directory / match[0]).unlink()

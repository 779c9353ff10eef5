"""Deciding whether a feature file has the same values as under feature version 1.

A run's name includes the version only where values differ, so that saved studies keep their runs.
The version 1 parser below serves this comparison alone, and must not change.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from mojiscope.chars.feature_file import Values, parse_feature_lines, read_feature_lines
from mojiscope.chars.unihan import FEATURE_VERSION, is_kanji
from mojiscope.io.cache import hash_file

_VERSION_CACHE: dict[tuple[str, str, bool], int] = {}


def get_file_version(path: Path, encoding: str, *, kanji_only: bool) -> int:
    """Return the lowest version that gives the current values of `path`, read in `encoding`.

    With `kanji_only`, the values also depend on which characters each version counts as kanji.
    """
    cache_key = (hash_file(path), encoding, kanji_only)
    if cache_key not in _VERSION_CACHE:
        lines = read_feature_lines(path, encoding)
        table, _ = parse_feature_lines(lines, path)
        is_unchanged = table == _parse_version_1(lines)
        if kanji_only and any(is_kanji(key) != is_kanji(key, version=1) for key in table):
            is_unchanged = False
        _VERSION_CACHE[cache_key] = 1 if is_unchanged else FEATURE_VERSION
    return _VERSION_CACHE[cache_key]


def _parse_version_1(lines: Sequence[str]) -> dict[str, Values]:
    candidates = (_split_version_1(lines, separator) for separator in "\t;,")
    rows = max(candidates, key=lambda rows: sum(len(cells) > 1 for cells in rows))
    table: dict[str, Values] = {}
    for cells in rows:
        if cells[0].startswith("#") and cells[0] != "#":
            continue
        character, *value_cells = cells if len(cells) > 1 else cells[0].split()
        if len(character) == 1:
            values = re.findall(r"[^\s,、]+", " ".join(value_cells))
            table[character] = tuple(dict.fromkeys([*table.get(character, ()), *values]))
    return table


def _split_version_1(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True))
    except csv.Error:
        rows = [line.split(separator) for line in lines]
    rows = [[normalize("NFC", cell.strip()) for cell in cells] for cells in rows]
    return [cells for cells in rows if any(cells)]

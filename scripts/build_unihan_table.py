"""Build the package's table of radicals and stroke counts from the Unicode Character Database.

    python scripts/build_unihan_table.py OUTPUT.xz UCD_DIRECTORY [UCD_DIRECTORY ...]

A UCD_DIRECTORY contains one release's CJKRadicals.txt, EquivalentUnifiedIdeograph.txt,
Unihan_IRGSources.txt and Unihan_RadicalStrokeCounts.txt, which may be compressed. Debian's
`unicode-data` package has them in usr/share/unicode. Each character takes its values from the
first directory that lists it.

Saved models depend on the existing tables, so a table with other values needs a new file and a new
`FEATURE_VERSION` in mojiscope/chars/unihan.py.
"""

import lzma
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mojiscope.io.text import read_lines

ENTRY_BYTES = 3
MAIN_BLOCK = range(0x4E00, 0xA000)
# Unihan radical_indexes these forms under one radical, and each is also the usual form of another.
SHARED_FORMS = {"130": "月", "163": "阝"}
# The worked example of Zhang and Matsumoto has 1 here, although every form of 人 has 2 strokes.
PUBLISHED_RADICAL_STROKES = {"以": 1}


@dataclass(frozen=True)
class UnihanEntry:
    """The Unihan fields of one ideograph."""

    radical: str
    """The Kangxi radical number. Trailing apostrophes select one of its simplified forms."""
    residual_strokes: int
    total_strokes: int
    adobe_radical_strokes: int | None
    """The radical's stroke count in the Adobe-Japan1 glyph, if there is one."""


def read_data_lines(directory: Path, file_name: str) -> Iterator[str]:
    """Yield the lines of `file_name` in `directory`, without comments."""
    path = min(directory.glob(f"{file_name}*"), default=directory / file_name)
    for line in read_lines(path):
        if data := line.partition("#")[0].strip():
            yield data


def read_unihan_field(directory: Path, file_name: str, field: str) -> dict[int, list[str]]:
    """Map each code point to its values of `field`, from `file_name` in `directory`."""
    rows = (line.split("\t") for line in read_data_lines(directory, file_name))
    return {
        int(code_point[2:], 16): values.split()
        for code_point, name, values in rows
        if name == field
    }


def find_adobe_radical_strokes(glyphs: list[str], radical: str) -> int | None:
    """Return the stroke count of `radical` in the first of `glyphs`, such as `C+3507+64.3.8`."""
    for glyph in sorted(glyphs, key=lambda glyph: glyph.startswith("V")):  # V marks a variant
        number, strokes, _ = glyph.split("+")[2].split(".")
        if number == radical:
            return int(strokes)
    return None


def read_entries(directory: Path) -> dict[int, UnihanEntry]:
    """Read the entry of each ideograph from `directory`. A field's first value is the standard."""
    radical_indexes = read_unihan_field(directory, "Unihan_IRGSources.txt", "kRSUnicode")
    total_strokes = read_unihan_field(directory, "Unihan_IRGSources.txt", "kTotalStrokes")
    glyphs = read_unihan_field(directory, "Unihan_RadicalStrokeCounts.txt", "kRSAdobe_Japan1_6")
    entries = {}
    for code_point, values in radical_indexes.items():
        radical, residual = values[0].split(".")
        adobe_strokes = find_adobe_radical_strokes(glyphs.get(code_point, []), radical)
        entries[code_point] = UnihanEntry(
            radical, int(residual), int(total_strokes[code_point][0]), adobe_strokes
        )
    return entries


def read_equivalents(directory: Path) -> dict[int, int]:
    """Map each radical sign and stroke sign in `directory` to its ideograph's code point."""
    equivalents = {}
    for line in read_data_lines(directory, "EquivalentUnifiedIdeograph.txt"):
        code_range, ideograph = line.split(";")
        bounds = [int(bound, 16) for bound in code_range.split("..")]
        for code_point in range(bounds[0], bounds[-1] + 1):
            equivalents[code_point] = int(ideograph, 16)
    return equivalents


def read_radical_ideographs(directory: Path) -> dict[str, int]:
    """Map each radical in `directory`, such as `149` or `149'`, to its ideograph's code point."""
    rows = (line.split(";") for line in read_data_lines(directory, "CJKRadicals.txt"))
    return {radical: int(ideograph, 16) for radical, _, ideograph in rows}


def collect_form_strokes(
    entries: Mapping[int, UnihanEntry], radical_ideographs: Mapping[str, int]
) -> dict[str, set[int]]:
    """Map each radical to the stroke counts of its forms.

    The forms are its ideograph in `radical_ideographs`, and the `entries` in the main block that
    have no residual strokes. Those in other blocks are archaic, and rarely occur as components.
    """
    form_strokes = {
        radical: {entries[code_point].total_strokes}
        for radical, code_point in radical_ideographs.items()
    }
    for code_point in MAIN_BLOCK:
        if entries[code_point].residual_strokes <= 0:
            form_strokes[entries[code_point].radical].add(entries[code_point].total_strokes)
    for radical, form in SHARED_FORMS.items():
        form_strokes[radical].add(entries[ord(form)].total_strokes)
    return form_strokes


def select_radical_strokes(entry: UnihanEntry, form_strokes: dict[str, set[int]]) -> int:
    """Return the count in `form_strokes` of the form that the radical has in `entry`.

    The total and the residual follow different counting conventions, so their difference only
    estimates the count. The Adobe-Japan1 count comes from one glyph, and takes precedence.
    """
    if entry.residual_strokes <= 0:
        return entry.total_strokes
    estimate = entry.adobe_radical_strokes or entry.total_strokes - entry.residual_strokes
    return min(
        form_strokes[entry.radical],
        key=lambda count: (count > entry.total_strokes, abs(count - estimate), count),
    )


def build_table(directories: Sequence[Path]) -> bytes:
    """Encode `directories` as three bytes per code point: radical, its strokes, total strokes."""
    entries = ChainMap(*map(read_entries, directories))
    equivalents = ChainMap(*map(read_equivalents, directories))
    radical_ideographs = ChainMap(*map(read_radical_ideographs, directories))
    form_strokes = collect_form_strokes(entries, radical_ideographs)
    table = bytearray(ENTRY_BYTES * (max(entries) + 1))
    for code_point in [*entries, *equivalents]:
        entry = entries[equivalents.get(code_point, code_point)]
        radical_number = int(entry.radical.rstrip("'"))
        radical_strokes = select_radical_strokes(entry, form_strokes)
        radical_strokes = PUBLISHED_RADICAL_STROKES.get(chr(code_point), radical_strokes)
        offset = ENTRY_BYTES * code_point
        table[offset : offset + ENTRY_BYTES] = (
            radical_number,
            radical_strokes,
            entry.total_strokes,
        )
    return lzma.compress(table, preset=9)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    output_path, *ucd_directories = map(Path, sys.argv[1:])
    output_path.write_bytes(build_table(ucd_directories))

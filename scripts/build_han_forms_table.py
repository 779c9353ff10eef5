"""Build the package's table of canonical forms and phonetic series.

    python scripts/build_han_forms_table.py OUTPUT.xz UCD_DIRECTORY OPENCC_DIRECTORY

UCD_DIRECTORY has Unihan_Variants.txt, Unihan_DictionaryLikeData.txt and
EquivalentUnifiedIdeograph.txt, as usr/share/unicode of Debian's `unicode-data` does.
OPENCC_DIRECTORY has OpenCC's dictionaries as text, which Debian's `opencc` writes:

    opencc_dict -f ocd2 -t text -i /usr/share/opencc/STCharacters.ocd2 -o STCharacters.txt

Saved models depend on the existing table, so one with other values needs a new `FEATURE_VERSION`.
"""

import lzma
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from build_unihan_table import MAIN_BLOCK, read_equivalents, read_unihan_field
from scipy.cluster.hierarchy import DisjointSet

from mojiscope.io.text import read_lines

OTHER_DICTIONARIES = ("STCharacters", "JPVariants", "TWVariants", "HKVariants")


def read_dictionary(directory: Path, name: str) -> dict[str, list[str]]:
    """Map each character of OpenCC's dictionary `name` to its conversions, the usual one first."""
    rows = (line.split() for line in read_lines(directory / f"{name}.txt"))
    return {character: conversions for character, *conversions in rows}


def read_variant_pairs(ucd_directory: Path, opencc_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield each pair of characters that a source lists as forms of one character."""
    for name in "TSCharacters", *OTHER_DICTIONARIES:
        for character, conversions in read_dictionary(opencc_directory, name).items():
            yield from ((character, conversion) for conversion in conversions)
    for field in "kSimplifiedVariant", "kZVariant":
        variants = read_unihan_field(ucd_directory, "Unihan_Variants.txt", field)
        for code_point, values in variants.items():
            for value in values:  # such as U+4E7E<kMatthews
                yield chr(code_point), chr(int(value.partition("<")[0][2:], 16))
    for sign, ideograph in read_equivalents(ucd_directory).items():
        yield chr(sign), chr(ideograph)


def group_forms(ucd_directory: Path, opencc_directory: Path) -> dict[str, list[str]]:
    """Return the connected sets of variants, each under its canonical form.

    That is the usual traditional conversion of the most simplified forms in the main block.
    """
    forms = DisjointSet()
    for pair in read_variant_pairs(ucd_directory, opencc_directory):
        for character in pair:
            forms.add(character)
        forms.merge(*pair)
    conversions = read_dictionary(opencc_directory, "STCharacters")
    votes = Counter(conversions[form][0] for form in conversions if ord(form) in MAIN_BLOCK)

    def get_rank(character: str) -> tuple[int, bool, str]:
        return -votes[character], ord(character) not in MAIN_BLOCK, character

    return {min(subset, key=get_rank): sorted(subset) for subset in forms.subsets()}


def read_series(ucd_directory: Path) -> dict[str, list[str]]:
    """Map each character to its classes in `kPhonetic`, without the mark of an inferred one."""
    series = read_unihan_field(ucd_directory, "Unihan_DictionaryLikeData.txt", "kPhonetic")
    return {
        chr(code_point): [value.rstrip("*") for value in values]
        for code_point, values in series.items()
    }


def select_series(
    character: str, canonical_form: str, forms: Sequence[str], series: Mapping[str, list[str]]
) -> str:
    """Return the one series of `character` that most of its `forms` have, or an empty string.

    The candidates are its own, or else those of `canonical_form`, or else those of any form.
    A tie goes to the first.
    """
    votes = Counter(value for form in forms for value in series.get(form, ()))
    candidates = series.get(character) or series.get(canonical_form) or list(votes)
    return max(candidates, key=votes.__getitem__, default="")


def build_table(ucd_directory: Path, opencc_directory: Path) -> bytes:
    """Encode a line for each character: itself, its canonical form and its series, with tabs."""
    forms_by_canonical_form = group_forms(ucd_directory, opencc_directory)
    series = read_series(ucd_directory)
    grouped_characters = {*forms for forms in forms_by_canonical_form.values()}
    for character in series.keys() - grouped_characters:
        forms_by_canonical_form[character] = [character]
    lines = []
    for canonical_form, forms in forms_by_canonical_form.items():
        for character in forms:
            selected = select_series(character, canonical_form, forms, series)
            lines.append(f"{character}\t{canonical_form}\t{selected}\n")
    return lzma.compress("".join(sorted(lines)).encode(), preset=9)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    output_path, *directories = map(Path, sys.argv[1:])
    output_path.write_bytes(build_table(*directories))

"""The canonical form and the phonetic series of a character, from Unihan and OpenCC."""

import lzma
import unicodedata
from functools import cache
from importlib.resources import files

from mojiscope.chars.unihan import get_proxy_kanji, is_kanji

_FIRST_VERSION = 2
"""The feature version that added these features."""


@cache
def _load_table(version: int) -> dict[str, list[str]]:
    """Map each listed character to its canonical form, and its series or an empty string."""
    path = files("mojiscope.chars") / "data" / f"han-forms-v{max(version, _FIRST_VERSION)}.xz"
    lines = lzma.decompress(path.read_bytes()).decode().splitlines()
    return {character: values for character, *values in (line.split("\t") for line in lines)}


def get_canonical_form(character: str, version: int) -> str:
    """Return the form that `character` shares with its variants in feature `version`.

    A character without variants is its own canonical form.
    """
    if not is_kanji(character, version):
        return character
    ideograph = unicodedata.normalize("NFKC", character)[0]
    canonical_form, _ = _load_table(version).get(ideograph, (ideograph, ""))
    return canonical_form


def find_phonetic_series(character: str, version: int) -> str | None:
    """Return the class in `kPhonetic` of `character`'s proxy kanji, or None if it has none."""
    _, series = _load_table(version).get(get_proxy_kanji(character, version), ("", ""))
    return series or None

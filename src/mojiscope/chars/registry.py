"""The registry of character features."""

import sys
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from mojiscope.arguments import ensure_list
from mojiscope.chars.feature_file import Values
from mojiscope.chars.han_forms import find_phonetic_series, get_canonical_form
from mojiscope.chars.unihan import get_unihan_value
from mojiscope.registry import Registry, require_callable

RADICAL_AND_STROKES = ("radical", "radical_strokes", "strokes")
"""The features of Zhang and Matsumoto."""

BUILT_IN_FEATURES: dict[str, Callable[[str, int], str | int | None]] = {
    **{name: partial(get_unihan_value, name) for name in RADICAL_AND_STROKES},
    "phonetic_series": find_phonetic_series,
    "canonical_form": get_canonical_form,
}
"""Each function takes a character and a feature version, and returns None if it has no value."""

FEATURES: Registry[Callable[..., Any]] = Registry("feature", BUILT_IN_FEATURES, require_callable)
"""Another package's entry takes a character, and returns a value, several values or None."""

_UNASSIGNED_CATEGORIES = ("Cn", "Co", "Cs")


@cache
def tabulate_feature(name: str) -> dict[str, Values]:
    """Evaluate another package's feature `name` on every assigned character.

    A model saves this table, so its values do not change if that package is upgraded or removed.
    """
    function = FEATURES[name]
    table = {}
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(character) in _UNASSIGNED_CATEGORIES:
            continue
        values = function(character)
        if values is not None:
            table[character] = tuple(map(str, ensure_list(values)))
    return table

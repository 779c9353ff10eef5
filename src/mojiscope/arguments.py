"""Arguments that take one value or several."""

from collections.abc import Iterable
from typing import Any


def ensure_list(values: object) -> list[Any]:
    """Return `values`, a single value or an iterable, as a list. A string is a single value."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]

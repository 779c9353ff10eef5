"""The syntax of the setting `respell`."""

import re

MAX_SIZES = frozendict(code=16, pad=64, merge=50_000)
"""The largest number that each scheme takes after its colon."""

_SIZED_SCHEME = re.compile(r"([a-z]+):([1-9][0-9]{0,8})")


def parse_respell(value: str) -> tuple[str, int]:
    """Return the scheme and the number of a `value` such as `code:2`. `nfd` has the number 0."""
    if value == "nfd":
        return value, 0
    match = _SIZED_SCHEME.fullmatch(value)
    if not match or match[1] not in MAX_SIZES:
        raise ValueError("choose code:K, pad:K, merge:N or nfd, with K and N at least 1")
    scheme, size = match[1], int(match[2])
    if size > MAX_SIZES[scheme]:
        raise ValueError(f"{scheme} takes a number up to {MAX_SIZES[scheme]:,}")
    return scheme, size

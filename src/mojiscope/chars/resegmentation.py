"""Marks in a string, which tell a subword tokenizer to read a part one character at a time."""

import re

# Surrogates cannot occur in decoded text, so these marks never collide with data.
_OPEN = "\ud803"
_CLOSE = "\ud804"
_MARKED_PART = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")


def mark_for_resegmentation(word: str) -> str:
    """Return `word` between marks."""
    return f"{_OPEN}{word}{_CLOSE}"


def remove_resegment_marks(string: str) -> tuple[str, list[range]]:
    """Return `string` without marks, and the range of each marked part in the result."""
    parts = _MARKED_PART.split(string)  # unmarked and marked parts alternate
    marked_ranges = []
    offset = 0
    for index, part in enumerate(parts):
        if index % 2:
            marked_ranges.append(range(offset, offset + len(part)))
        offset += len(part)
    return "".join(parts), marked_ranges

"""OpenNMT's format for characters with features: `溝￨水￨3 幅￨巾￨3`."""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from mojiscope.corpora.examples import Text
from mojiscope.errors import make_line_error

FEATURE_SEPARATOR = "￨"
_ESCAPE_SEQUENCE = re.compile(r"％([0-9A-F]{4})")
_RESERVED_CHARACTER = re.compile(rf"[\s{FEATURE_SEPARATOR}]")
_INVALID_CHARACTER = re.compile("[\n\r\ud800-\udfff]")
_TOKEN = re.compile(
    rf"(?:％[0-9A-F]{{4}}|[^ {FEATURE_SEPARATOR}])(?:{FEATURE_SEPARATOR}[^ {FEATURE_SEPARATOR}]+)+"
)


def make_column_names(count: int) -> list[str]:
    """Return the channel names of `count` feature columns."""
    return [f"column{number}" for number in range(1, count + 1)]


def is_factored(line: str) -> bool:
    """Return whether every token of `line` is a character with features."""
    if FEATURE_SEPARATOR not in line:
        return False
    return all(_TOKEN.fullmatch(token) for token in line.split(" ") if token)


def format_token(fields: Iterable[str]) -> str:
    """Join `fields`, a character and its features, escaping whitespace and the separator."""
    escaped_fields = (_RESERVED_CHARACTER.sub(_escape_character, field) for field in fields)
    return FEATURE_SEPARATOR.join(escaped_fields)


def _escape_character(match: re.Match[str]) -> str:
    return f"％{ord(match[0]):04X}"


def parse_lines(lines: Iterable[str], feature_count: int, source: str) -> Iterator[Text]:
    """Parse `lines` of `source`, in which each character has `feature_count` features."""
    channel_names = make_column_names(feature_count)
    for line_number, line in enumerate(lines, 1):
        if not line:
            yield Text("")
            continue
        tokens = [token.split(FEATURE_SEPARATOR) for token in line.split(" ") if token]
        if not is_factored(line) or any(len(fields) != feature_count + 1 for fields in tokens):
            cause = (
                f"expected characters separated by spaces, each with {feature_count} features "
                f"after {FEATURE_SEPARATOR}."
            )
            raise make_line_error(source, line_number, cause)
        characters, *feature_columns = zip(*tokens, strict=True)
        text = "".join(map(_decode_character, characters))
        if _INVALID_CHARACTER.search(text):
            cause = "an escape sequence encodes a line end or a surrogate code point."
            raise make_line_error(source, line_number, cause)
        yield Text(text, dict(zip(channel_names, feature_columns, strict=True)))


def _decode_character(field: str) -> str:
    """Unescape `field`, and normalize it to NFC unless that would give several characters."""
    match = _ESCAPE_SEQUENCE.fullmatch(field)
    character = chr(int(match[1], 16)) if match else field
    normalized = normalize("NFC", character)
    return normalized if len(normalized) == 1 else character

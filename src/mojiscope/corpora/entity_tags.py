"""Entity tags: the spans that they mark, and the schemes that they are written in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

OUTSIDE = "O"
_TAG = re.compile(r"O|[BIESLUM](-\S.*)?")
_CONTINUING_PREFIXES = "IMEL"
_CLOSING_PREFIXES = "ELSU"


class Span(NamedTuple):
    """An entity over the words `start` to `stop`, exclusive."""

    start: int
    stop: int
    entity_type: str


class _Prefixes(NamedTuple):
    first: str
    middle: str
    last: str
    single: str


SCHEMES = frozendict(
    BIO=_Prefixes("B", "I", "I", "B"),
    IOB1=_Prefixes("I", "I", "I", "I"),  # and B, for an entity that follows one of its own type
    BIOES=_Prefixes("B", "I", "E", "S"),
    BILOU=_Prefixes("B", "I", "L", "U"),
    BMES=_Prefixes("B", "M", "E", "S"),
)


@lru_cache(4096)
def is_entity_tag(tag: str) -> bool:
    """Return whether `tag` is O, or a prefix of some scheme with an optional type, as in B-PER."""
    return bool(_TAG.fullmatch(tag))


def describe_invalid_tag(tag: str) -> str:
    """Return the cause to report for a `tag` that fails `is_entity_tag`."""
    return f"{tag!r:.40} is not an entity tag. A tag is O, or a prefix and a type, as in B-PER."


def format_tag(prefix: str, entity_type: str) -> str:
    """Join `prefix` and `entity_type`, which is empty in a corpus without types."""
    return f"{prefix}-{entity_type}" if entity_type else prefix


def extract_spans(tags: Sequence[str]) -> list[Span]:
    """Return the entities that one sentence's `tags` mark in any scheme, as conlleval does.

    A tag that cannot continue the entity before it opens one. `_`, a missing value, is O.
    """
    spans: list[Span] = []
    is_open = False
    for index, tag in enumerate(tags):
        if tag == OUTSIDE or tag == "_":
            is_open = False
            continue
        prefix = tag[0]
        entity_type = tag[2:]
        if is_open and prefix in _CONTINUING_PREFIXES and entity_type == spans[-1].entity_type:
            spans[-1] = Span(spans[-1].start, index + 1, entity_type)
        else:
            spans.append(Span(index, index + 1, entity_type))
        is_open = prefix not in _CLOSING_PREFIXES
    return spans


def format_tags(spans: Iterable[Span], word_count: int, scheme: str) -> list[str]:
    """Return `word_count` tags in `scheme` that mark `spans`, which are sorted and disjoint."""
    prefixes = SCHEMES[scheme]
    tags = [OUTSIDE] * word_count
    for start, stop, entity_type in spans:
        if stop - start == 1:
            tags[start] = format_tag(prefixes.single, entity_type)
        else:
            tags[start:stop] = [format_tag(prefixes.middle, entity_type)] * (stop - start)
            tags[start] = format_tag(prefixes.first, entity_type)
            tags[stop - 1] = format_tag(prefixes.last, entity_type)
        if scheme == "IOB1" and _follows_same_type(tags, start):
            tags[start] = format_tag("B", entity_type)
    return tags


def _follows_same_type(tags: Sequence[str], index: int) -> bool:
    return index > 0 and tags[index - 1] != OUTSIDE and tags[index - 1][2:] == tags[index][2:]


def convert_tags(tags: Sequence[str], scheme: str) -> list[str]:
    """Return well-formed tags in `scheme` for the entities of one sentence's `tags`."""
    return format_tags(extract_spans(tags), len(tags), scheme)


def detect_scheme(sentence_tags: Iterable[Sequence[str]]) -> str | None:
    """Return the scheme of each sentence's tags in `sentence_tags`, or None if all are O."""
    prefixes: set[str] = set()
    opening_counts: Counter[str] = Counter()
    for tags in sentence_tags:
        for start, stop, _ in extract_spans(tags):
            prefixes.update(tag[0] for tag in tags[start:stop])
            if not _follows_same_type(tags, start):
                opening_counts[tags[start][0]] += 1
    if not prefixes:
        return None
    for scheme, distinctive_prefixes in ("BMES", "M"), ("BILOU", "LU"), ("BIOES", "ES"):
        if prefixes.intersection(distinctive_prefixes):
            return scheme
    # The majority decides, because real BIO corpora have a few entities that open with I.
    return "IOB1" if opening_counts["I"] > opening_counts["B"] else "BIO"

"""TMX translation memories. Entities are not expanded, and nothing is fetched."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from lxml import etree

from mojiscope.corpora.corpus import parse_pair
from mojiscope.corpora.direction import ParallelTable
from mojiscope.corpora.language_codes import find_language, normalize_tag
from mojiscope.errors import UserError, make_line_error
from mojiscope.io.line_ends import remove_line_breaks
from mojiscope.io.text import read_chunks

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = {"bpt", "ept", "it", "ph", "ut"}
"""Inline elements that hold the original document's markup, not text."""


def read_tmx(path: Path, pair: str | None, unit_limit: int | None = None) -> ParallelTable:
    """Read up to `unit_limit` units of `path`: a column for each language, the source first.

    With `pair`, a unit that has neither of its languages is skipped.
    """
    source_tag = ""
    units = []
    for element in islice(_parse_elements(path), unit_limit):
        if etree.QName(element).localname == "header":
            source_tag = normalize_tag(element.get("srclang", ""))
        else:
            units.append(_parse_unit(element, path))
    tags = list(dict.fromkeys(tag for unit in units for tag in unit))
    if len(tags) < 2:
        raise UserError(f"{path} has no TMX translation units (<tu>) in two languages.")
    tags.sort(key=lambda tag: (tag != source_tag, find_language(tag) != find_language(source_tag)))
    if pair and len(tags) > 2:
        requested_languages = {
            find_language(code) or normalize_tag(code) for code in parse_pair(pair)
        }
        kept_tags = {tag for tag in tags if (find_language(tag) or tag) in requested_languages}
        units = [unit for unit in units if not kept_tags.isdisjoint(unit)]
    return ParallelTable([[unit.get(tag, "") for unit in units] for tag in tags], tags)


def _parse_elements(path: Path) -> Iterator[Any]:
    """Yield each <header> and <tu> element of `path`, and clear it afterwards."""
    parser = etree.XMLPullParser(
        tag=("{*}header", "{*}tu"),
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for chunk in read_chunks(path):
            parser.feed(chunk)
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = f"this is not valid XML: {error.msg}."
        raise make_line_error(path, error.lineno or 1, cause) from None


def _parse_unit(unit: Any, path: Path) -> dict[str, str]:
    """Return the text of `unit`, a <tu> element of `path`, by language tag."""
    segments: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        tag = variant.get(_XML_LANG) or variant.get("lang")
        segment = variant.find("{*}seg")
        if not tag or segment is None:
            raise make_line_error(path, variant.sourceline, "<tuv> needs xml:lang and a <seg>.")
        lines = _extract_text(segment, path).split("\n")
        text = remove_line_breaks("\n".join(line.strip(" \t") for line in lines))
        segments.setdefault(normalize_tag(tag), text)
    return segments


def _extract_text(element: Any, path: Path) -> str:
    """Concatenate the text under `element`, except formatting codes. Errors name `path`."""
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            cause = f"the entity {child.text} is not expanded. Replace it with its text."
            raise make_line_error(path, element.sourceline, cause)
        if etree.QName(child).localname not in _FORMATTING_CODES:
            parts.append(_extract_text(child, path))
        parts.append(child.tail or "")
    return "".join(parts)

"""The features of characters, without a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from mojiscope.api.result import ResultList
from mojiscope.arguments import ensure_list
from mojiscope.errors import UserError
from mojiscope.io.text import SURROGATE_PATTERN
from mojiscope.reports.formatted_table import FormattedTable
lazy from mojiscope.chars.features import Feature, FeatureRequest
lazy from mojiscope.chars.registry import BUILT_IN_FEATURES, RADICAL_AND_STROKES
lazy from mojiscope.corpora.factored import format_token


class FeatureReader:
    """A lookup of several features, for text of any length."""

    def __init__(self, names: Sequence[str] = (), features_encoding: str = "utf-8") -> None:
        """Load the features in `names`. Feature files are read in `features_encoding`."""
        joined_names = ",".join(names or RADICAL_AND_STROKES)
        requests = list(map(FeatureRequest.parse, joined_names.split(",")))
        if any("random" in request.controls for request in requests):
            raise UserError(
                "The control :random depends on a training set and a seed, so only train has it."
            )
        self.features = [Feature.from_request(request, features_encoding) for request in requests]
        self._token_cache: dict[str, str] = {}

    def build_record(self, character: str) -> dict[str, Any]:
        """Return the features of `character`: one value if built in, and otherwise a list."""
        record: dict[str, Any] = {"char": character}
        for feature in self.features:
            values = feature(character)
            if feature.kind == "built-in":
                get_value = BUILT_IN_FEATURES[feature.name]
                record[feature.name] = get_value(character, feature.version) if values else None
            else:
                record[feature.name] = list(values)
        return record

    def format_opennmt(self, line: str) -> str:
        """Return `line` in OpenNMT's factored format, as in `溝￨水￨3`."""
        characters = _normalize_text(line.strip())
        for character in set(characters) - self._token_cache.keys():
            values = ["+".join(feature(character)) or "_" for feature in self.features]
            self._token_cache[character] = format_token([character, *values])
        return " ".join(map(self._token_cache.__getitem__, characters))


def _normalize_text(text: str) -> str:
    if not isinstance(text, str):
        raise UserError(f'text must be one string, as in features("溝幅"), not {text!r:.60}.')
    if SURROGATE_PATTERN.search(text):
        raise UserError("The text has bytes that were not decoded. Give it as UTF-8.")
    return normalize("NFC", text)


def _format_cells(record: dict[str, Any]) -> list[Any]:
    return [" ".join(value) if isinstance(value, list) else value for value in record.values()]


def features(
    text: str,
    names: Sequence[str] | str = (),
    *,
    features_encoding: str | None = None,
    encoding: str = "utf-8",
) -> ResultList[dict[str, Any]]:
    """List the radical and stroke counts of each character of `text`, or the features in `names`.

    Feature files are read in `features_encoding`. It defaults to `encoding`, which has no other
    use here, since `text` is already decoded.
    """
    reader = FeatureReader(ensure_list(names), features_encoding or encoding)
    characters = _normalize_text(text)
    # Each distinct character is looked up and formatted once.
    distinct_records = {character: reader.build_record(character) for character in set(characters)}
    header = ["char", *(feature.name for feature in reader.features)]
    table = FormattedTable.from_values("", header, map(_format_cells, distinct_records.values()))
    distinct_rows = dict(zip(distinct_records, table.rows, strict=True))
    records = [distinct_records[character] for character in characters]
    rows = [distinct_rows[character] for character in characters]
    return ResultList(records, replace(table, rows=rows), records)

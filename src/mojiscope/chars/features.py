"""Character features: the built-in ones, a user's own, and their controls."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import ConfigDict, Field

from mojiscope.chars.feature_file import Values, read_feature_file
from mojiscope.chars.feature_file_version import get_file_version
from mojiscope.chars.registry import BUILT_IN_FEATURES, FEATURES, tabulate_feature
from mojiscope.chars.unihan import FEATURE_VERSION, is_kanji
from mojiscope.errors import UserError, make_unknown_name_error
from mojiscope.io.schema import Schema
from mojiscope.io.text import expand_user_path, strip_compression_suffix

CONTROLS = ("random", "kanji")
# Surrogates cannot occur in decoded text, so these symbols never collide with data.
START = "\ud800"
END = "\ud801"
"""`START` and `END` mark the boundaries of a word."""
BLANK = "\ud802"
"""A character that has no value of any feature."""

_CONTROL_SEPARATOR = re.compile(r":(?=[a-z]+(?::[a-z]+)*$)")
_CONTENT_HASH_SUFFIX = re.compile(r"@[0-9a-f]{16}$")
_PATH_CHARACTER = re.compile(r"[./\\@]")
_RESERVED_NAMES = ("identity", "word", "vectors", "chars", "encoder")


@dataclass(frozen=True)
class FeatureRequest:
    """One item of the setting `features`: a name or a file, and any controls."""

    source: str
    controls: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> FeatureRequest:
        """Parse `text` of the form `SOURCE[:CONTROL...]`, such as `radical:random`."""
        source, *controls = _CONTROL_SEPARATOR.split(text)
        for control in controls:
            if control not in CONTROLS:
                raise make_unknown_name_error("control", control, CONTROLS)
        request = cls(source, tuple(controls))
        if request.name in _RESERVED_NAMES and request.file:
            raise UserError(f"A feature cannot be named {request.name}. Rename {source}.")
        return request

    def __str__(self) -> str:
        return ":".join([self.source, *self.controls])

    @property
    def file(self) -> Path | None:
        """The path of the feature file, or None for a registered feature."""
        is_registered = not _PATH_CHARACTER.search(self.source) and self.source in FEATURES
        return None if is_registered else Path(self.source)

    def check_exists(self, directory: Path = Path()) -> None:
        """Refuse a bare name that is neither a registered feature nor a file in `directory`."""
        is_bare_name = not _PATH_CHARACTER.search(self.source)
        if self.file and is_bare_name and not (directory / self.file).is_file():
            choices = [*FEATURES, "or the path of a file"]
            raise make_unknown_name_error("feature", self.source, choices)

    @property
    def name(self) -> str:
        """The channel name: the registered name, or the stem of the file."""
        source = _CONTENT_HASH_SUFFIX.sub("", self.source)
        return strip_compression_suffix(source).stem

    def get_version(self, encoding: str = "utf-8") -> int | str:
        """Return the lowest feature version that gives the current values of `source`.

        A file is read in `encoding`. A source of the form `name@hash` has no file to read.
        Another package's feature has the version of that package.
        """
        if self.file is None:
            return FEATURES.get_version(self.source) or FEATURE_VERSION
        if _CONTENT_HASH_SUFFIX.search(self.source):
            return 1
        path = expand_user_path(self.file)
        return get_file_version(path, encoding, kanji_only="kanji" in self.controls)


class Feature(Schema):
    """A feature as a model saves it, independent of any file or other package."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: str
    kind: Literal["built-in", "table", "column"]
    """A `column` is given with each character of the input, so it can depend on context."""
    table: dict[str, Values] = {}
    kanji_only: bool = False
    permuted: dict[str, Values] = Field(default_factory=dict, alias="dealt")
    """Under the random control, the permuted values of the training characters."""
    values: list[str] = []
    """The values that occur in the training data."""
    version: int = Field(
        default=1, ge=1, le=FEATURE_VERSION, exclude_if=lambda version: version == 1
    )
    """Selects the Unihan table. A feature that was saved without a version has version 1."""

    @classmethod
    def from_request(cls, request: FeatureRequest, encoding: str = "utf-8") -> Feature:
        """Build the feature that `request` names. A feature file is read in `encoding`."""
        request.check_exists()
        is_built_in = request.source in BUILT_IN_FEATURES
        table = {}
        if request.file:
            table = read_feature_file(request.file, encoding)
        elif not is_built_in:
            table = tabulate_feature(request.source)
        return cls(
            name=request.name,
            kind="built-in" if is_built_in else "table",
            table=table,
            kanji_only="kanji" in request.controls,
            version=FEATURE_VERSION,
        )

    def __call__(self, symbol: str) -> Values:
        """Return the values of `symbol`, which are empty if the feature does not cover it."""
        if self.kind == "column":
            return (symbol,)
        if symbol in (START, END, BLANK):
            return ()
        if self.kanji_only and not is_kanji(symbol, self.version):
            return ()
        values = self._get_unpermuted_values(symbol)
        if not self.permuted or not values:
            return values
        # A character that is not in the training data draws its values, seeded by itself.
        return self.permuted.get(symbol) or Random(symbol).choice(list(self.permuted.values()))

    def _get_unpermuted_values(self, character: str) -> Values:
        if self.kind == "table":
            return self.table.get(character, ())
        value = BUILT_IN_FEATURES[self.name](character, self.version)
        return () if value is None else (str(value),)

    def permute_values(self, characters: Iterable[str], seed: int) -> Feature:
        """Return a copy whose values are permuted among the covered `characters`, using `seed`.

        This is the random control. The frequency of each value over `characters` is preserved.
        """
        covered = [character for character in sorted(characters) if self(character)]
        values = [self(character) for character in covered]
        shuffled_values = Random(f"{self.name} {seed}").sample(values, len(values))
        permuted = dict(zip(covered, shuffled_values, strict=True))
        return self.model_copy(update={"permuted": permuted})

    def fit_values(self, symbols: Iterable[str]) -> Feature:
        """Return a copy whose `values` are those of the training `symbols`."""
        values = {value for symbol in symbols for value in self(symbol)}
        return self.model_copy(update={"values": sorted(values)})

    def compute_coverage(self, character_counts: Mapping[str, int]) -> float:
        """Return the percentage of the occurrences in `character_counts` that have a value."""
        covered_count = sum(
            count for character, count in character_counts.items() if self(character)
        )
        return 100 * covered_count / max(1, sum(character_counts.values()))

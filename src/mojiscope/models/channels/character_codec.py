"""Encoding characters as one code for each feature, identity included."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.chars.features import END, START, Feature
from mojiscope.corpora.examples import Text, flatten_channel
from mojiscope.data.axes import TOKENS, AxisVisitor
from mojiscope.data.vocabulary import UNKNOWN_ID, Vocabulary
from mojiscope.errors import UserError
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.types import Ints
from mojiscope.settings.base import Settings

IDENTITY = "identity"


@dataclass(frozen=True)
class FeatureInputs:
    """The embedding rows of one feature, for each distinct character of a batch."""

    rows: Tensor
    offsets: Tensor | None
    """Where each character's rows start; None if every character has exactly one."""


@dataclass(frozen=True)
class CharacterInputs:
    """A batch's characters. Few are distinct, so the network embeds and projects a small table."""

    features: list[FeatureInputs]
    table_indices: Tensor
    """(character_count,): each character's index among the distinct ones."""

    def visit_axes(self, visitor: AxisVisitor, axis: str = TOKENS) -> Self:
        """Visit characters that lie along `axis`. No feature may have `offsets`."""
        features = [
            FeatureInputs(visitor.visit_tensor(feature.rows, "distinct_characters"), None)
            for feature in self.features
        ]
        return type(self)(features, visitor.visit_tensor(self.table_indices, axis))


class _MemoizedCodes(dict[str, int]):
    def __init__(self, compute_code: Callable[[str], int]) -> None:
        self._compute_code = compute_code

    def __missing__(self, symbol: str) -> int:
        return self.setdefault(symbol, self._compute_code(symbol))


class FeatureCodec:
    """Gives characters with equal values of one feature equal codes.

    A code below `row_count` is an embedding row. A higher code stands for a bag of several rows.
    """

    def __init__(self, feature: Feature) -> None:
        self.name = feature.name
        self.row_count = 1 + len(feature.values)
        self._feature = feature
        self._rows = {value: row for row, value in enumerate(feature.values, 1)}
        listed_characters = [*feature.table, *feature.permuted]
        self._bags = list(dict.fromkeys(map(self._get_bag, listed_characters)))
        self._bag_codes = {bag: code for code, bag in enumerate(self._bags, self.row_count)}
        self.is_multivalued = any(len(bag) > 1 for bag in self._bags)
        self._codes = _MemoizedCodes(self._compute_code)

    def _get_bag(self, symbol: str) -> tuple[int, ...]:
        rows = tuple(self._rows[value] for value in self._feature(symbol) if value in self._rows)
        return rows or (UNKNOWN_ID,)

    def _compute_code(self, symbol: str) -> int:
        bag = self._get_bag(symbol)
        return bag[0] if len(bag) == 1 else self._bag_codes[bag]

    def encode(self, symbols: Sequence[str]) -> Ints:
        """Return the code of each of `symbols`."""
        return np.fromiter(map(self._codes.__getitem__, symbols), np.int64, len(symbols))

    def collate(self, codes: Ints) -> FeatureInputs:
        """Return the embedding rows that `codes` stand for."""
        if not self.is_multivalued:
            return FeatureInputs(torch.from_numpy(codes), None)
        bags = [
            (code,) if code < self.row_count else self._bags[code - self.row_count]
            for code in codes.tolist()
        ]
        offsets = np.cumsum([0, *map(len, bags[:-1])])
        return FeatureInputs(torch.from_numpy(np.concatenate(bags)), torch.from_numpy(offsets))


class CharacterCodec:
    """The codecs of identity and of each feature, and the size of each one's embedding."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary) -> None:
        identity = Feature(
            name=IDENTITY, kind="column", values=[START, END, *vocabulary.characters]
        )
        self.features = [FeatureCodec(feature) for feature in (identity, *vocabulary.features)]
        self.embedding_sizes = _allocate_feature_sizes(settings, vocabulary.features)
        alpha = settings.char_dropout
        probabilities = [alpha / (alpha + count) for count in vocabulary.characters.values()]
        self._dropout_probabilities = np.array([0, 0, 0, *probabilities])  # unknown, START, END

    def get_feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def get_feature_overrides(self, texts: Sequence[Text]) -> dict[str, list[str]]:
        """Return the symbols of each feature that `texts` give in place of their tokens."""
        names = (name for name in self.get_feature_names() if name in texts[0].channels)
        return {name: flatten_channel(texts, name) for name in names}

    def encode(self, characters: Sequence[str], overrides: Mapping[str, Sequence[str]]) -> Ints:
        """Return codes (feature_count, character_count). A feature in `overrides` reads those."""
        return np.stack(
            [feature.encode(overrides.get(feature.name, characters)) for feature in self.features]
        )

    def collate(self, codes: Ints, random_state: StepRandomState) -> CharacterInputs:
        """Deduplicate `codes` (feature_count, character_count), which dropout overwrites."""
        if random_state.active:
            # Only identity is dropped, as for a character that training never saw.
            dropped = random_state.sample_bernoulli(self._dropout_probabilities[codes[0]])
            codes[0, dropped] = UNKNOWN_ID
        table_indices = np.zeros(codes.shape[1], np.int64)
        for feature_codes in codes:
            combined_codes = table_indices * (feature_codes.max() + 1) + feature_codes
            _, table_indices = np.unique(combined_codes, return_inverse=True)
        distinct_codes = np.empty((len(codes), table_indices.max() + 1), np.int64)
        distinct_codes[:, table_indices] = codes
        features = list(map(FeatureCodec.collate, self.features, distinct_codes, strict=True))
        return CharacterInputs(features, torch.from_numpy(table_indices))


def _allocate_feature_sizes(settings: Settings, features: Sequence[Feature]) -> dict[str, int]:
    """Give a feature with V values OpenNMT's ⌊V^0.7⌋ dimensions, and identity the rest.

    The sizes shrink if they would take over half of what `settings.feature_sizes` leaves.
    """
    fixed_sizes = settings.feature_sizes
    for name in fixed_sizes.keys() - {feature.name for feature in features}:
        raise UserError(f"feature_sizes names {name}, and the text has no such column.")
    default_sizes = {
        feature.name: int(len(feature.values) ** 0.7)
        for feature in features
        if feature.name not in fixed_sizes
    }
    free_size = settings.char_size - sum(fixed_sizes.values())
    scale = min(1, free_size / 2 / max(1, sum(default_sizes.values())))
    sizes = fixed_sizes | {name: max(1, int(size * scale)) for name, size in default_sizes.items()}
    identity_size = settings.char_size - sum(sizes.values())
    if identity_size < 1:
        raise UserError(f"char_size = {settings.char_size} is too small for these features.")
    return sizes | {IDENTITY: identity_size}

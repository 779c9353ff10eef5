"""The factored character embedding that every task shares, and characters as tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.corpora.examples import Text, flatten_channel
from mojiscope.data.batch import map_tensors
from mojiscope.data.encoded_dataset import BatchIndices, EncodedDataset
from mojiscope.data.fields import EncodingContext, InputField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.models.channels.channel import Channel
from mojiscope.models.channels.character_codec import (
    CharacterCodec,
    CharacterInputs,
    FeatureCodec,
    FeatureInputs,
)
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints
from mojiscope.settings.base import Settings

CHARS = "chars"
_INITIAL_STD = 0.3


class CountsCharacters(Protocol):
    """A column of characters."""

    @property
    def codec(self) -> CharacterCodec: ...

    def count_codes(self, feature_index: int) -> np.ndarray:
        """Return how often each code of one feature occurs, indexed by code."""


@dataclass(frozen=True)
class CharacterColumn:
    """The codes of tokens that are single characters."""

    codec: CharacterCodec
    codes: Ints
    """(feature_count, token_count)"""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> CharacterInputs:
        return self.codec.collate(self.codes.take(indices.tokens, axis=1), random_state)

    def count_codes(self, feature_index: int) -> np.ndarray:
        return np.bincount(self.codes[feature_index])


class CharacterField(InputField):
    """The `chars` channel of a model whose tokens are characters."""

    name = CHARS

    def __init__(self, settings: Settings, vocabulary: Vocabulary) -> None:
        self.codec = CharacterCodec(settings, vocabulary)

    def get_channel_names(self) -> list[str]:
        return [self.name, *self.codec.get_feature_names()]

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> CharacterColumn:
        overrides = self.codec.get_feature_overrides(texts)
        codes = self.codec.encode(flatten_channel(texts, self.name), overrides)
        return CharacterColumn(self.codec, codes)

    def build_channel(self) -> CharacterEmbedding:
        return CharacterEmbedding(self.name, self.codec)


class FeatureEmbedding(Channel):
    """One feature's embedding. A character with several values gets their mean."""

    def __init__(self, feature: FeatureCodec, feature_index: int, embedding_size: int) -> None:
        super().__init__(feature.name, embedding_size)
        self.supports_graph_capture = not feature.is_multivalued
        self._feature_index = feature_index
        weight = torch.empty(feature.row_count, embedding_size).normal_(0, _INITIAL_STD)
        self.weight = nn.Parameter(weight)

    def forward(self, inputs: FeatureInputs) -> Tensor:
        """Return (distinct_character_count, output_size)."""
        if inputs.offsets is None:
            return self.weight.index_select(0, inputs.rows)
        return nn.functional.embedding_bag(inputs.rows, self.weight, inputs.offsets)

    def compute_mean(self, dataset: EncodedDataset, device: torch.device) -> Tensor:
        column = cast("CountsCharacters", dataset.inputs[CHARS])
        counts = column.count_codes(self._feature_index)
        codes = np.flatnonzero(counts)
        inputs = column.codec.features[self._feature_index].collate(codes)
        vectors: Tensor = self(map_tensors(lambda tensor: tensor.to(device), inputs))
        frequencies = (counts[codes] / counts.sum()).astype(np.float32)
        return copy_to_device(frequencies, device) @ vectors


class CharacterEmbedding(Channel):
    """The concatenated embeddings of identity and of each feature."""

    supports_graph_capture = True

    def __init__(self, name: str, codec: CharacterCodec) -> None:
        super().__init__(name, sum(codec.embedding_sizes.values()))
        self.embeddings = [
            FeatureEmbedding(feature, index, codec.embedding_sizes[feature.name])
            for index, feature in enumerate(codec.features)
        ]
        self.parts = nn.ModuleList(self.embeddings)  # the name in saved weights

    def forward(self, inputs: CharacterInputs) -> Tensor:
        """Return the table (distinct_character_count, output_size) that `inputs` index."""
        pairs = zip(self.embeddings, inputs.features, strict=True)
        return torch.cat([embedding(feature_inputs) for embedding, feature_inputs in pairs], 1)

    def compute_mean(self, dataset: EncodedDataset, device: torch.device) -> Tensor:
        return torch.cat([embedding.compute_mean(dataset, device) for embedding in self.embeddings])

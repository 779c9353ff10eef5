"""`char_encoder=ngrams`: the sum of the embeddings of a word's character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.corpora.examples import Text
from mojiscope.data.axes import AxisVisitor
from mojiscope.data.batch import map_tensors
from mojiscope.data.encoded_dataset import EncodedDataset
from mojiscope.data.fields import EncodingContext
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.layers.pooling import sum_sequences
from mojiscope.models.channels.channel import Channel
from mojiscope.models.channels.character_codec import IDENTITY, CharacterCodec
from mojiscope.models.channels.characters import CHARS, FeatureEmbedding
from mojiscope.models.channels.ngram_index import PADDING_ROW, NgramIndex, hash_ngrams
from mojiscope.models.channels.spelling import (
    SpellingChannel,
    SpellingColumn,
    SpellingField,
    SpellingInputs,
)
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints
from mojiscope.settings.token_model import TokenModelSettings

_INITIAL_STD = 0.01
_MAX_WEIGHT = 0.25
"""The weight of an n-gram that training has once."""
_MEAN_BATCH_TYPES = 4096


@dataclass(frozen=True)
class NgramBags:
    """The known n-grams of some word types. Each tensor is (ngram_count,)."""

    rows: Tensor
    weights: Tensor
    word_indices: Tensor

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        tensors = self.rows, self.weights, self.word_indices
        return type(self)(*(visitor.visit_tensor(tensor, "ngrams") for tensor in tensors))


@dataclass(frozen=True)
class NgramInputs(SpellingInputs):
    """The distinct words of a batch, spelled out and as n-grams."""

    bags: NgramBags

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        inputs = super().visit_axes(visitor)
        return replace(inputs, bags=self.bags.visit_axes(visitor))


class NgramCodec:
    """Converts words to bags of the n-grams in `index`, weighted by inverse frequency."""

    def __init__(self, index: NgramIndex, settings: TokenModelSettings) -> None:
        self.index = index
        self._settings = settings
        counts = np.maximum(index.counts, 1)
        log_rarities = np.log1p(counts.max() / counts)
        self.row_weights = (_MAX_WEIGHT * log_rarities / log_rarities.max()).astype(np.float32)
        alpha = settings.char_dropout
        self._dropout_probabilities = alpha / (alpha + counts)

    def collate(self, codes: Ints, lengths: Ints, random_state: StepRandomState) -> NgramBags:
        """Return the bags of words of `lengths`, whose characters have the identity `codes`."""
        hashes, word_indices = hash_ngrams(codes, lengths, self._settings.char_window)
        keep_rate = 1.0
        if random_state.active:  # before the lookup, which costs more
            keep_rate -= self._settings.char_vector_dropout
            kept_indices = np.flatnonzero(random_state.rng.random(len(hashes)) < keep_rate)
            hashes = hashes[kept_indices]
            word_indices = word_indices[kept_indices]
        rows = self.index.find_rows(hashes)
        is_used = rows != PADDING_ROW
        if random_state.active and self._settings.char_dropout:
            is_used &= ~random_state.sample_bernoulli(self._dropout_probabilities[rows])
        rows = rows[is_used]
        weights = self.row_weights[rows] / keep_rate
        # One entry of padding, because the axis of a batch must not be empty.
        arrays = (np.pad(array, (0, 1)) for array in (rows, weights, word_indices[is_used]))
        return NgramBags(*map(torch.from_numpy, arrays))


@dataclass(frozen=True)
class NgramColumn(SpellingColumn):
    """Each word type's characters. Its n-grams are found when a batch needs them."""

    ngram_codec: NgramCodec

    def collate_types(
        self, type_ids: Ints, type_indices: Ints, random_state: StepRandomState
    ) -> NgramInputs:
        inputs = super().collate_types(type_ids, type_indices, random_state)
        bags = self.collate_bags(type_ids, random_state)
        return NgramInputs(inputs.characters, inputs.layout, inputs.type_indices, bags)

    def collate_bags(self, type_ids: Ints, random_state: StepRandomState) -> NgramBags:
        """Return the n-grams of the word types `type_ids`."""
        character_indices, _ = self.spellings.select(type_ids)
        lengths = self.spellings.lengths[type_ids]
        return self.ngram_codec.collate(self.codes[0, character_indices], lengths, random_state)


class CharNgramField(SpellingField):
    """Spells words for a `CharNgramChannel`. The known n-grams are those of the training words."""

    def __init__(self, settings: TokenModelSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        spelling_counts = vocabulary.count_spellings()
        codes, spellings = self._encode_types(list(spelling_counts), {})
        ngrams = hash_ngrams(codes[0], spellings.lengths, settings.char_window)
        word_counts = np.fromiter(spelling_counts.values(), np.int64)
        index = NgramIndex(ngrams, word_counts, settings.ngram_limit)
        self._ngram_codec = NgramCodec(index, settings)

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> NgramColumn:
        return NgramColumn(**vars(super().encode(texts, context)), ngram_codec=self._ngram_codec)

    def build_channel(self) -> CharNgramChannel:
        row_count = len(self._ngram_codec.index.counts)
        return CharNgramChannel(self.codec, row_count, self._settings.char_vector_dropout)


class NgramEmbedding(Channel):
    """The channel `identity`: a table of `row_count` n-grams, with sparse gradients."""

    supports_graph_capture = True

    def __init__(self, row_count: int, embedding_size: int) -> None:
        super().__init__(IDENTITY, embedding_size)
        weight = torch.empty(row_count, embedding_size).normal_(0, _INITIAL_STD)
        self.sparse_weight = nn.Parameter(weight)

    def forward(self, bags: NgramBags, word_count: int) -> Tensor:
        """Return the weighted sum (`word_count`, output_size) of each word's part of `bags`."""
        vectors = nn.functional.embedding(bags.rows, self.sparse_weight, sparse=True)
        sums = vectors.new_zeros(word_count, self.output_size)
        return sums.index_add_(0, bags.word_indices, vectors * bags.weights[:, None])

    def compute_mean(self, dataset: EncodedDataset, device: torch.device) -> Tensor:
        column = cast("NgramColumn", dataset.inputs[CHARS])
        frequencies = (np.bincount(column.type_ids) / len(column.type_ids)).astype(np.float32)
        batch_count = 1 + len(frequencies) // _MEAN_BATCH_TYPES
        batch_sums = []
        for type_ids in np.array_split(np.arange(len(frequencies)), batch_count):
            bags = column.collate_bags(type_ids, NO_DROPOUT)
            vectors = self(map_tensors(lambda tensor: tensor.to(device), bags), len(type_ids))
            batch_sums.append(copy_to_device(frequencies[type_ids], device) @ vectors)
        return torch.stack(batch_sums).sum(0)


class CharNgramChannel(SpellingChannel):
    """Concatenates the sum over a word's n-grams with a sum over its characters for each feature.

    `codec` gives the size of each part, and `row_count` that of the table of n-grams.
    """

    def __init__(self, codec: CharacterCodec, row_count: int, dropout: float) -> None:
        sizes = codec.embedding_sizes
        super().__init__(sum(sizes.values()))
        self.ngrams = NgramEmbedding(row_count, sizes[IDENTITY])
        self.features = nn.ModuleList(
            FeatureEmbedding(feature, index, sizes[feature.name])
            for index, feature in enumerate(codec.features[1:], 1)
        )
        self._dropout = dropout

    def encode_types(self, inputs: NgramInputs, random_state: StepRandomState) -> Tensor:
        lengths = inputs.layout.lengths
        parts = [self.ngrams(inputs.bags, len(lengths))]
        characters = inputs.characters
        for embedding, feature_inputs in zip(self.features, characters.features[1:], strict=True):
            vectors = embedding(feature_inputs).index_select(0, characters.table_indices)
            vectors = random_state.dropout(vectors, self._dropout)
            parts.append(sum_sequences(vectors, inputs.layout))
        return torch.cat(parts, 1)

"""The parts of a word's `chars` channel that every `char_encoder` shares."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor

from mojiscope.chars.features import END, START
from mojiscope.corpora.examples import Text, flatten_channel
from mojiscope.data.axes import TOKENS, AxisVisitor
from mojiscope.data.encoded_dataset import BatchIndices, Column, Ranges
from mojiscope.data.factorization import factorize
from mojiscope.data.fields import EncodingContext, InputField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.models.channels.channel import TokenChannel
from mojiscope.models.channels.character_codec import CharacterCodec, CharacterInputs
from mojiscope.models.channels.characters import CHARS
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.threads import map_parallel
from mojiscope.ops.types import Floats, Ints
from mojiscope.settings.token_model import TokenModelSettings

_PRECOMPUTE_BATCH_TYPES = 1024


@dataclass(frozen=True)
class SpellingInputs:
    """The distinct words of a batch, spelled out."""

    characters: CharacterInputs
    layout: SequenceLayout
    """Each word type's range of characters."""
    type_indices: Tensor
    """(token_count,): each token's word type."""

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        return replace(
            self,
            characters=self.characters.visit_axes(visitor, "characters"),
            layout=visitor.visit_layout(self.layout, "word_types", "characters"),
            type_indices=visitor.visit_tensor(self.type_indices, TOKENS),
        )


@dataclass(frozen=True)
class SpellingColumn:
    """Each word type's characters, stored once."""

    codec: CharacterCodec
    type_ids: Ints
    """(token_count,)"""
    type_keys: Sequence[Hashable]
    """Each word type's spelling, with those that single features read in its place."""
    spellings: Ranges
    """Each word type's range in `codes`."""
    codes: Ints
    """(feature_count, character_count)"""
    has_marks: bool

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> SpellingInputs:
        type_ids, type_indices = factorize(self.type_ids[indices.tokens].tolist())
        return self.collate_types(np.array(type_ids), type_indices, random_state)

    def collate_types(
        self, type_ids: Ints, type_indices: Ints, random_state: StepRandomState
    ) -> SpellingInputs:
        """Spell out the word types `type_ids`, which `type_indices` index for each token."""
        character_indices, layout = self.spellings.select(type_ids)
        characters = self.codec.collate(self.codes.take(character_indices, axis=1), random_state)
        return SpellingInputs(characters, layout, torch.from_numpy(type_indices))

    def count_codes(self, feature_index: int) -> np.ndarray:
        starts, lengths = self.spellings.starts, self.spellings.lengths
        occurrences = np.bincount(self.type_ids).repeat(lengths)
        if self.has_marks:
            occurrences[starts] = 0
            occurrences[starts + lengths - 1] = 0
        return np.bincount(self.codes[feature_index], occurrences)


@dataclass(frozen=True)
class PrecomputedColumn:
    """The channel's output for each word type, which replaces a `SpellingColumn` in inference."""

    type_ids: Ints
    """(token_count,)"""
    type_vectors: Floats
    """(type_count, output_size)"""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> Tensor:
        return torch.from_numpy(self.type_vectors.take(self.type_ids[indices.tokens], axis=0))


class SpellingField(InputField):
    """Encodes the characters of each distinct word. A subclass builds one kind of encoder."""

    name = CHARS

    def __init__(self, settings: TokenModelSettings, vocabulary: Vocabulary) -> None:
        self.codec = CharacterCodec(settings, vocabulary)
        self._settings = settings

    def get_channel_names(self) -> list[str]:
        return [self.name, *self.codec.get_feature_names()]

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> SpellingColumn:
        tokens = flatten_channel(texts, self.name)
        overrides = self.codec.get_feature_overrides(texts)
        type_keys: Sequence[Hashable]
        if overrides:
            # Two tokens are one type only if every feature reads the same characters for both.
            keys, type_ids = factorize(list(zip(tokens, *overrides.values(), strict=True)))
            word_types, *override_types = map(list, zip(*keys, strict=True))
            overrides = dict(zip(overrides, override_types, strict=True))
            feature_names = tuple(overrides)
            type_keys = [(feature_names, key) for key in keys]
        else:
            word_types, type_ids = context.factorizer.factorize(tokens)
            type_keys = word_types
        codes, spellings = self._encode_types(word_types, overrides)
        has_marks = self._settings.word_marks
        return SpellingColumn(self.codec, type_ids, type_keys, spellings, codes, has_marks)

    def _encode_types(
        self, word_types: Sequence[str], overrides: Mapping[str, Sequence[str]]
    ) -> tuple[Ints, Ranges]:
        """Return the codes (feature_count, character_count) of `word_types`, and their ranges."""
        joined_overrides = {name: self._join(words) for name, words in overrides.items()}
        codes = self.codec.encode(self._join(word_types), joined_overrides)
        mark_count = 2 if self._settings.word_marks else 0
        return codes, Ranges.from_lengths(len(word) + mark_count for word in word_types)

    def _join(self, words: Sequence[str]) -> str:
        if self._settings.word_marks:
            return START + (END + START).join(words) + END
        return "".join(words)


class SpellingChannel(TokenChannel):
    """Computes a vector of `output_size` from each word's characters."""

    supports_graph_capture = True

    def __init__(self, output_size: int) -> None:
        super().__init__(CHARS, output_size)

    @abstractmethod
    def encode_types(self, inputs: Any, random_state: StepRandomState) -> Tensor:
        """Return (type_count, output_size) for `inputs`, which the field's column collated."""

    def forward(self, inputs: SpellingInputs | Tensor, random_state: StepRandomState) -> Tensor:
        if isinstance(inputs, Tensor):  # from a `PrecomputedColumn`
            return inputs
        # Each word type is read once: repeated tokens share a row.
        return self.encode_types(inputs, random_state).index_select(0, inputs.type_indices)

    def precompute(self, column: Column, cache: VectorCache | None) -> PrecomputedColumn:
        """Encode each word type of `column` once, unless `cache` has its vector."""
        spellings = cast("SpellingColumn", column)

        def encode_batch(type_ids: Ints) -> Floats:
            inputs = spellings.collate_types(type_ids, np.arange(len(type_ids)), NO_DROPOUT)
            with torch.inference_mode():
                # The hooks of this module apply later, to the vectors of tokens.
                return self.encode_types(inputs, NO_DROPOUT).numpy()

        def compute_vectors(type_ids: Ints) -> Floats:
            batches = np.array_split(type_ids, 1 + len(type_ids) // _PRECOMPUTE_BATCH_TYPES)
            return np.concatenate(map_parallel(encode_batch, batches))

        keys = spellings.type_keys
        if cache is None:
            type_vectors = compute_vectors(np.arange(len(keys)))
        else:
            type_vectors = cache.get_vectors(keys, self.output_size, compute_vectors)
        return PrecomputedColumn(spellings.type_ids, type_vectors)

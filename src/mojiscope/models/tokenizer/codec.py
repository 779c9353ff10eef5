"""The tokenizer's vocabulary, and its training examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mojiscope.corpora.segmentation import Segmentation
from mojiscope.data.encoded_dataset import BatchIndices, Ranges
from mojiscope.data.vocabulary import UNKNOWN_ID
from mojiscope.models.hashing import Hashes, look_up_hashes
from mojiscope.models.tokenizer.graphemes import (
    SHAPE_FEATURE,
    Graphemes,
    compute_feature_keys,
    describe_graphemes,
    split_graphemes,
)
from mojiscope.models.tokenizer.multiword import (
    ExpansionTable,
    collect_expansions,
    find_inner_offsets,
)
from mojiscope.models.tokenizer.network import Boundary, BoundaryExamples
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.types import Flags, Floats, Ints

_MAX_FEATURE_COUNT = 2**18
_TRAINING_WINDOW_LENGTH = 100
_MIN_SPACED_FRACTION = 0.5
"""If fewer tokens than this are followed by a space, sentences need not be either."""
_UNSPACED_FINAL_SPACE_PROBABILITY = 0.5
"""The probability of a space after a training sentence in that case."""


@dataclass(frozen=True)
class _LabelledText:
    """Sentences as one paragraph of graphemes."""

    graphemes: Graphemes
    labels: Flags
    """(grapheme_count, len(Boundary))"""
    sentences: Ranges

    @classmethod
    def from_sentences(cls, sentences: Sequence[Segmentation]) -> _LabelledText:
        graphemes: list[str] = []
        lengths = []
        offsets: dict[Boundary, list[int]] = {boundary: [] for boundary in Boundary}
        offset = 0
        for sentence in sentences:
            for token, words in sentence.group_words():
                if len(words) > 1:
                    inner_offsets = find_inner_offsets(token.rstrip(), words)
                    offsets[Boundary.INNER_WORD] += [offset + inner for inner in inner_offsets]
                    offsets[Boundary.MULTIWORD_TOKEN].append(offset + len(token))
                offset += len(token)
                offsets[Boundary.TOKEN].append(offset)
            offsets[Boundary.SENTENCE].append(offset)
            sentence_graphemes = split_graphemes("".join(sentence.tokens))
            graphemes += sentence_graphemes
            lengths.append(len(sentence_graphemes))

        end_offsets = np.cumsum(list(map(len, graphemes)))
        labels = np.zeros((len(graphemes), len(Boundary)), bool)
        for boundary, boundary_offsets in offsets.items():
            labels[end_offsets.searchsorted(boundary_offsets), boundary] = True
        descriptions = describe_graphemes(graphemes)
        descriptions["ends_paragraph"] = False
        return cls(descriptions, labels, Ranges.from_lengths(lengths))


def collect_tokenizer_labels(sentences: Sequence[Segmentation]) -> dict[str, list[str]]:
    """Return the entries of `Vocabulary.labels` that a tokenizer learns from `sentences`."""
    text = _LabelledText.from_sentences(sentences)
    keys = compute_feature_keys(text.graphemes)
    distinct_keys, counts = np.unique(keys, return_counts=True)
    frequent_keys = distinct_keys[np.argsort(-counts, kind="stable")[:_MAX_FEATURE_COUNT]]
    has_inner_space = text.graphemes["has_space"] & ~text.labels[:, Boundary.TOKEN]
    labels = {
        "boundary_features": _format_keys(frequent_keys),
        "inner_space_shapes": _format_keys(keys[has_inner_space, SHAPE_FEATURE]),
        "multiword_tokens": collect_expansions(sentences),
    }
    return {name: values for name, values in labels.items() if values}


def _format_keys(keys: Hashes) -> list[str]:
    return [f"{key:016x}" for key in np.unique(keys).tolist()]


def _parse_keys(texts: Sequence[str]) -> Hashes:
    return np.frombuffer(bytes.fromhex("".join(texts)), ">u8").astype(np.uint64)


class BoundaryCodec:
    """Converts graphemes to feature ids, with the `labels` of `collect_tokenizer_labels`.

    In training, a feature seen n times becomes unknown with probability α / (α + n), where α is
    `feature_dropout`.
    """

    def __init__(self, labels: Mapping[str, list[str]], feature_dropout: float) -> None:
        self._keys = _parse_keys(labels["boundary_features"])
        self._inner_space_shapes = _parse_keys(labels.get("inner_space_shapes", []))
        self._feature_dropout = feature_dropout
        self.feature_count = 1 + len(self._keys)
        self.expansions = ExpansionTable(labels.get("multiword_tokens", []))

    def look_up_features(self, keys: Hashes) -> Ints:
        """Return the id of each of `keys`, which are from `compute_feature_keys`."""
        return look_up_hashes(self._keys, keys)

    def allows_inner_space(self, keys: Hashes) -> Flags:
        """Return, for each row of `keys`, whether a training token had a space in such a shape."""
        return np.isin(keys[:, SHAPE_FEATURE], self._inner_space_shapes)

    def encode_sentences(self, sentences: Sequence[Segmentation]) -> BoundaryColumn:
        """Encode the training `sentences`."""
        text = _LabelledText.from_sentences(sentences)
        feature_ids = self.look_up_features(compute_feature_keys(text.graphemes))
        counts = np.bincount(feature_ids.ravel(), minlength=self.feature_count).clip(min=1)
        dropout_probabilities = self._feature_dropout / (self._feature_dropout + counts)
        token_spaces = text.graphemes["has_space"][text.labels[:, Boundary.TOKEN]]
        is_spaced = token_spaces.mean() >= _MIN_SPACED_FRACTION
        final_space_probability = 1 if is_spaced else _UNSPACED_FINAL_SPACE_PROBABILITY
        return BoundaryColumn(self, text, dropout_probabilities, final_space_probability)


@dataclass(frozen=True)
class BoundaryColumn:
    """Joins the sentences of a batch into running text, so that each has new neighbours."""

    codec: BoundaryCodec
    text: _LabelledText
    dropout_probabilities: Floats
    """By feature id."""
    final_space_probability: float
    """The probability of a space after a sentence."""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> BoundaryExamples:
        grapheme_indices, sentence_layout = self.text.sentences.select(indices.sentences)
        graphemes = self.text.graphemes[grapheme_indices]
        labels = self.text.labels[grapheme_indices]
        omission_probabilities = np.full(len(indices.sentences), 1 - self.final_space_probability)
        is_omitted = random_state.sample_bernoulli(omission_probabilities)
        graphemes["has_space"][labels[:, Boundary.SENTENCE]] = ~is_omitted

        feature_ids = self.codec.look_up_features(compute_feature_keys(graphemes))
        is_dropped = random_state.sample_bernoulli(self.dropout_probabilities[feature_ids])
        feature_ids[is_dropped] = UNKNOWN_ID
        window_starts = np.arange(0, len(graphemes), _TRAINING_WINDOW_LENGTH)
        return BoundaryExamples(
            torch.from_numpy(feature_ids),
            SequenceLayout(torch.from_numpy(np.diff(window_starts, append=len(graphemes)))),
            torch.from_numpy(labels.astype(np.float32)),
            torch.ones(len(graphemes)),
            sentence_layout.sequence_indices,
        )

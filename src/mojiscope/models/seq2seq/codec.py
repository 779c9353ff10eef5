"""The codec of a translator: target text to character ids, and hypotheses back to text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.corpora.examples import Hypothesis, Text, Translation
from mojiscope.data.axes import SENTENCES, AxisVisitor
from mojiscope.data.codec import Codec
from mojiscope.data.encoded_dataset import BatchIndices, Column, EncodedDataset, Ranges, TokenColumn
from mojiscope.data.fields import EncodingContext
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.decoding.beam_search import END_ID, UNKNOWN_ID, ScoredSequence
from mojiscope.models.channels.characters import CharacterField
from mojiscope.models.seq2seq.sentence_splitting import join_hypotheses, split_sentences
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.types import Ints
from mojiscope.settings.seq2seq import Seq2SeqSettings

TARGET = "target"
"""The key in `Batch.targets` and in `Vocabulary.labels`."""
CODE_POINTS = "code_points"
"""The key in `Batch.inputs` of the unprobed source, in which the search looks for repetitions."""


@dataclass(frozen=True)
class DecoderTargets:
    """The target sentences of a batch, each followed by `END_ID`."""

    layout: SequenceLayout
    token_ids: Tensor
    """(token_count,): what the decoder should write."""
    distinct_input_ids: Tensor
    """The distinct ids that the decoder reads. Each is embedded and projected once."""
    input_indices: Tensor
    """(token_count,): the index there of the id before each token."""

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        return type(self)(
            visitor.visit_layout(self.layout, SENTENCES, "target_tokens", is_unrolled=True),
            visitor.visit_tensor(self.token_ids, "target_tokens"),
            visitor.visit_tensor(self.distinct_input_ids, "distinct_target_ids"),
            visitor.visit_tensor(self.input_indices, "target_tokens"),
        )


@dataclass(frozen=True)
class TargetTextColumn:
    """The character ids of target sentences."""

    sentences: Ranges
    token_ids: Ints

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> DecoderTargets:
        token_indices, layout = self.sentences.select(indices.sentences)
        token_ids = self.token_ids[token_indices]
        # Each sentence's END_ID is also the input that starts the next one.
        distinct_input_ids, input_indices = np.unique(np.roll(token_ids, 1), return_inverse=True)
        tensors = map(torch.from_numpy, (token_ids, distinct_input_ids, input_indices))
        return DecoderTargets(layout, *tensors)


class TranslationCodec(Codec[Translation]):
    """Splits a paragraph into sentences, and joins their hypotheses."""

    def __init__(self, settings: Seq2SeqSettings, vocabulary: Vocabulary) -> None:
        self.source_field = CharacterField(settings, vocabulary)
        super().__init__([self.source_field])
        self._max_length = settings.max_length
        self._beam_size = settings.beam
        self._characters = ["", "", *vocabulary.labels[TARGET]]  # UNKNOWN_ID and END_ID come first
        self._ids = {character: index for index, character in enumerate(self._characters)}
        self.target_count = len(self._characters)

    def list_shared_ids(self) -> tuple[Ints, Ints]:
        """Return the source ids and the target ids of the characters that both sides have."""
        identity, *_ = self.source_field.codec.features
        source_ids = identity.encode(self._characters)
        target_ids = np.flatnonzero(source_ids != UNKNOWN_ID)
        return source_ids[target_ids], target_ids

    def encode_texts(self, texts: Sequence[Text], context: EncodingContext) -> EncodedDataset:
        dataset = super().encode_texts(texts, context)
        source = "".join("".join(text.tokens) for text in texts)
        code_points = np.frombuffer(source.encode("utf-32-le"), "<u4").astype(np.int64)
        return replace(dataset, inputs={**dataset.inputs, CODE_POINTS: TokenColumn(code_points)})

    def encode_targets(self, targets: Sequence[Translation]) -> dict[str, Column]:
        get_id = self._ids.get
        token_ids: list[int] = []
        for target in targets:
            token_ids += [get_id(character, UNKNOWN_ID) for character in target.text]
            token_ids.append(END_ID)
        sentences = Ranges.from_lengths(len(target.text) + 1 for target in targets)
        return {TARGET: TargetTextColumn(sentences, np.array(token_ids, np.int64))}

    def decode(
        self, outputs: Sequence[Sequence[ScoredSequence]], lengths: Sequence[int]
    ) -> list[Translation]:
        get_character = self._characters.__getitem__
        return [
            _make_translation(
                [Hypothesis("".join(map(get_character, ids)), score) for score, ids in hypotheses]
            )
            for hypotheses in outputs
        ]

    def split_text(self, text: Text) -> list[Text]:
        return split_sentences(text, self._max_length)

    def join_predictions(self, predictions: Sequence[Translation]) -> Translation:
        candidates = [prediction.candidates for prediction in predictions]
        return _make_translation(join_hypotheses(candidates, self._beam_size, " " in self._ids))


def _make_translation(hypotheses: Sequence[Hypothesis]) -> Translation:
    if not hypotheses:
        return Translation("")
    return Translation(hypotheses[0].text, tuple(hypotheses))

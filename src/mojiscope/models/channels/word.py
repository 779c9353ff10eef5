"""The `word` channel: a learnt vector for each training word, and one for all others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.corpora.examples import Text, flatten_channel
from mojiscope.data.encoded_dataset import BatchIndices
from mojiscope.data.fields import EncodingContext, InputField
from mojiscope.data.vocabulary import UNKNOWN_ID, Vocabulary
from mojiscope.models.channels.channel import TokenChannel
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.types import Ints
from mojiscope.settings.token_model import TokenModelSettings

_INITIAL_STD = 0.05


@dataclass(frozen=True)
class WordColumn:
    """Each token's word id."""

    word_ids: Ints
    dropout_probabilities: np.ndarray
    """By word id: the probability that training replaces the word by the unknown word."""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> Tensor:
        word_ids = self.word_ids[indices.tokens]
        if random_state.active:
            dropped = random_state.sample_bernoulli(self.dropout_probabilities[word_ids])
            word_ids[dropped] = UNKNOWN_ID
        return torch.from_numpy(word_ids)


class WordField(InputField):
    """Looks each word up as a whole."""

    name = "word"

    def __init__(self, settings: TokenModelSettings, vocabulary: Vocabulary) -> None:
        self._embedding_size = settings.word_size
        self._normalize = settings.normalize_token
        counts = vocabulary.count_known_words(settings.normalize_token).counts_by_key
        self._ids_by_key = {key: word_id for word_id, key in enumerate(counts, 1)}
        alpha = settings.word_dropout
        self._dropout_probabilities = np.array([0, *(alpha / (alpha + n) for n in counts.values())])

    def _look_up(self, word: str) -> int:
        return self._ids_by_key.get(self._normalize(word), UNKNOWN_ID)

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> WordColumn:
        word_types, type_indices = context.factorizer.factorize(flatten_channel(texts, self.name))
        word_ids = np.fromiter(map(self._look_up, word_types), np.int64, len(word_types))
        return WordColumn(word_ids[type_indices], self._dropout_probabilities)

    def build_channel(self) -> WordEmbedding:
        return WordEmbedding(self.name, 1 + len(self._ids_by_key), self._embedding_size)


class WordEmbedding(TokenChannel):
    """An embedding table with sparse gradients."""

    supports_graph_capture = True

    def __init__(self, name: str, row_count: int, embedding_size: int) -> None:
        super().__init__(name, embedding_size)
        weight = torch.empty(row_count, embedding_size).normal_(0, _INITIAL_STD)
        self.sparse_weight = nn.Parameter(weight)

    def forward(self, inputs: Tensor, random_state: StepRandomState) -> Tensor:
        return nn.functional.embedding(inputs, self.sparse_weight, sparse=True)

"""The `vectors` channel: frozen pretrained word vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.corpora.examples import Text, flatten_channel
from mojiscope.data.encoded_dataset import TokenColumn
from mojiscope.data.fields import EncodingContext, InputField
from mojiscope.data.vocabulary import UNKNOWN_ID, PretrainedVectors
from mojiscope.models.channels.channel import TokenChannel
from mojiscope.ops.random_state import StepRandomState


class VectorsField(InputField):
    """Looks each word up among the pretrained words, and failing that its lower case."""

    name = "vectors"

    def __init__(self, vectors: PretrainedVectors) -> None:
        self._vectors = vectors
        self._word_ids = {word: word_id for word_id, word in enumerate(vectors.words, 1)}

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> TokenColumn:
        get_id = self._word_ids.get
        words = flatten_channel(texts, self.name)
        word_ids = [get_id(word) or get_id(word.lower(), UNKNOWN_ID) for word in words]
        return TokenColumn(np.array(word_ids, np.int64))

    def build_channel(self) -> FrozenEmbedding:
        table = torch.zeros(1 + len(self._vectors.words), self._vectors.size)
        matrix = self._vectors.matrix
        if matrix is not None:
            # Files differ in scale a hundredfold, so all are scaled to a deviation of 0.5.
            table[1:] = torch.from_numpy(matrix / (2 * matrix.std() or 1))
        return FrozenEmbedding(self.name, table)


class FrozenEmbedding(TokenChannel):
    """A table that is never trained, so that unseen words stay comparable with training words."""

    supports_graph_capture = True
    table: Tensor

    def __init__(self, name: str, table: Tensor) -> None:
        super().__init__(name, table.shape[1])
        self.table = nn.Buffer(table)

    def forward(self, inputs: Tensor, random_state: StepRandomState) -> Tensor:
        return self.table[inputs]

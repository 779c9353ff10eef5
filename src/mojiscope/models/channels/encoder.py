"""The `encoder` channel: each word's vector from a frozen pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.corpora.examples import Text
from mojiscope.data.encoded_dataset import BatchIndices, EncodedDataset
from mojiscope.data.fields import EncodingContext, InputField
from mojiscope.errors import UserError
from mojiscope.models.channels.channel import TokenChannel
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.pretrained.frozen_encoder import encode_corpus, encode_sentences

_TARGET_STD = 0.25
_SAMPLE_SENTENCES = 2000


@dataclass(frozen=True)
class VectorColumn:
    """Each sentence's vectors (word_count, vector_size)."""

    sentence_vectors: list[np.ndarray]
    distinct_vectors: list[np.ndarray]
    """The same arrays, once for each distinct sentence."""

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> Tensor:
        vectors = [self.sentence_vectors[index] for index in indices.sentences.tolist()]
        return torch.from_numpy(np.concatenate(vectors))


class EncoderField(InputField):
    """Runs the encoder `pinned_name`, at the hub's `commit`, whose states have `vector_size`."""

    name = "encoder"

    def __init__(self, pinned_name: str, vector_size: int, commit: str | None) -> None:
        self._pinned_name = pinned_name
        self._vector_size = vector_size
        self._commit = commit

    def encode(self, texts: Sequence[Text], context: EncodingContext) -> VectorColumn:
        sentences = [tuple(text.get_channel(self.name)) for text in texts]
        if context.use_cache:
            vectors = encode_corpus(self._pinned_name, sentences, context.device, self._commit)
        else:
            arrays = encode_sentences(self._pinned_name, sentences, context.device, self._commit)
            vectors = dict(zip(sentences, arrays, strict=True))
        if vectors[sentences[0]].shape[1] != self._vector_size:
            raise UserError("The model is inconsistent: its encoder's vectors have another size.")
        return VectorColumn([vectors[words] for words in sentences], list(vectors.values()))

    def build_channel(self) -> FrozenEncoderChannel:
        return FrozenEncoderChannel(self.name, self._vector_size)


class FrozenEncoderChannel(TokenChannel):
    """Standardizes each dimension, since a few of an encoder's are far larger than the rest."""

    supports_graph_capture = True
    centre: Tensor
    scale: Tensor

    def __init__(self, name: str, vector_size: int) -> None:
        super().__init__(name, vector_size)
        self.centre = nn.Buffer(torch.zeros(vector_size))
        self.scale = nn.Buffer(torch.zeros(vector_size))

    def fit(self, dataset: EncodedDataset) -> None:
        vectors = cast("VectorColumn", dataset.inputs[self.name]).distinct_vectors
        stride = 1 + len(vectors) // _SAMPLE_SENTENCES
        sample = copy_to_device(np.concatenate(vectors[::stride]), self.centre.device).float()
        self.centre.copy_(sample.mean(0))
        self.scale.copy_(_TARGET_STD / (sample.std(0, correction=0) + 1e-3))

    def forward(self, inputs: Tensor, random_state: StepRandomState) -> Tensor:
        return (inputs.float() - self.centre) * self.scale

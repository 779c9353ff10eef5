"""The codec of a token model that gives each sentence one label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.corpora.examples import Label
from mojiscope.data.axes import SENTENCES, AxisVisitor
from mojiscope.data.codec import Codec
from mojiscope.data.encoded_dataset import BatchIndices, Column
from mojiscope.data.fields import InputField
from mojiscope.models.heads.head import HeadOutput
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.types import Ints


@dataclass(frozen=True)
class SentenceValues:
    """The entry of a batch that has one integer a sentence."""

    values: Tensor

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        return type(self)(visitor.visit_tensor(self.values, SENTENCES))


@dataclass(frozen=True)
class SentenceColumn:
    """One integer a sentence."""

    values: Ints

    def collate(self, indices: BatchIndices, random_state: StepRandomState) -> SentenceValues:
        return SentenceValues(torch.from_numpy(self.values[indices.sentences]))


class LabelCodec(Codec[Label]):
    """Maps labels to their indices in `label_names`, under `label_key` in a batch's targets."""

    def __init__(
        self, input_fields: Sequence[InputField], label_names: Sequence[str], label_key: str
    ) -> None:
        super().__init__(input_fields)
        self.label_names = label_names
        self.label_key = label_key

    def encode_targets(self, targets: Sequence[Label]) -> dict[str, Column]:
        ids_by_name = {name: label_id for label_id, name in enumerate(self.label_names)}
        label_ids = np.array([ids_by_name[target.name] for target in targets], np.int64)
        return {self.label_key: SentenceColumn(label_ids)}

    def decode(self, outputs: Sequence[HeadOutput], lengths: Sequence[int]) -> list[Label]:
        (output,) = outputs
        names = self.label_names
        rows = zip(output.labels[self.label_key].tolist(), output.confidence.tolist(), strict=True)
        return [
            Label(names[label_id], dict(zip(names, probabilities, strict=True)))
            for label_id, probabilities in rows
        ]

    def join_predictions(self, predictions: Sequence[Label]) -> Label:
        return predictions[0] if predictions else Label("")  # a sentence is one segment

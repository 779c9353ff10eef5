"""The codec of the token model: annotations to label ids, and back."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from mojiscope.corpora.examples import Annotation
from mojiscope.data.codec import Codec
from mojiscope.data.encoded_dataset import Column, TokenColumn
from mojiscope.data.fields import InputField, Labels, TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.models.heads.head import HeadOutput


class TokenCodec(Codec[Annotation]):
    """Applies each of `target_fields`, which are in the order of the network's heads."""

    def __init__(
        self,
        input_fields: Sequence[InputField],
        target_fields: Sequence[TargetField],
        vocabulary: Vocabulary,
    ) -> None:
        super().__init__(input_fields)
        self.target_fields = target_fields
        self._vocabulary = vocabulary

    def encode_targets(self, targets: Sequence[Annotation]) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        for field in self.target_fields:
            labels = {
                key: [label for annotation in targets for label in annotation.labels[key]]
                for key in field.label_keys
            }
            for key, label_ids in field.encode(labels, self._vocabulary).items():
                columns[key] = TokenColumn(np.array(label_ids, np.int64))
        return columns

    def decode(self, outputs: Sequence[HeadOutput], lengths: Sequence[int]) -> list[Annotation]:
        labels: Labels = {}
        confidence: dict[str, list[float]] = {}
        for field, output in zip(self.target_fields, outputs, strict=True):
            label_ids = {key: ids.tolist() for key, ids in output.labels.items()}
            labels |= field.decode(label_ids, self._vocabulary)
            confidence[field.name] = output.confidence.tolist()
        return [
            Annotation(
                {key: values[start:stop] for key, values in labels.items()},
                {name: values[start:stop] for name, values in confidence.items()},
            )
            for start, stop in pairwise(accumulate(lengths, initial=0))
        ]

    def join_predictions(self, predictions: Sequence[Annotation]) -> Annotation:
        if predictions:
            return predictions[0]  # a sentence is one segment
        return Annotation({key: [] for field in self.target_fields for key in field.label_keys})

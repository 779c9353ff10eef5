"""The codec: one model's conversion of texts into datasets, and of outputs into predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mojiscope.corpora.examples import Example, Text
from mojiscope.data.encoded_dataset import Column, EncodedDataset, Ranges
from mojiscope.data.fields import EncodingContext, InputField


class Codec[A](ABC):
    """Holds a model's fields. `A` is the type of a target and of a prediction."""

    def __init__(self, input_fields: Sequence[InputField]) -> None:
        self.input_fields = input_fields

    def encode_texts(self, texts: Sequence[Text], context: EncodingContext) -> EncodedDataset:
        """Encode `texts`, none of which is empty."""
        sentences = Ranges.from_lengths(len(text.tokens) for text in texts)
        inputs = {field.name: field.encode(texts, context) for field in self.input_fields}
        return EncodedDataset(sentences, inputs)

    def encode_examples(
        self, examples: Sequence[Example[A]], context: EncodingContext
    ) -> EncodedDataset:
        """Encode the texts of `examples` and their targets."""
        dataset = self.encode_texts([example.text for example in examples], context)
        targets = self.encode_targets([example.target for example in examples])
        return replace(dataset, targets=targets)

    def encode_channel(
        self, dataset: EncodedDataset, channel: str, texts: Sequence[Text], context: EncodingContext
    ) -> EncodedDataset:
        """Return `dataset` with `channel` encoded again from `texts`. Other columns are shared."""
        inputs = dict(dataset.inputs)
        for field in self.input_fields:
            if channel in field.get_channel_names():
                inputs[field.name] = field.encode(texts, context)
        return replace(dataset, inputs=inputs)

    @abstractmethod
    def encode_targets(self, targets: Sequence[A]) -> dict[str, Column]:
        """Return the columns of `Batch.targets`."""

    @abstractmethod
    def decode(self, outputs: Any, lengths: Sequence[int]) -> list[A]:
        """Convert the `outputs` of `Network.predict` for sentences of `lengths` to predictions."""

    def split_text(self, text: Text) -> list[Text]:
        """Return the segments of `text` that the network reads separately. Empty text has none."""
        return [text] if text.tokens else []

    @abstractmethod
    def join_predictions(self, predictions: Sequence[A]) -> A:
        """Combine the `predictions` for the segments of one text."""

    def complete_prediction(self, text: Text, prediction: A) -> A:
        """Return `prediction` with the labels that are computed from the tokens of its `text`."""
        return prediction

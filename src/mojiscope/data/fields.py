"""Fields: the only code between a model's strings and its tensors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import torch

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.data.factorization import TokenFactorizer
from mojiscope.data.vocabulary import Vocabulary
lazy from mojiscope.data.encoded_dataset import Column

type TorchDevice = torch.device  # evaluated lazily; in a dataclass field it would import PyTorch
type Labels = dict[str, list[Any]]
"""For each kind of label, such as `heads`, one value a word."""


@dataclass(frozen=True)
class EncodingContext:
    """What the fields share during one call that encodes texts."""

    device: TorchDevice
    use_cache: bool = False
    """Whether the texts are a corpus, whose vectors are worth keeping on disk."""
    factorizer: TokenFactorizer = field(default_factory=TokenFactorizer, compare=False)


class InputField(ABC):
    """Encodes what some channels read of a text, and builds the module that embeds it."""

    name: str
    """The key in `Batch.inputs`, and the name of the field's main channel."""

    def get_channel_names(self) -> list[str]:
        """Return the channels whose symbols `encode` reads."""
        return [self.name]

    @abstractmethod
    def encode(self, texts: Sequence[Text], context: EncodingContext) -> Column:
        """Encode every token of `texts`."""

    @abstractmethod
    def build_channel(self) -> Any:
        """Return a `Channel` with random weights that embeds this field's tensors."""


class TargetField(ABC):
    """One kind of label on words: reads, encodes, decodes and writes it, and builds its head."""

    name: str
    """The key in `Annotation.confidence`, and the name of the head's weights."""
    confidence_key: str
    """The key in MISC under which `predict` writes each word's probability."""
    label_keys: tuple[str, ...]
    """The keys in `Annotation.labels` and in `Batch.targets`."""
    columns: tuple[str, ...]
    """The columns of a sentence that `write` sets."""

    @abstractmethod
    def read(self, sentence: Sentence) -> Labels:
        """Return the gold labels of `sentence`."""

    def check_labels(self, annotations: Sequence[Annotation], source: str) -> None:
        """Refuse the gold `annotations` of a whole split, named `source`, if they are unusable."""
        return

    @abstractmethod
    def write(self, sentence: Sentence, annotation: Annotation) -> None:
        """Set this field's `columns` of `sentence` from `annotation`."""

    @abstractmethod
    def collect_labels(self, annotations: Sequence[Annotation]) -> dict[str, list[str]]:
        """Return the label sets of the training `annotations`, for `Vocabulary.labels`."""

    @abstractmethod
    def encode(self, labels: Labels, vocabulary: Vocabulary) -> Mapping[str, list[int]]:
        """Map `labels` to the ids that the head is trained on."""

    @abstractmethod
    def decode(self, label_ids: Mapping[str, list[int]], vocabulary: Vocabulary) -> Labels:
        """Map the head's `label_ids` back to labels."""

    @abstractmethod
    def format_labels(self, text: Text, annotation: Annotation) -> list[str]:
        """Return each word's label as `explain` shows it."""

    @abstractmethod
    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Any:
        """Return a `Head` with random weights, for word states of `input_size`."""

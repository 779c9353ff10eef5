"""The target fields from which token-level tasks are composed."""

from collections.abc import Mapping, Sequence

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.data.fields import Labels, TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
lazy from mojiscope.models.heads.head import Head
lazy from mojiscope.models.heads.softmax import SoftmaxHead


class TagField(TargetField):
    """One tag per word, from `column`: a column of CoNLL-U, or a key of MISC.

    A missing UPOS is an error, whose message ends with `missing_advice`. In any other column, `_`
    is an ordinary tag.
    """

    confidence_key = "TagProb"

    def __init__(self, column: str, name: str = "tags", missing_advice: str = "") -> None:
        self.name = name
        self.label_keys = (name,)
        self.columns = (column,)
        self._column = column
        self._missing_advice = missing_advice

    def read(self, sentence: Sentence) -> Labels:
        if self._column == "upos":
            return {self.name: sentence.require_column(self._column, self._missing_advice)}
        return {self.name: sentence.get_column(self._column)}

    def check_labels(self, annotations: Sequence[Annotation], source: str) -> None:
        if all(tag == "_" for annotation in annotations for tag in annotation.labels[self.name]):
            raise UserError(
                f"No word in {source} has a value for {self._column}. "
                "The column can be upos, xpos, feats, a key of MISC, or a name in global.columns."
            )

    def write(self, sentence: Sentence, annotation: Annotation) -> None:
        sentence.set_column(self._column, annotation.labels[self.name])

    def collect_labels(self, annotations: Sequence[Annotation]) -> dict[str, list[str]]:
        return {self.name: sorted({*annotation.labels[self.name] for annotation in annotations})}

    def encode(self, labels: Labels, vocabulary: Vocabulary) -> dict[str, list[int]]:
        return {self.name: encode_labels(labels[self.name], vocabulary.labels[self.name])}

    def decode(self, label_ids: Mapping[str, list[int]], vocabulary: Vocabulary) -> Labels:
        return {self.name: decode_labels(label_ids[self.name], vocabulary.labels[self.name])}

    def format_labels(self, text: Text, annotation: Annotation) -> list[str]:
        return annotation.labels[self.name]

    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Head:
        return SoftmaxHead(input_size, len(vocabulary.labels[self.name]), self.name)


def encode_labels(labels: Sequence[str], label_set: Sequence[str]) -> list[int]:
    """Return the index in `label_set` of each of `labels`."""
    label_ids = {label: index for index, label in enumerate(label_set)}
    return [label_ids[label] for label in labels]


def decode_labels(label_ids: Sequence[int], label_set: Sequence[str]) -> list[str]:
    """Return the label in `label_set` at each of `label_ids`."""
    return [label_set[index] for index in label_ids]

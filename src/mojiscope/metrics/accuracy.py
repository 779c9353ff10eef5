"""Tagging accuracy and attachment scores, as the CoNLL 2018 scorer defines them."""

from abc import abstractmethod
from collections.abc import Sequence
from operator import eq
from typing import Any, ClassVar

import numpy as np

from mojiscope.corpora.examples import Annotation
from mojiscope.metrics.metric import Metric, SentenceStatistics

_COLUMN_METRICS = {"upos": "UPOS", "xpos": "XPOS", "feats": "FEATS"}


class TokenAccuracy(Metric[Annotation]):
    """The percentage of words that are correct. `label_key` names the labels that it needs."""

    label_key: str
    signature: str

    @abstractmethod
    def compare_tokens(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> tuple[np.ndarray, list[str]]:
        """Return whether each word of `predictions` matches `gold`, and its gold label."""

    def applies_to(self, gold: Sequence[Annotation], predictions: Sequence[Annotation]) -> bool:
        return all(self.label_key in annotation.labels for annotation in (*gold, *predictions))

    def compute_statistics(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> SentenceStatistics:
        token_correct, token_labels = self.compare_tokens(gold, predictions)
        lengths = np.array([len(annotation.labels[self.label_key]) for annotation in gold])
        correct_counts = np.add.reduceat(token_correct, lengths.cumsum() - lengths, dtype=float)
        counts = np.stack([correct_counts, lengths], 1)
        return self.make_statistics(
            counts, self.signature, token_correct=token_correct, token_labels=token_labels
        )


class TagAccuracy(TokenAccuracy):
    """Exact match of the tags under `label_key`, which were read from `column`."""

    def __init__(self, column: str = "upos", label_key: str = "tags") -> None:
        self.label_key = label_key
        # Only the standard columns name the metric: a name such as NER would suggest span F1.
        self.name = _COLUMN_METRICS.get(column, "accuracy")
        self.signature = "words:gold"
        if column not in _COLUMN_METRICS:
            self.signature = f"column:{column}|words:gold"

    def compare_tokens(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> tuple[np.ndarray, list[str]]:
        gold_tags = _flatten_labels(gold, self.label_key)
        return _compare_labels(gold_tags, _flatten_labels(predictions, self.label_key)), gold_tags


class UnlabelledAttachment(TokenAccuracy):
    """UAS. Punctuation counts. `attach_roots` says that later roots were attached to the first."""

    name = "UAS"
    label_key = "heads"
    _SIGNATURE_SUFFIX: ClassVar[str] = ""

    def __init__(self, *, attach_roots: bool = False) -> None:
        roots_field = "|roots:attached" if attach_roots else ""
        self.signature = f"words:gold|punct:yes{roots_field}{self._SIGNATURE_SUFFIX}"

    def compare_tokens(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> tuple[np.ndarray, list[str]]:
        gold_heads = _flatten_labels(gold, "heads")
        is_attached = _compare_labels(gold_heads, _flatten_labels(predictions, "heads"))
        return is_attached, _get_universal_relations(gold)


class LabelledAttachment(UnlabelledAttachment):
    """LAS: the head and the relation are correct. The subtypes of relations do not count."""

    name = "LAS"
    _SIGNATURE_SUFFIX = "|subtypes:no"

    def compare_tokens(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> tuple[np.ndarray, list[str]]:
        is_attached, gold_relations = super().compare_tokens(gold, predictions)
        is_labelled = _compare_labels(gold_relations, _get_universal_relations(predictions))
        return is_attached & is_labelled, gold_relations


def _flatten_labels(annotations: Sequence[Annotation], key: str) -> list[Any]:
    return [*annotation.labels[key] for annotation in annotations]


def _get_universal_relations(annotations: Sequence[Annotation]) -> list[str]:
    return [relation.partition(":")[0] for relation in _flatten_labels(annotations, "relations")]


def _compare_labels(gold: list[Any], predicted: list[Any]) -> np.ndarray:
    return np.fromiter(map(eq, gold, predicted, strict=True), bool)

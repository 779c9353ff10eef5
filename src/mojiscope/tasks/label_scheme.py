"""How the labels of a pretrained classifier become a task's predictions.

A *class* is what a user renames: a tag, a sentence's label, or an entity type without its prefix.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from mojiscope.corpora.examples import Annotation, Label, Text
from mojiscope.metrics.breakdown import Breakdown, GroupKey, SentenceBreakdown, WordBreakdown
from mojiscope.pretrained.classifier_source import HeadClass

type CountSubwords = Callable[[str], int]

_MAX_SUBWORD_COUNT = 4
_SUBWORDS_PER_WORD_BANDS = [(2.0, "2+"), (1.5, "1.5-2"), (1.25, "1.25-1.5"), (0.0, "under 1.25")]


def get_subword_band(subword_count: int) -> GroupKey:
    """Return the group of a word that takes `subword_count` subwords."""
    if subword_count >= _MAX_SUBWORD_COUNT:
        return _MAX_SUBWORD_COUNT, f"{_MAX_SUBWORD_COUNT}+"
    return subword_count, str(subword_count)


class LabelScheme[A](ABC):
    """Converts between labels and the targets `A` of a task."""

    head_class: ClassVar[HeadClass]
    """The kind of classifier that performs the task."""
    has_prefixes: ClassVar[bool] = False
    """Whether labels have a fixed form, by which a model of the task can be recognized."""
    mapping_advice: ClassVar[str] = ""
    """Ends a message about labels that differ."""

    def accepts_label(self, label: str) -> bool:
        """Return whether a model of this task can have `label`."""
        return True

    def get_classes(self, labels: Iterable[str]) -> set[str]:
        """Return the classes that `labels` name."""
        return set(labels)

    def rename_label(self, label: str, new_names: Mapping[str, str]) -> str:
        """Return `label` under `new_names`, whose keys are labels or classes."""
        return new_names.get(label, label)

    @abstractmethod
    def list_labels(self, target: A) -> Sequence[str]:
        """Return the labels of `target`."""

    @abstractmethod
    def rename_target(self, target: A, new_names: Mapping[str, str]) -> A:
        """Return `target` with `rename_label` applied to each of its labels."""

    @abstractmethod
    def build_prediction(self, probabilities: np.ndarray, labels: Sequence[str]) -> A:
        """Choose among `labels` by `probabilities` (decision_count, label_count).

        A row of zeros means that the model could not read that word or sentence.
        """

    @abstractmethod
    def build_subword_breakdown(self, count_subwords: CountSubwords) -> Breakdown[A]:
        """Return the breakdown by the number of subwords that a word takes."""


class TagScheme(LabelScheme[Annotation]):
    """One tag for each word."""

    head_class = "ForTokenClassification"
    missing_tag: ClassVar[str] = "_"
    """The tag of a word that the tokenizer deletes."""

    def list_labels(self, target: Annotation) -> list[str]:
        return target.labels["tags"]

    def rename_target(self, target: Annotation, new_names: Mapping[str, str]) -> Annotation:
        tags = [self.rename_label(tag, new_names) for tag in target.labels["tags"]]
        return replace(target, labels={**target.labels, "tags": tags})

    def build_prediction(self, probabilities: np.ndarray, labels: Sequence[str]) -> Annotation:
        confidences = probabilities.max(1).tolist()
        tags = [
            labels[index] if confidence else self.missing_tag
            for index, confidence in zip(probabilities.argmax(1).tolist(), confidences, strict=True)
        ]
        return Annotation({"tags": tags}, {"tags": confidences})

    def build_subword_breakdown(self, count_subwords: CountSubwords) -> Breakdown[Annotation]:
        return WordBreakdown(lambda word, count, label: get_subword_band(count_subwords(word)))


class SentenceLabelScheme(LabelScheme[Label]):
    """One label for each sentence."""

    head_class = "ForSequenceClassification"

    def list_labels(self, target: Label) -> list[str]:
        return [target.name]

    def rename_target(self, target: Label, new_names: Mapping[str, str]) -> Label:
        return replace(target, name=self.rename_label(target.name, new_names))

    def build_prediction(self, probabilities: np.ndarray, labels: Sequence[str]) -> Label:
        (row,) = probabilities
        probability_by_label = dict.fromkeys(labels, 0.0)
        for label, probability in zip(labels, row.tolist(), strict=True):
            probability_by_label[label] += probability  # a mapping can merge labels
        return Label(labels[row.argmax()] if row.any() else "", probability_by_label)

    def build_subword_breakdown(self, count_subwords: CountSubwords) -> Breakdown[Label]:
        def get_group(text: Text, training_counts: Mapping[str, int]) -> GroupKey:
            mean_count = sum(map(count_subwords, text.tokens)) / max(1, len(text.tokens))
            minimum, name = next(band for band in _SUBWORDS_PER_WORD_BANDS if mean_count >= band[0])
            return round(100 * minimum), f"{name} per word"

        return SentenceBreakdown(get_group)

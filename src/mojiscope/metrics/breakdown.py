"""Breakdowns: a metric's statistics, split among groups of words, sentences or other units.

A task declares its breakdowns in `Task.get_breakdowns`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mojiscope.corpora.examples import Text
from mojiscope.metrics.metric import Counts, GroupStatistics, Metric, SentenceStatistics

type GroupKey = tuple[int, str]
"""A group's sort key and name."""
type WordGrouping = Callable[[str, int, str], GroupKey]
"""Maps a word, its training count and its gold label to its group."""
type SentenceGrouping = Callable[[Text, Mapping[str, int]], GroupKey]
"""Maps a sentence and the training count of each token to its group."""
type Splitter[A] = Callable[[Sequence[A], SentenceStatistics], list[GroupStatistics]]
"""Maps the predictions for a test set, and a metric's statistics of them, to the statistics of
each group, in display order. It returns no group if it does not apply to the metric."""


@dataclass(frozen=True)
class BreakdownData[A]:
    """The unprobed test set that a breakdown splits."""

    texts: Sequence[Text]
    gold: Sequence[A]
    training_counts: Mapping[str, int]
    """The training count of each token, as the model looks it up. An unknown token is absent."""
    training_labels: Mapping[str, Sequence[str]] = frozendict()
    """The model's `Vocabulary.labels`."""


class Breakdown[A](ABC):
    """A way to split a test set, with targets `A`, into groups."""

    is_recorded: bool = True
    """Whether a study keeps it. If so, its groups are few, and their names are not corpus text."""
    is_default: bool = False
    """Whether `influence` reports it when no breakdown is named."""

    @abstractmethod
    def build_splitter(self, data: BreakdownData[A]) -> Splitter[A]:
        """Return the function that splits each evaluation of `data`, probed or not."""


def make_group(
    name: str, size: int, unit: str, counts: Counts, statistics: SentenceStatistics
) -> GroupStatistics:
    """Return the group `name`, which has `size` gold `unit`s.

    `counts` is the group's part of `statistics.counts`, and has the same shape.
    """
    group_statistics = SentenceStatistics(
        statistics.metric, statistics.formula, np.asarray(counts, float), statistics.signature
    )
    return GroupStatistics(name, size, unit, group_statistics)


@dataclass(frozen=True)
class WordBreakdown[A](Breakdown[A]):
    """Splits a metric that judges each word, by the `grouping` of the words."""

    grouping: WordGrouping
    is_recorded: bool = True

    def build_splitter(self, data: BreakdownData[A]) -> Splitter[A]:
        words = [*text.tokens for text in data.texts]
        sentence_count = len(data.texts)
        sentence_lengths = [len(text.tokens) for text in data.texts]
        sentence_indices = np.arange(sentence_count).repeat(sentence_lengths)

        @cache
        def get_group(word: str, label: str) -> GroupKey:
            return self.grouping(word, data.training_counts.get(word, 0), label)

        @cache
        def build_masks(labels: tuple[str, ...]) -> dict[str, np.ndarray]:
            return _build_group_masks(list(map(get_group, words, labels, strict=True)))

        def split(_: Sequence[A], statistics: SentenceStatistics) -> list[GroupStatistics]:
            if statistics.token_correct is None or statistics.token_labels is None:
                return []
            groups = []
            for name, mask in build_masks(tuple(statistics.token_labels)).items():
                indices = sentence_indices[mask]
                correct = np.bincount(indices, statistics.token_correct[mask], sentence_count)
                word_counts = np.bincount(indices, minlength=sentence_count)
                counts = np.stack([correct, word_counts], 1)
                groups.append(make_group(name, len(indices), "words", counts, statistics))
            return groups

        return split


@dataclass(frozen=True)
class SentenceBreakdown[A](Breakdown[A]):
    """Splits any main metric, and also `other_metrics`, by the `grouping` of the sentences."""

    grouping: SentenceGrouping
    other_metrics: Sequence[Metric[A]] = ()

    def build_splitter(self, data: BreakdownData[A]) -> Splitter[A]:
        keys = [self.grouping(text, data.training_counts) for text in data.texts]
        split_metric = split_by_sentence(keys)

        def split(predictions: Sequence[A], main: SentenceStatistics) -> list[GroupStatistics]:
            groups = split_metric(predictions, main)
            for metric in self.other_metrics:
                if metric.name != main.metric and metric.applies_to(data.gold, predictions):
                    statistics = metric.compute_statistics(data.gold, predictions)
                    groups += split_metric(predictions, statistics)
            return groups

        return split


def split_by_sentence(keys: Sequence[GroupKey]) -> Splitter[Any]:
    """Return a splitter that puts each sentence in the group of its entry in `keys`."""
    masks = _build_group_masks(keys)

    def split(_: Sequence[Any], statistics: SentenceStatistics) -> list[GroupStatistics]:
        groups = []
        for name, mask in masks.items():
            counts = np.where(mask[:, None], statistics.counts, 0)
            groups.append(make_group(name, int(mask.sum()), "sentences", counts, statistics))
        return groups

    return split


def _build_group_masks(keys: Sequence[GroupKey]) -> dict[str, np.ndarray]:
    """Return a boolean mask over `keys` for each group's name, in the order of the sort keys."""
    indices_by_key = {key: index for index, key in enumerate(sorted(set(keys)))}
    group_indices = np.array([indices_by_key[key] for key in keys])
    return {name: group_indices == index for (_, name), index in indices_by_key.items()}


def align_groups(evaluations: Sequence[Sequence[GroupStatistics]]) -> list[list[GroupStatistics]]:
    """Return, for each group of any of `evaluations`, its statistics in every evaluation.

    A group that only some predictions create has zero counts in the other evaluations.
    """
    indexed = [{group.key: group for group in groups} for groups in evaluations]
    all_groups = {key: group for groups in indexed for key, group in groups.items()}
    aligned = []
    for key, group in all_groups.items():
        zeros = np.zeros_like(group.statistics.counts)
        empty_group = make_group(group.name, group.size, group.unit, zeros, group.statistics)
        aligned.append([groups.get(key, empty_group) for groups in indexed])
    return aligned

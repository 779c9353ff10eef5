"""The interface of a metric, and its statistics for each sentence, which can be resampled."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mojiscope.corpora.examples import get_cluster
from mojiscope.stats.bootstrap import (
    NO_CLUSTER,
    Integers,
    SamplingUnits,
    hash_clusters,
    resample_totals,
)
from mojiscope.stats.seeds import RunSample

type Counts = NDArray[np.float64]


class Formula(ABC):
    """Computes a score from counts that were summed over sentences."""

    formula_name: ClassVar[str]
    """The key in the registry of metrics, which saved statistics refer to."""
    higher_is_better: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def compute_scores(totals: Counts) -> Counts:
        """Return a score for each row of `totals` (row_count, statistic_count)."""


class Metric[A](Formula):
    """Compares predictions of type `A` with gold targets.

    By default, a sentence has a numerator and a denominator, and the score is their percentage.
    """

    name: str
    """The display name in tables."""
    formula_name: ClassVar[str] = "accuracy"

    @abstractmethod
    def compute_statistics(self, gold: Sequence[A], predictions: Sequence[A]) -> SentenceStatistics:
        """Count each sentence of `predictions` against `gold`, and call `make_statistics`."""

    def applies_to(self, gold: Sequence[A], predictions: Sequence[A]) -> bool:
        """Return whether `gold` and `predictions` have the labels that this metric needs."""
        return True

    def get_variant(self, gold: Sequence[A]) -> str:
        """Return the non-default options with which `gold` is scored, joined by `|`."""
        return ""

    def make_statistics(
        self, counts: Any, signature: str = "", **token_fields: Any
    ) -> SentenceStatistics:
        """Wrap `counts` (sentence_count, statistic_count), whose options `signature` lists.

        `token_fields` may set `token_correct` and `token_labels`.
        """
        full_signature = f"{self.name}|{signature}" if signature else self.name
        counts = np.asarray(counts, float)
        return SentenceStatistics(self.name, type(self), counts, full_signature, **token_fields)

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return 100 * totals[:, 0] / np.maximum(totals[:, 1], 1)


@dataclass(frozen=True)
class SentenceStatistics:
    """One metric on one test set."""

    metric: str
    formula: type[Formula]
    counts: Counts
    """(sentence_count, statistic_count)"""
    signature: str = ""
    token_correct: np.ndarray | None = None
    """For a token-level metric, whether each word is correct."""
    token_labels: list[str] | None = None
    """For a token-level metric, each word's gold label."""
    breakdowns: Mapping[str, list[GroupStatistics]] = frozendict()
    """The groups of each breakdown that was requested, by its name."""
    cluster_ids: Integers | None = None
    """(sentence_count,): sentences with the same ID are resampled together."""

    def with_clusters(self, gold: Sequence[object]) -> SentenceStatistics:
        """Return a copy with the clusters of the targets `gold`, if `counts` has a row for each."""
        if len(gold) != len(self.counts):
            return self
        return replace(self, cluster_ids=hash_clusters(list(map(get_cluster, gold))))

    @property
    def score(self) -> float:
        return float(self.formula.compute_scores(self.counts.sum(0, keepdims=True))[0])

    @property
    def signed_score(self) -> float:
        """The score, negated if lower is better."""
        return self.score if self.formula.higher_is_better else -self.score


@dataclass(frozen=True)
class GroupStatistics:
    """One metric on one group of a breakdown."""

    name: str
    size: int
    """The number of gold units in the group."""
    unit: str
    """What `size` counts, in the plural: `words`, for example."""
    statistics: SentenceStatistics
    """It has a row for every sentence of the test set, which is zero outside the group."""

    @property
    def key(self) -> tuple[str, str]:
        """The metric and the name, which identify the group within its breakdown."""
        return self.statistics.metric, self.name


def concatenate_statistics(folds: Sequence[SentenceStatistics]) -> SentenceStatistics:
    """Return the counts and the clusters of `folds` as those of one test set."""
    cluster_ids = [
        np.full(len(fold.counts), NO_CLUSTER) if fold.cluster_ids is None else fold.cluster_ids
        for fold in folds
    ]
    counts = np.vstack([fold.counts for fold in folds])
    first = folds[0]
    return SentenceStatistics(
        first.metric,
        first.formula,
        counts,
        first.signature,
        cluster_ids=np.concatenate(cluster_ids),
    )


def resample_scores(*systems: Sequence[SentenceStatistics]) -> list[RunSample]:
    """Return the scores of the runs of each of `systems`, on shared resamples of one test set.

    Clusters are resampled if any run has them: a record that was saved earlier may lack them.
    """
    runs = [*system for system in systems]
    candidates = [SamplingUnits.from_clusters(len(run.counts), run.cluster_ids) for run in runs]
    units = min(candidates, key=lambda candidate: candidate.count)
    totals = iter(resample_totals([units.sum_counts(run.counts) for run in runs]))
    samples = []
    for system in systems:
        scores = np.array([run.score for run in system])
        resampled = np.array([run.formula.compute_scores(next(totals)) for run in system])
        samples.append(RunSample(scores, resampled, units))
    return samples

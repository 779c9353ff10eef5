"""The bootstrap over a test set's sentences, or over clusters of them such as documents."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
lazy from scipy import special

type Array = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Interval = tuple[float, float]

RESAMPLE_COUNT = 1000
UNBOUNDED: Interval = (-math.inf, math.inf)
"""An interval that excludes no value."""
NO_CLUSTER = -1
"""The cluster ID of a sentence that is resampled alone."""
MIN_CLUSTER_COUNT = 5
"""Fewer effective clusters cannot estimate a variance, so sentences are resampled instead."""
_MAX_INDICES_PER_CHUNK = 2**20


def hash_clusters(names: Sequence[str | None]) -> Integers | None:
    """Return an ID for each of the cluster `names`, or None if all are None.

    An ID depends only on its name, so the IDs of several folds can be concatenated.
    """
    if all(name is None for name in names):
        return None
    cluster_ids = [NO_CLUSTER if name is None else zlib.crc32(name.encode()) for name in names]
    return np.array(cluster_ids, np.int64)


@dataclass(frozen=True)
class SamplingUnits:
    """The parts of a test set that are resampled as independent: sentences, or clusters."""

    count: int
    effective_count: float
    """The number of equal-sized units whose mean has the same variance (Kish 1965)."""
    indices: Integers | None = field(default=None, repr=False, compare=False)
    """The unit of each sentence, or None if each sentence is a unit."""

    @classmethod
    def from_clusters(cls, sentence_count: int, cluster_ids: Integers | None) -> SamplingUnits:
        """Group `sentence_count` sentences by `cluster_ids`, unless the clusters are too few."""
        sentences = cls(sentence_count, sentence_count)
        if cluster_ids is None:
            return sentences
        keys = np.where(cluster_ids == NO_CLUSTER, -1 - np.arange(sentence_count), cluster_ids)
        _, first_sentences, inverse = np.unique(keys, return_index=True, return_inverse=True)
        # Number the units by first occurrence, so that their names do not affect the resamples.
        indices = first_sentences.argsort().argsort()[inverse]
        sizes = np.bincount(indices)
        effective_count = sentence_count**2 / float(sizes @ sizes)
        if effective_count < MIN_CLUSTER_COUNT or len(sizes) == sentence_count:
            return sentences
        return cls(len(sizes), effective_count, indices)

    @property
    def is_clustered(self) -> bool:
        return self.indices is not None

    def describe(self) -> str:
        """Return a noun phrase such as `500 test sentences`."""
        noun = "documents or other clusters of test sentences"
        return f"{self.count:,} {noun if self.is_clustered else 'test sentences'}"

    def sum_counts(self, counts: Array) -> Array:
        """Sum the rows of `counts` (sentence_count, statistic_count) within each unit."""
        if self.indices is None:
            return counts
        totals = np.zeros((self.count, counts.shape[1]))
        np.add.at(totals, self.indices, counts)
        return totals


def resample_totals(counts: Sequence[Array]) -> list[Array]:
    """Return the column sums of each matrix in `counts`, for each resample of its rows.

    Each matrix is (unit_count, statistic_count), and each result is (RESAMPLE_COUNT,
    statistic_count). All matrices and all calls use the same resamples, so results are paired.
    """
    unit_count = len(counts[0])
    joined_counts = np.hstack(counts)
    rng = np.random.default_rng(0)
    chunk_size = max(1, _MAX_INDICES_PER_CHUNK // unit_count)
    totals = []
    for start in range(0, RESAMPLE_COUNT, chunk_size):
        resample_count = min(chunk_size, RESAMPLE_COUNT - start)
        indices = rng.integers(unit_count, size=(resample_count, unit_count))
        # With an offset for each resample, one bincount counts all of them.
        indices += unit_count * np.arange(resample_count)[:, None]
        frequencies = np.bincount(indices.ravel(), minlength=indices.size).reshape(indices.shape)
        totals.append(frequencies.astype(float) @ joined_counts)
    column_ends = np.cumsum([matrix.shape[1] for matrix in counts])
    return np.hsplit(np.vstack(totals), column_ends[:-1])


def compute_percentile_interval(resampled: Array, units: SamplingUnits) -> Interval:
    """Return the 95% percentile interval of a statistic that was `resampled` over `units`.

    Clusters are often few, so their interval is expanded to the width of a t interval.
    """
    low, median, high = map(float, np.percentile(resampled, [2.5, 50, 97.5]))
    if not units.is_clustered:
        return low, high
    degrees_of_freedom = units.effective_count - 1
    quantile_ratio = special.stdtrit(degrees_of_freedom, 0.975) / special.ndtri(0.975)
    expansion = float(quantile_ratio) * math.sqrt(units.effective_count / degrees_of_freedom)
    return median + expansion * (low - median), median + expansion * (high - median)

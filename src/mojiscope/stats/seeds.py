"""The estimator of every mean and difference over training seeds and test sentences.

Runs and sentences are crossed random effects. The variance between runs and the bootstrap variance
both contain the run × sentence interaction, so it is estimated separately and counted once.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mojiscope.stats.bootstrap import Array, SamplingUnits
from mojiscope.stats.estimate import ALPHA, Estimate, Verdict

ROUNDING_TOLERANCE = 1e-10
"""A smaller difference between means, or a smaller standard error, is floating-point error."""
_MAX_PROJECTED_SEED_COUNT = 10**6


@dataclass(frozen=True)
class RunSample:
    """One quantity, such as a score, for each independent run of one system."""

    values: Array
    """(run_count,)"""
    resampled: Array
    """(run_count, resample_count), on resamples that all runs and systems share."""
    units: SamplingUnits
    max_change: float = 100.0
    """How far a value moves if every sentence goes from right to wrong: 100 for a percentage."""


@dataclass(frozen=True)
class _SystemVariance:
    """The variances of one run of a system. Both are 0 if `run_count` is 1."""

    run_count: int
    between_runs: float
    interaction: float


@dataclass(frozen=True)
class VarianceComponents:
    """The sources of an estimate's variance."""

    systems: tuple[_SystemVariance, ...]
    test_set: float
    """The variance from sampling the test set, which more runs do not reduce."""
    units: SamplingUnits

    def compute_error(self) -> tuple[float, float]:
        """Return the standard error, and its degrees of freedom by Satterthwaite's method."""
        if not math.isfinite(self.test_set):
            return math.inf, math.inf
        seed_variance = sum(system.between_runs / system.run_count for system in self.systems)
        interaction = sum(system.interaction / system.run_count for system in self.systems)
        variance = max(seed_variance, interaction) + self.test_set
        denominator = (variance - seed_variance) ** 2 / (self.units.effective_count - 1)
        for system in self.systems:
            if system.run_count > 1:
                mean_variance = system.between_runs / system.run_count
                denominator += mean_variance**2 / (system.run_count - 1)
        return math.sqrt(variance), variance**2 / denominator if denominator else math.inf


@dataclass(frozen=True)
class SeedEstimate(Estimate):
    """An estimate over seeds and test sentences."""

    components: VarianceComponents
    is_fixed: bool = False
    """Whether the systems are given models, which no other seed could change."""

    @property
    def seed_count(self) -> int:
        """The smallest number of runs that a system has."""
        return min(system.run_count for system in self.components.systems)

    @property
    def covers_seeds(self) -> bool:
        """Whether every system has several runs. The interval is conditional on a single run."""
        return self.seed_count > 1

    def get_verdict(self, adjusted_p_value: float, equivalence_margin: float | None) -> Verdict:
        """Return `inconclusive` if another seed could change a system that has one run."""
        if not (self.covers_seeds or self.is_fixed):
            return "inconclusive"
        return super().get_verdict(adjusted_p_value, equivalence_margin)

    def project_half_width(self, seed_count: int) -> float:
        """Return the expected `half_width` with `seed_count` runs of each system."""
        systems = (replace(system, run_count=seed_count) for system in self.components.systems)
        components = replace(self.components, systems=tuple(systems))
        return Estimate(self.value, *components.compute_error()).half_width

    @property
    def min_half_width(self) -> float:
        """The `half_width` that remains with any number of seeds."""
        return self.project_half_width(_MAX_PROJECTED_SEED_COUNT)

    def count_required_seeds(self, half_width: float) -> int | None:
        """Return the runs per system that give `half_width`, or None if no number does."""
        if not self.min_half_width <= half_width:
            return None
        seed_counts = range(2, _MAX_PROJECTED_SEED_COUNT + 1)
        index = bisect_left(
            seed_counts, True, key=lambda count: self.project_half_width(count) <= half_width
        )
        return seed_counts[index]


def estimate_contrast(samples: Sequence[RunSample], weights: Sequence[float]) -> SeedEstimate:
    """Estimate the sum of the means of `samples`, each multiplied by its entry of `weights`.

    `samples` must have independent runs on one test set. If runs are paired by seed, combine them
    into one sample instead. A resample that is not finite makes the estimate unbounded.
    """
    pairs = list(zip(samples, weights, strict=True))
    value = float(sum(weight * sample.values.mean() for sample, weight in pairs))
    if abs(value) < ROUNDING_TOLERANCE:
        value = 0.0
    units = samples[0].units
    if units.count < 2 or not all(np.isfinite(sample.resampled).all() for sample in samples):
        systems = tuple(_SystemVariance(len(sample.values), 0, 0) for sample in samples)
        return SeedEstimate(value, math.inf, math.inf, VarianceComponents(systems, math.inf, units))

    # The bootstrap underestimates a variance by a factor of (n - 1) / n.
    correction = units.effective_count / (units.effective_count - 1)
    systems = tuple(_estimate_variance(sample, weight, correction) for sample, weight in pairs)
    contrasts = np.sum([weight * sample.resampled.mean(0) for sample, weight in pairs], axis=0)
    interaction = sum(system.interaction / system.run_count for system in systems)
    test_set_variance = max(0.0, correction * float(contrasts.var()) - interaction)
    components = VarianceComponents(systems, test_set_variance, units)
    return SeedEstimate(value, *components.compute_error(), components)


def estimate_mean(sample: RunSample) -> SeedEstimate:
    """Estimate the mean of `sample`, a score. For a change in a score, use `estimate_effect`."""
    return estimate_contrast([sample], [1])


def estimate_effect(sample: RunSample) -> SeedEstimate:
    """Estimate the mean of `sample`, a paired change such as an influence or a slope."""
    return _correct_zero_variance(estimate_mean(sample), sample.max_change)


def estimate_difference(sample: RunSample, baseline: RunSample) -> SeedEstimate:
    """Estimate the mean of `sample` minus that of `baseline`."""
    estimate = estimate_contrast([sample, baseline], [1, -1])
    return _correct_zero_variance(estimate, sample.max_change)


def _correct_zero_variance(estimate: SeedEstimate, max_change: float) -> SeedEstimate:
    """Return the effect `estimate`, with a wider interval if a variance of 0 would overstate it.

    The bootstrap cannot draw a kind of sentence that the test set lacks. If no unit has an effect,
    a share of up to about 3.7 / n of all units still can (the Clopper-Pearson bound), each of up to
    `max_change`. An equal effect in all units is unbounded if a sign test could not detect it.
    """
    if estimate.standard_error >= ROUNDING_TOLERANCE:
        return estimate
    units = estimate.components.units
    if estimate.value == 0:
        max_share = 1 - (ALPHA / 2) ** (1 / units.effective_count)
        t_quantile = Estimate(0, 1, units.effective_count - 1).half_width
        variance = (max_change * max_share / t_quantile) ** 2
    elif 0.5**units.count >= ALPHA / 2:
        variance = math.inf
    else:
        return estimate
    components = replace(estimate.components, test_set=variance)
    return SeedEstimate(estimate.value, *components.compute_error(), components)


def _estimate_variance(sample: RunSample, weight: float, correction: float) -> _SystemVariance:
    """Return the variances of `weight` times a run. `correction` scales the bootstrap variance."""
    run_count = len(sample.values)
    if run_count == 1:
        return _SystemVariance(run_count, 0, 0)
    residuals = sample.resampled - sample.resampled.mean(1, keepdims=True)
    return _SystemVariance(
        run_count,
        between_runs=weight**2 * float(sample.values.var(ddof=1)),
        interaction=weight**2 * correction * float(residuals.var(0, ddof=1).mean()),
    )

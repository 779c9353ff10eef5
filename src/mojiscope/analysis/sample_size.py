"""The seeds and the CPU time that a given precision needs, projected from the finished runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mojiscope.analysis.aggregation import SeedAggregate
from mojiscope.analysis.comparisons import Comparison
from mojiscope.analysis.results import StudyResults
from mojiscope.stats.seeds import SeedEstimate
from mojiscope.studies.manifest import Block

type Status = Literal["reached", "needs seeds", "needs test data", "unknown"]


class PrimaryEstimate(NamedTuple):
    """An estimate that `target_half_width` applies to."""

    block: Block
    split: str
    quantity: str
    estimate: SeedEstimate


@dataclass(frozen=True)
class SeedRequirement:
    """What one 95% interval needs to have a half-width of at most `target_half_width`."""

    corpus: str
    task: str
    split: str
    quantity: str
    """A difference between variants, or an influence."""
    seeds: int
    half_width: float
    target_half_width: float
    status: Status
    """`unknown` with one seed, or with an unbounded interval."""
    min_half_width: float | None = None
    """The half-width that the test set leaves with any number of seeds."""
    required_seeds: int | None = None
    """None if no number of seeds suffices, or if that is unknown."""
    additional_cpu_seconds: float | None = None
    """The time to train the missing seeds, for every variant of this corpus and task."""


def list_primary_estimates(
    comparisons: Sequence[Comparison], aggregates: Sequence[SeedAggregate]
) -> Iterator[PrimaryEstimate]:
    """Yield the differences in `comparisons`, and the `aggregates` of blocks that have none."""
    compared_blocks = {comparison.cell.block for comparison in comparisons}
    for comparison in comparisons:
        if comparison.estimate and comparison.baseline_cell:
            cell = comparison.cell
            quantity = f"{comparison.metric}, {cell.variant} − {comparison.baseline_cell.variant}"
            yield PrimaryEstimate(cell.block, comparison.split, quantity, comparison.estimate)
    has_variants = len({row["variant"] for row, _ in aggregates}) > 1
    for row, estimate in aggregates:
        block = row["corpus"], row["task"]
        if estimate and block not in compared_blocks:
            quantity = f"influence of {row['channel']}, {row['probe']}"
            if has_variants:
                quantity += f", {row['variant']}"
            yield PrimaryEstimate(block, row["split"], quantity, estimate)


def compute_requirements(
    results: StudyResults, estimates: Sequence[PrimaryEstimate], half_width: float
) -> list[SeedRequirement]:
    """Return what each of `estimates` from `results` needs to reach `half_width`."""
    seed_costs = _compute_seed_costs(results)
    return [_compute_requirement(entry, half_width, seed_costs[entry.block]) for entry in estimates]


def _compute_requirement(
    entry: PrimaryEstimate, half_width: float, seed_cost: float
) -> SeedRequirement:
    """Return the requirement of `entry`. `seed_cost` is in CPU seconds."""
    estimate = entry.estimate
    seed_count = estimate.seed_count
    fields = (
        *entry.block,
        entry.split,
        entry.quantity,
        seed_count,
        estimate.half_width,
        half_width,
    )
    if not estimate.is_bounded or not (estimate.covers_seeds or estimate.is_fixed):
        return SeedRequirement(*fields, "unknown")
    if estimate.half_width <= half_width:
        return SeedRequirement(*fields, "reached", estimate.min_half_width, seed_count, 0)
    required_count = estimate.count_required_seeds(half_width)
    if required_count is None:
        return SeedRequirement(*fields, "needs test data", estimate.min_half_width)
    cpu_seconds = (required_count - seed_count) * seed_cost
    return SeedRequirement(
        *fields, "needs seeds", estimate.min_half_width, required_count, cpu_seconds
    )


def _compute_seed_costs(results: StudyResults) -> dict[Block, float]:
    """Return the CPU seconds to train one more seed of every variant, fold and ablation."""
    runs_by_seed: dict[tuple[Block, int], set[str]] = defaultdict(set)
    for cell in results.manifest.cells:
        runs_by_seed[cell.block, cell.seed].update([cell.run, *cell.without.values()])
    run_counts: dict[Block, int] = defaultdict(int)
    durations: dict[Block, list[float]] = defaultdict(list)
    for (block, _), runs in runs_by_seed.items():
        run_counts[block] = max(run_counts[block], len(runs))
        records = filter(None, map(results.records.get, runs))
        durations[block] += [record.training_seconds for record in records]
    return {
        block: run_counts[block] * sum(seconds) / max(1, len(seconds))
        for block, seconds in durations.items()
    }

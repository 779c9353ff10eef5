"""The sequential rule that adds seeds until a study's intervals are narrow enough.

It depends on the width of an interval and never on its position, since stopping at significance
inflates the false positive rate. The decision at n seeds reads the first n alone, so a resumed
study stops where an uninterrupted one does.
"""

from collections.abc import Iterator

from mojiscope.analysis.results import StudyResults
from mojiscope.analysis.study_analysis import StudyAnalysis
from mojiscope.logging import log
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.manifest import Block
from mojiscope.studies.plan import Plan


def iterate_rounds(plan: Plan, directory: StudyDirectory) -> Iterator[Plan]:
    """Yield growing parts of `plan`. The caller runs each in `directory` before taking the next.

    Each corpus and task gains one seed a round, until its intervals reach `target_half_width`, it
    has `max_seeds`, or one of its runs is unfinished.
    """
    seed_range = plan.spec.get_seed_range()
    seed_counts = {cell.block: seed_range.start for cell in plan.manifest.cells}
    previous_counts = None
    while True:
        for block in seed_counts:
            while seed_counts[block] + 1 in seed_range and _needs_seed(
                plan.select_seeds({block: seed_counts[block]}), block, directory
            ):
                seed_counts[block] += 1
        if seed_counts == previous_counts:
            return
        previous_counts = dict(seed_counts)
        yield plan.select_seeds(seed_counts)


def _needs_seed(plan: Plan, block: Block, directory: StudyDirectory) -> bool:
    """Return whether `plan`, a part of `block`, has finished with an interval that is too wide."""
    results = StudyResults(directory, plan.manifest)
    if not all(job.is_done(results.records.get(job.run_name)) for job in plan.jobs):
        return False
    estimates = [entry.estimate for entry in StudyAnalysis(results).primary_estimates]
    widest = max(estimates, key=lambda estimate: estimate.half_width, default=None)
    target = plan.spec.target_half_width
    if widest is None or target is None or widest.half_width <= target:
        return False
    log.info(
        "%s %s: with %d seeds the largest half-width is %.3g, and the target is %g.",
        *block,
        widest.seed_count,
        widest.half_width,
        target,
    )
    return True

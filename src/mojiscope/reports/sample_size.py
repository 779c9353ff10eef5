"""The seeds that a study's intervals need, as a table and as sentences."""

from collections.abc import Iterator, Sequence

from mojiscope.analysis.sample_size import SeedRequirement
from mojiscope.reports.formatted_table import FormattedTable


def build_requirement_table(requirements: Sequence[SeedRequirement]) -> FormattedTable:
    """Build a table with one row for each of `requirements`."""
    header = ["corpus", "task", "split", "quantity", "seeds", "half-width", "target", "limit"]
    header += ["status", "seeds needed", "more CPU hours"]
    rows = []
    for entry in requirements:
        seconds = entry.additional_cpu_seconds
        row: list[object] = [entry.corpus, entry.task, entry.split, entry.quantity, entry.seeds]
        row += [entry.half_width, entry.target_half_width, entry.min_half_width, entry.status]
        rows.append([*row, entry.required_seeds, None if seconds is None else seconds / 3600])
    note = (
        "Half-widths are of 95% intervals. The limit is the half-width that the test set leaves "
        "with any number of seeds. CPU hours are for training every variant of that corpus and "
        "task. These are projections from the variances so far, which few seeds estimate roughly."
    )
    return FormattedTable.from_values("Seeds needed", header, rows, note)


def describe_requirements(requirements: Sequence[SeedRequirement]) -> Iterator[str]:
    """Summarize `requirements`, which have one target, in a sentence for each status."""
    if not requirements:
        return
    target = f"a half-width of {requirements[0].target_half_width:.3g}"
    total = len(requirements)
    reached = [entry for entry in requirements if entry.status == "reached"]
    sentences = [f"Intervals that have reached {target}: {len(reached)} of {total}."]
    if reachable := [entry for entry in requirements if entry.status == "needs seeds"]:
        seed_count = max(entry.required_seeds or 0 for entry in reachable)
        sentences.append(f"About {seed_count:,} seeds would bring {len(reachable)} more to it.")
    if limited := [entry for entry in requirements if entry.status == "needs test data"]:
        limit = max(entry.min_half_width or 0 for entry in limited)
        sentences.append(
            f"No number of seeds brings {len(limited)} to it: the test set alone leaves up to "
            f"{limit:.3g}, so more test data is needed."
        )
    yield " ".join(sentences)

"""The detailed tables of a report, which have every task and probe whatever is selected."""

from collections.abc import Callable

from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.tables import checks, estimates, runs
from mojiscope.reports.view import StudyView

TABLE_BUILDERS: dict[str, Callable[[StudyView], FormattedTable]] = {
    "measures": estimates.build_measure_table,
    "comparisons": estimates.build_comparison_table,
    "all-slopes": estimates.build_slope_table,
    "noise-curves": estimates.build_curve_table,
    "breakdowns": estimates.build_breakdown_table,
    "group-differences": estimates.build_group_difference_table,
    "correlations": checks.build_correlation_table,
    "omissions": checks.build_omission_table,
    "seeds": checks.build_seed_table,
    "published": checks.build_published_table,
    "agreement": checks.build_agreement_table,
    "runs": runs.build_run_table,
    "data": runs.build_corpus_table,
    "settings": runs.build_settings_table,
    "left-out": runs.build_unfinished_table,
}
"""By the name of the table's files."""

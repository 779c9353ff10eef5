"""The statistics of a study that its report shows, each computed once."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mojiscope.analysis.aggregation import (
    MEASURE_COLUMNS,
    METRIC_COLUMNS,
    SeedAggregate,
    aggregate_seeds,
    build_summary,
)
from mojiscope.analysis.breakdowns import build_breakdown_table
from mojiscope.analysis.comparisons import Comparison, compare_variants
from mojiscope.analysis.group_differences import build_group_difference_table
from mojiscope.analysis.noise_curves import build_curve_table
from mojiscope.analysis.predictors import PredictorTest, run_predictor_tests
from mojiscope.analysis.published import Agreement, compute_agreement
from mojiscope.analysis.results import BENEFIT_PROBE, StudyResults
from mojiscope.analysis.sample_size import (
    PrimaryEstimate,
    SeedRequirement,
    compute_requirements,
    list_primary_estimates,
)
from mojiscope.analysis.slopes import Slope, estimate_slopes
from mojiscope.corpora import language_families
from mojiscope.studies.analysis_options import AnalysisOptions


@dataclass(frozen=True)
class StudyAnalysis:
    """The aggregates, correlations and comparisons of `results`, computed on first access."""

    results: StudyResults

    @cached_property
    def options(self) -> AnalysisOptions:
        """The study file's options for its statistics."""
        return self.results.manifest.get_analysis_options()

    @cached_property
    def aggregates(self) -> list[SeedAggregate]:
        """Each row of `summary`, with the estimate of its influence."""
        return aggregate_seeds(self.results)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each corpus, measure and metric, aggregated over seeds.

        It has a column for each of `options.predictor_columns`.
        """
        return build_summary(self.aggregates, self.results.manifest)

    @cached_property
    def measures(self) -> dict[str, pd.DataFrame]:
        """The rows of `summary` for each measure and metric, by a unique display name."""
        probed_rows = self.summary[self.summary["probe"] != ""]
        label_columns = ["task", *find_varying_columns(probed_rows, ["variant", "split"])]
        measures = {}
        for _, measure_rows in probed_rows.groupby(MEASURE_COLUMNS, sort=False):
            name = _format_measure_name(measure_rows.iloc[0], label_columns)
            metric_column = _find_metric_column(measure_rows)
            for _, rows in measure_rows.groupby(METRIC_COLUMNS, sort=False):
                suffix = f", {rows[metric_column].iloc[0]}" if metric_column else ""
                measures[name + suffix] = rows
        return measures

    @cached_property
    def measures_with_word_length(self) -> dict[str, pd.DataFrame]:
        """The rows of `measures` whose corpus has a mean word length."""
        return {
            name: rows.dropna(subset="mean_word_length")
            for name, rows in self.measures.items()
            if rows["mean_word_length"].notna().any()
        }

    @cached_property
    def predictor_tests(self) -> list[PredictorTest]:
        """The tests of each predictor column on each measure, overall and by script."""
        predictors = self.options.predictor_columns
        return run_predictor_tests(self.measures, predictors, self.options.rho, self.branches)

    @cached_property
    def agreements(self) -> dict[str, Agreement]:
        """The agreement of each measure with the values of Kurosawa and Yanaka."""
        agreements = {}
        for measure, rows in self.measures_with_word_length.items():
            if agreement := compute_agreement(rows, self.branches):
                agreements[measure] = agreement
        return agreements

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each variant's comparison with the baseline, on each test set."""
        return compare_variants(self.results)

    @cached_property
    def primary_estimates(self) -> list[PrimaryEstimate]:
        """The differences between variants, or the influences where no variants are compared."""
        return list(list_primary_estimates(self.comparisons, self.aggregates))

    @cached_property
    def seed_requirements(self) -> list[SeedRequirement]:
        """What each primary estimate needs for the precision that `options` ask for, if any."""
        half_width = self.options.get_half_width()
        if half_width is None:
            return []
        return compute_requirements(self.results, self.primary_estimates, half_width)

    @cached_property
    def breakdowns(self) -> pd.DataFrame:
        """One row for each corpus, measure and group of a recorded breakdown."""
        return build_breakdown_table(self.results)

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """Each variant's difference from the baseline, in each group of a recorded breakdown."""
        return build_group_difference_table(self.results)

    @cached_property
    def slopes(self) -> list[Slope]:
        """The slope of each measure within corpora, over each series of variants on a scale."""
        return estimate_slopes(self.results, self.branches)

    @cached_property
    def noise_curves(self) -> pd.DataFrame:
        """One row for each point of each curve of score against the rate of noise."""
        return build_curve_table(self.results)

    @cached_property
    def branches(self) -> dict[str, str]:
        """The branch of each language of the study, or an empty string if it is unknown."""
        branches = language_families.load_branches(self.results.manifest.branches)
        return {
            name: branches.get(language_families.identify_language(name), "")
            for name in self.summary["language"].unique()
        }


def find_varying_columns(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    """Return those of `columns` that have more than one value in `rows`."""
    return [column for column in columns if rows[column].nunique() > 1]


def _find_metric_column(rows: pd.DataFrame) -> str | None:
    """Return the column that distinguishes the metrics of `rows`, or None if there is only one."""
    signature_count = rows["signature"].nunique()
    if signature_count <= 1:
        return None
    return "metric" if rows["metric"].nunique() == signature_count else "signature"


def _format_measure_name(row: pd.Series, label_columns: list[str]) -> str:
    """Return a name such as `tagger, swap on chars`, which starts with `label_columns` of `row`."""
    labels = [row[column] for column in label_columns]
    preposition = "of" if row["probe"] == BENEFIT_PROBE else "on"
    return ", ".join([*labels, f"{row['probe']} {preposition} {row['channel']}"])

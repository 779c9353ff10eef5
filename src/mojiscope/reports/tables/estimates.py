"""The tables of every estimate of a study."""

from collections.abc import Sequence
from statistics import fmean, stdev

import pandas as pd

from mojiscope.analysis import published
from mojiscope.analysis.comparisons import Comparison
from mojiscope.analysis.results import Row
from mojiscope.reports.formatted_table import FormattedTable, format_p_value
from mojiscope.reports.noise_table import build_noise_table
from mojiscope.reports.precision import choose_decimals, format_interval, format_number
from mojiscope.reports.sections.section import get_interval
from mojiscope.reports.view import StudyView, list_rows
from mojiscope.stats.bootstrap import UNBOUNDED

_MODEL_COLUMNS = ["task", "variant", "split"]


def _list_labels(view: StudyView, row: Row, columns: Sequence[str]) -> list[object]:
    """Return the display name of the corpus of `row`, then its `columns`."""
    return [view.names[row["corpus"]], *(row[column] for column in columns)]


def _format_optional(value: float, decimals: int) -> str:
    return "" if pd.isna(value) else format_number(value, decimals)


def build_measure_table(view: StudyView) -> FormattedTable:
    """Build a table with one row for each corpus and measure of `view`."""
    summary = view.analysis.summary
    label_columns = [*_MODEL_COLUMNS, "channel", "probe", "metric"]
    if (summary.groupby("metric")["signature"].nunique() > 1).any():
        label_columns.append("signature")
    note = (
        f"Influence is the percentage by which the score {view.describe_worsening()}. SD is over "
        "seeds. The interval covers seeds and test sentences; with one seed, sentences only."
    )
    if (summary["influence"].isna() & (summary["probe"] != "")).any():
        note += " Influence is undefined where the score is 0."
    if (summary["low"] == UNBOUNDED[0]).any():
        note += (
            " An interval is uninformative if it contains 0 and spans 100 points or more, or if "
            "the score is 0 for a seed or for over 2.5% of the resamples, or if the test "
            "sentences are too few."
        )
    header = ["language", *label_columns, "seeds", "score"]
    header += ["probed", "influence", "SD", "95% interval", "p (Holm)"]
    decimals = max(1, choose_decimals(map(get_interval, list_rows(summary))))
    rows = (
        [*_list_labels(view, row, [*label_columns, "seeds"]), *_format_measure(row, decimals)]
        for row in list_rows(summary)
    )
    return FormattedTable.from_values("Every probe", header, rows, note)


def _format_measure(row: Row, decimals: int) -> list[str]:
    """Return the numeric cells for a `row` of the summary. Those that do not apply are empty."""
    score = format_number(row["score"], decimals)
    if not row["probe"]:
        return [score, "", "", "", "", ""]
    return [
        score,
        format_number(row["probed_score"], decimals),
        format_number(row["influence"], decimals),
        _format_optional(row["sd"], decimals),
        format_interval(get_interval(row), decimals),
        "" if pd.isna(row["p_holm"]) else format_p_value(row["p_holm"]),
    ]


def build_comparison_table(view: StudyView) -> FormattedTable:
    """Build a table of the comparisons in `view`, like that of Zhang and Matsumoto."""
    comparisons = view.analysis.comparisons
    header = ["language", *_MODEL_COLUMNS, "dev", "metric"]
    header += ["score", "SD", "difference", "95% interval"]
    header += ["p", "p (Holm)", "verdict", "published on ASPEC-JC"]
    decimals = choose_decimals(filter(None, (comparison.interval for comparison in comparisons)))
    rows = (_format_comparison(view, comparison, decimals) for comparison in comparisons)
    note = (
        "The interval and p come from one estimate over seeds and test sentences; with one seed, "
        "sentences only. The verdict uses p after Holm's correction over the variants."
    )
    return FormattedTable.from_values("Every comparison with the baseline", header, rows, note)


def _format_comparison(view: StudyView, comparison: Comparison, decimals: int) -> list[object]:
    results = view.analysis.results
    cell = comparison.cell
    estimate = comparison.estimate
    is_in_group = (results.table[["corpus", "task", "variant"]] == list(cell.group)).all(axis=1)
    runs = results.table[is_in_group].drop_duplicates("run")
    record = results.records[runs["run"].iloc[0]]
    dev_score = None
    if record.training:
        dev_score = f"{runs['dev_score'].mean():.2f} {record.training.dev_metric}"
    published_bleu = None
    if comparison.split == "test":
        published_bleu = published.find_aspec_bleu(cell.corpus, record, comparison.signature)
    return [
        view.names[cell.corpus],
        cell.task,
        cell.variant,
        comparison.split,
        dev_score,
        comparison.metric,
        format_number(fmean(comparison.scores), decimals),
        format_number(stdev(comparison.scores), decimals) if comparison.scores[1:] else None,
        format_number(estimate.value, decimals, sign="+") if estimate else None,
        format_interval(estimate.interval, decimals) if estimate else None,
        format_p_value(comparison.p_value),
        format_p_value(comparison.p_holm),
        comparison.verdict or "baseline",
        published_bleu,
    ]


def build_slope_table(view: StudyView) -> FormattedTable:
    """Build a table of the slope of each measure over each series of variants in `view`."""
    rows = []
    for slope in view.analysis.slopes:
        decimals = choose_decimals([slope.interval])
        fixed = (f"{key} = {value}" for key, value in slope.fixed.items() if value is not None)
        row = [slope.measure, slope.task, slope.split, slope.scale.unit, ", ".join(fixed)]
        row += [str(len(slope.corpora)), format_number(slope.value, decimals, sign="+")]
        row += [format_interval(slope.interval, decimals), format_p_value(slope.p_holm)]
        rows.append([*row, slope.verdict, slope.covers])
    header = ["measure", "task", "split", "per", "with", "corpora"]
    header += ["slope", "95% interval", "p (Holm)", "verdict", "covers"]
    note = (
        "A slope is fitted within each corpus and seed, in points of the score or of influence. "
        "Its interval generalizes to other languages only where it covers languages."
    )
    return FormattedTable.from_values("Every slope", header, rows, note)


def build_curve_table(view: StudyView) -> FormattedTable:
    """Build a table of each point of the noise curves of `view`."""
    curves = view.analysis.noise_curves
    return build_noise_table(curves.assign(corpus=curves["corpus"].map(view.names)))


def build_breakdown_table(view: StudyView) -> FormattedTable:
    """Build a table of the score and the influence in each group of the breakdowns of `view`."""
    label_columns = [*_MODEL_COLUMNS, "channel", "probe", "breakdown", "group", "metric"]
    value_columns = ["score", "probed_score", "influence"]
    rows = []
    for row in list_rows(view.analysis.breakdowns):
        values = [_format_optional(row[column], 1) for column in value_columns]
        size = f"{row['size']:,.0f} {row['unit']}"
        rows.append([*_list_labels(view, row, label_columns), size, *values])
    header = ["language", *label_columns, "size", "score", "probed", "influence"]
    return FormattedTable.from_values("Breakdowns", header, rows, "Means over the seeds.")


def build_group_difference_table(view: StudyView) -> FormattedTable:
    """Build a table of each variant's difference from the baseline in each group of `view`."""
    label_columns = [*_MODEL_COLUMNS, "breakdown", "group", "metric"]
    rows = []
    for row in list_rows(view.analysis.group_differences):
        decimals = choose_decimals([get_interval(row)])
        values = [
            f"{row['size']:,.0f} {row['unit']}",
            format_number(row["baseline_score"], decimals),
            format_number(row["difference"], decimals, sign="+"),
            format_interval(get_interval(row), decimals),
            format_p_value(row["p_holm"]),
        ]
        rows.append([*_list_labels(view, row, label_columns), *values])
    header = ["language", *label_columns, "size"]
    header += ["baseline", "difference", "95% interval", "p (Holm)"]
    note = "Holm's correction is over the groups of one variant."
    return FormattedTable.from_values("Differences from the baseline, by group", header, rows, note)

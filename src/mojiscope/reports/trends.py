"""A trend across languages, as a table and as sentences."""

from collections.abc import Callable, Mapping, Sequence

from mojiscope.analysis.trends import Trend, Unit
from mojiscope.reports.formatted_table import FormattedTable, format_cell, format_p_value
from mojiscope.reports.names import get_language_name, join_names
from mojiscope.stats.correlation import Correlation
from mojiscope.stats.estimate import ALPHA

CORRELATION_HEADER = [
    *("n", "branches", "Pearson", "95% interval", "p", "p (Holm)", "verdict", "detectable"),
]
_PAPER_HEADER = ["n", "Pearson", "95% interval", "Spearman", "95% interval", "p"]
_MAX_REVERSAL_ROWS = 5
_PAPER_SAMPLE_SIZE = 25
"""From this many points, r has the paper's four decimals, so that the two can be compared."""


def format_table_note(rho: float, unit: Unit = "language") -> str:
    """Explain `CORRELATION_HEADER` for a test against `rho`, with one point for each `unit`."""
    return (
        f"One point for each {unit}. The interval and p, a two-sided test against {rho:g}, are "
        "clustered by branch. The verdict uses p after Holm's correction. Detectable is the "
        "smallest true correlation that these points would show four times in five, before it."
    )


def format_correlation_cells(correlation: Correlation) -> list[object]:
    """Format `correlation` as cells of `CORRELATION_HEADER`."""
    return [
        correlation.n,
        correlation.cluster_count,
        correlation.pearson,
        correlation.clustered_interval,
        format_p_value(correlation.clustered_p_value),
        format_p_value(correlation.p_holm),
        correlation.verdict,
        correlation.detectable,
    ]


def get_omissions(trend: Trend) -> dict[str, dict[str, Correlation]]:
    """Return the correlations of `trend` without each language and each branch, by label suffix.

    The suffix distinguishes names such as Korean, which is both a language and a branch.
    """
    return {"": trend.without_language, " (branch)": trend.without_branch}


def _label_correlations(
    trend: Trend, find_reversals: Callable[[Mapping[str, Correlation]], list[str]]
) -> dict[str, Correlation]:
    """Return `trend` overall, by script, and for the omissions that `find_reversals` selects."""
    correlations = {"all": trend.overall} | trend.by_script
    for suffix, omissions in get_omissions(trend).items():
        for name in find_reversals(omissions)[:_MAX_REVERSAL_ROWS]:
            correlations[f"without {get_point_name(name, trend)}{suffix}"] = omissions[name]
    return correlations


def build_trend_table(trend: Trend, title: str) -> FormattedTable:
    """Tabulate `trend` overall, by script, and for the omissions that change its verdict."""
    correlations = _label_correlations(trend, trend.find_reversals)
    rows = [[label, *format_correlation_cells(test)] for label, test in correlations.items()]
    note = format_table_note(trend.overall.rho, trend.unit)
    return FormattedTable.from_values(title, ["points", *CORRELATION_HEADER], rows, note)


def build_paper_table(trend: Trend) -> FormattedTable:
    """Tabulate the paper's test of `trend`, with the omissions that change its result."""
    rows = []
    for label, test in _label_correlations(trend, trend.find_paper_reversals).items():
        decimals = 4 if test.n >= _PAPER_SAMPLE_SIZE else 2
        pearson = f"{test.pearson:z.{decimals}f}", test.interval
        spearman = f"{test.spearman:z.{decimals}f}", test.spearman_interval
        rows.append([label, test.n, *pearson, *spearman, format_p_value(test.p_value)])
    note = (
        f"p is a one-sided Fisher z test of whether the correlation exceeds {trend.overall.rho:g}. "
        "Like the intervals, it treats the points as independent, and it is not corrected."
    )
    title = "The test of Kurosawa and Yanaka"
    return FormattedTable.from_values(title, ["points", *_PAPER_HEADER], rows, note)


def format_correlation(correlation: Correlation, unit: Unit = "language") -> str:
    """Format `correlation` with its interval and its number of points, each a `unit`."""
    interval = format_cell(correlation.clustered_interval)
    if 1 < correlation.cluster_count < correlation.n:
        interval += f", clustered by {correlation.cluster_count} branches"
    return f"r = {correlation.pearson:z.2f} over {correlation.n} {unit}s (95% interval {interval})."


def format_p_clause(p_value: float) -> str:
    """Format `p_value` as `p = 0.250` or `p < 0.001`."""
    return f"p = {format_p_value(p_value)}".replace("= <", "< ")


def describe_conclusion(correlation: Correlation, unit: Unit = "language") -> str:
    """Describe `correlation`, whose points are each a `unit`, and its verdict."""
    estimate = format_correlation(correlation, unit)
    p_value = format_p_clause(correlation.p_holm)
    if correlation.p_holm > correlation.clustered_p_value:
        p_value += " after Holm's correction"
    if correlation.verdict != "inconclusive":
        side = "above" if correlation.verdict == "supported" else "below"
        return f"{estimate} It is significantly {side} {correlation.rho:g} ({p_value})."
    question = f"{estimate} Whether it differs from {correlation.rho:g} is inconclusive ({p_value})"
    if correlation.clustered_p_value < ALPHA:
        return f"{question}: the interval excludes it, but is not corrected for multiple tests."
    if round(correlation.detectable, 2) < 1:
        reason = (
            f"this many {unit}s can only be expected to show a true correlation of "
            f"{correlation.detectable:.2f} or more"
        )
    else:
        reason = f"these are too few {unit}s to tell"
    return f"{question}: {reason}."


def describe_branches(trend: Trend) -> str:
    """Describe `trend` between the means of its branches, and within them."""
    sentences = []
    if means := trend.branch_means:
        sentences.append(
            f"Between the means of {means.n} branches, r = {means.pearson:z.2f} "
            f"({format_cell(means.interval)})."
        )
    if slope := trend.within_branches:
        low, high = slope.interval
        sentences.append(
            f"Within branches ({slope.n} {trend.unit}s in {slope.group_count}), the slope is "
            f"{slope.value:z.3g} ({low:z.3g} to {high:z.3g})."
        )
    return " ".join(sentences)


def describe_paper_test(trend: Trend) -> str:
    """Describe the paper's test of `trend` if omitting one point reverses it."""
    reversals = trend.find_paper_reversals(trend.without_language)
    if not reversals:
        return ""
    p_value = format_p_clause(trend.without_language[reversals[0]].p_value)
    return (
        f"The paper's test gives {format_p_clause(trend.overall.p_value)}, and leaving out "
        f"{get_point_name(reversals[0], trend)} reverses it ({p_value})."
    )


def describe_sensitivity(trend: Trend) -> str:
    """Describe whether the conclusion of `trend` depends on one point or one branch."""
    sentences = [
        _describe_omissions(trend, trend.unit, trend.without_language, trend.untested_languages),
        _describe_omissions(trend, "branch", trend.without_branch, trend.untested_branches),
    ]
    if trend.unknown_branch and trend.without_branch:
        covered_count = trend.overall.n - len(trend.unknown_branch)
        sentences.append(
            f"The branch check covers {covered_count} of {trend.overall.n} languages: no branch "
            f"is known for {join_names(trend.unknown_branch)}."
        )
    elif trend.unknown_branch:
        sentences.append(
            f"Branches were not checked: no branch is known for {join_names(trend.unknown_branch)}."
        )
    return " ".join(filter(None, sentences))


def _describe_omissions(
    trend: Trend, kind: str, omissions: Mapping[str, Correlation], untested: Sequence[str]
) -> str:
    """Describe `omissions`, each without one `kind`. Those in `untested` cannot be omitted."""
    if not omissions:
        return ""
    sentences = []
    if reversals := trend.find_reversals(omissions):
        names = [get_point_name(name, trend) for name in reversals]
        p_value = format_p_clause(omissions[reversals[0]].p_holm)
        text = f"leaving out {names[0]} reverses it ({p_value})"
        if len(names) == 2:
            text += f", and so does leaving out {names[1]}"
        elif len(names) > 2:
            text += f", and so does leaving out any one of {len(names) - 1} others"
        sentences.append(f"The conclusion depends on one {kind}: {text}.")
    elif untested or (kind == "branch" and trend.unknown_branch):
        sentences.append(
            f"Leaving out any one of {join_names(list(omissions))} does not change that."
        )
    else:
        sentences.append(f"Leaving out any one {kind} does not change that.")
    if untested:
        sentences.append(f"No correlation can be computed without {join_names(untested)}.")
    return " ".join(sentences)


def get_point_name(name: str, trend: Trend) -> str:
    """Return the English name for `name` if it is a language code in a `trend` of languages."""
    if trend.unit != "language":
        return name
    return get_language_name(name)

"""The tables that show how far a study's conclusions can be trusted."""

from dataclasses import replace

from mojiscope.analysis import published
from mojiscope.reports import glossary, trends
from mojiscope.reports.formatted_table import FormattedTable, format_p_value
from mojiscope.reports.precision import format_interval, format_number
from mojiscope.reports.sample_size import build_requirement_table
from mojiscope.reports.sections.section import get_interval
from mojiscope.reports.view import StudyView, list_rows


def build_correlation_table(view: StudyView) -> FormattedTable:
    """Build a table of the predictor tests of `view`, with their partial correlations."""
    rows: list[list[object]] = []
    for test in view.analysis.predictor_tests:
        labels = [test.measure, glossary.describe_predictor(test.predictor), test.script]
        cells = trends.format_correlation_cells(test.trend.overall)
        rows.append([*labels, "", *cells, format_p_value(test.paper_p_value)])
        for control, correlation in test.partial_correlations.items():
            rows.append([*labels, control, *trends.format_correlation_cells(correlation), None])
    header = ["measure", "predictor", "script", "given", *trends.CORRELATION_HEADER, "paper's p"]
    note = (
        f"{trends.format_table_note(view.analysis.options.rho)} A row with something given is the "
        "partial correlation, tested against 0. The paper's p is the test of Kurosawa and Yanaka: "
        "one-sided against 0.5, with languages as independent, and not corrected."
    )
    return FormattedTable.from_values("Every correlation", header, rows, note)


def build_omission_table(view: StudyView) -> FormattedTable:
    """Build a table of the predictor tests of `view` without each language and branch."""
    rows = []
    for test in view.analysis.predictor_tests:
        labels = [test.measure, glossary.describe_predictor(test.predictor), test.script]
        for suffix, omissions in trends.get_omissions(test.trend).items():
            for name, correlation in omissions.items():
                omitted = trends.get_point_name(name, test.trend) + suffix
                cells = [correlation.n, correlation.pearson, format_p_value(correlation.p_holm)]
                rows.append([*labels, omitted, *cells, correlation.verdict])
    header = ["measure", "predictor", "script", "without", "n", "Pearson", "p (Holm)", "verdict"]
    note = (
        "Branches are model-labelled, unless the study names its own. A language with no known "
        "branch is in no branch's row."
    )
    return FormattedTable.from_values("Leaving out one language or branch", header, rows, note)


def build_seed_table(view: StudyView) -> FormattedTable:
    """Build a table of the seeds that each interval of `view` needs to reach its target."""
    requirements = view.analysis.seed_requirements
    return build_requirement_table(
        [replace(entry, corpus=view.names[entry.corpus]) for entry in requirements]
    )


def build_published_table(view: StudyView) -> FormattedTable:
    """Build a table of the `unseen` influence in `view` and in Kurosawa and Yanaka."""
    joined = published.join_published_values(view.analysis.summary.query("probe == 'unseen'"))
    label_columns = ["task", "variant", "split"]
    rows = []
    for row in list_rows(joined):
        labels = [view.names[row["corpus"]], *(row[column] for column in label_columns)]
        ours = format_number(row["influence"], 1), format_interval(get_interval(row), 1)
        rows.append([*labels, *ours, format_number(row["published"], 1)])
    return FormattedTable.from_values(
        "Influence under unseen, beside Kurosawa and Yanaka's",
        ["language", *label_columns, "ours", "95% interval", "published"],
        rows,
        "Theirs is the mean of three runs on UD 2.0. This probe can move by tens of points "
        "between seeds.",
    )


def build_agreement_table(view: StudyView) -> FormattedTable:
    """Build a table of the correlation of each measure of `view` with the published values."""
    rows = []
    for measure, agreement in view.analysis.agreements.items():
        correlation = agreement.correlation
        length_correlation = agreement.published_length_correlation
        means = agreement.measured_mean, agreement.published_mean
        row = [measure, correlation.n, *(format_number(mean, 1) for mean in means)]
        row += [correlation.pearson, correlation.clustered_interval, correlation.spearman]
        row.append(length_correlation.pearson if length_correlation else None)
        rows.append(row)
    header = ["measure", "n", "our mean", "their mean"]
    header += ["Pearson", "95% interval", "Spearman", "theirs with word length"]
    note = "Over the treebanks that both have. Theirs are all under unseen."
    return FormattedTable.from_values("Agreement with Kurosawa and Yanaka", header, rows, note)

"""How the tasks of a study differ in their reliance on a channel."""

from statistics import median

from mojiscope.reports import glossary
from mojiscope.reports.names import capitalize, join_names
from mojiscope.reports.plots.heat_map import HeatMapPanel
from mojiscope.reports.plots.panel import Panel, Point
from mojiscope.reports.precision import format_number
from mojiscope.reports.sections import measures as shared
from mojiscope.reports.sections.section import Section, split_rows
from mojiscope.reports.view import Measure, StudyView
from mojiscope.stats.estimate import ALPHA

_MAX_COLUMN_COUNT = 6


def build_task_section(view: StudyView) -> Section | None:
    """Build the section that compares the tasks of `view`, if it has several, and languages."""
    measures_by_task: dict[str, list[Measure]] = {}
    for measure in view.measures:
        siblings = measures_by_task.get(measure.task, [measure])
        if measure.defined_rows and view.label_model(measure) == view.label_model(siblings[0]):
            measures_by_task.setdefault(measure.task, []).append(measure)
    if len(measures_by_task) < 2 or view.corpus_count < 2:
        return None
    leads = [measures[0] for measures in measures_by_task.values()]
    probe_count = max(_MAX_COLUMN_COUNT // len(leads), 1)
    columns = [*measures[:probe_count] for measures in measures_by_task.values()]
    return Section(
        name="tasks",
        question="How do the tasks differ?",
        answer=_build_answer(view, leads),
        claims=[*shared.list_reliance_claims(view, measure) for measure in columns],
        panels=_build_panels(view, columns),
        caption=(
            f"{shared.define_influence(view, columns)} Darker cells have more; a value in "
            "parentheses is not significant, or has one seed."
        ),
        table=shared.build_language_table(view, leads),
    )


def _build_answer(view: StudyView, leads: list[Measure]) -> list[str]:
    """Describe `leads`, the lead measure of each task."""
    counts = []
    medians = []
    for measure in leads:
        model = view.describe_model(measure.task, measure.variant)
        significant_count = shared.count_verdicts(measure.rows, "positive")
        total = view.count_corpora(row["corpus"] for row in measure.rows)
        counts.append(f"in {significant_count} of {total} for {model}")
        influence = format_number(median(row["influence"] for row in measure.defined_rows), 0)
        medians.append(f"{influence}% of {model}'s {glossary.describe_metric(measure.metric)}")
    subject = glossary.describe_channel(leads[0].channel)
    condition = f"when {leads[0].intervention}"
    if len({(measure.channel, measure.probe) for measure in leads}) > 1:
        subject = "the probed input"
        condition = "under each model's first probe"
    rows = [*measure.rows for measure in leads]
    headline = f"the models rely significantly on {subject} {join_names(counts)}"
    if view.has_one_seed(rows):
        headline = f"{shared.ONE_SEED_CLAUSE} the models rely on {subject}"
    elif shared.count_verdicts(rows, "equivalent"):
        headline += ", not counting reliance that is within the margin"
    noun = "worsening" if view.analysis.results.minimized_metrics else "fall"
    return [
        f"{capitalize(headline)}.",
        f"{capitalize(condition)}, the median {noun} is {join_names(medians)}.",
        "The tasks score different things, so the differences between them are not tested.",
    ]


def _build_panels(view: StudyView, columns: list[Measure]) -> list[Panel]:
    """Build the heat map of `columns`, with the languages sorted by their first cell."""
    cells = {
        (view.names[row["corpus"]], column_index): row
        for column_index, measure in enumerate(columns)
        for row in measure.defined_rows
    }
    influences: dict[str, list[float]] = {}
    for (name, _), row in cells.items():
        influences.setdefault(name, []).append(row["influence"])
    max_influence = max(1, *map(max, influences.values()))
    panels: list[Panel] = []
    for names in split_rows(sorted(influences, key=lambda name: -influences[name][0])):
        shaded_points = []
        for (name, column_index), row in cells.items():
            if name in names:
                label = format_number(row["influence"], 0)
                if row["verdict"] == "inconclusive" or row["p_holm"] >= ALPHA:
                    label = f"({label})"
                tooltip = shared.format_tooltip(view, row)
                point = Point(column_index, names.index(name), label, tooltip)
                shaded_points.append((point, max(row["influence"], 0) / max_influence))
        panel = HeatMapPanel(
            title=shared.INFLUENCE_LABEL,
            row_labels=names,
            column_labels=[f"{measure.task}\n{measure.probe}" for measure in columns],
            cells=shaded_points,
        )
        panels.append(panel)
    return panels

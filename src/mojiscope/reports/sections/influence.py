"""How much a model relies on a channel, in a study that has no trend across languages."""

from mojiscope.analysis.results import BENEFIT_PROBE, Row
from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.names import capitalize, join_labels, join_names
from mojiscope.reports.plots.intervals import IntervalPanel
from mojiscope.reports.plots.panel import Panel, Point
from mojiscope.reports.precision import choose_decimals, format_number
from mojiscope.reports.sections import measures as shared
from mojiscope.reports.sections.section import (
    Section,
    describe_estimate,
    describe_influence,
    format_influence,
    get_interval,
    split_rows,
)
from mojiscope.reports.view import Measure, StudyView

_HEADLINES = {
    "positive": "{model} relies on {subject}",
    "negative": "{model} does better without {subject}",
    "equivalent": "{model} hardly relies on {subject}",
    "inconclusive": "this study does not show whether {model} relies on {subject}",
}


def build_influence_section(view: StudyView) -> Section | None:
    """Build the section for the measures of `view`, if it has any."""
    if not view.measures:
        return None
    measures = [measure for measure in view.measures if measure.defined_rows]
    if not measures:
        metric = view.measures[0].metric
        answer = [f"Influence is undefined, because {metric} is 0 even without a probe."]
        panels = []
    elif view.corpus_count == 1:
        answer = _answer_for_one_corpus(view, measures)
        panels = _build_measure_panels(view, measures)
    else:
        answer = _answer_for_corpora(view, measures[0])
        panels = [*_build_corpus_panels(view, measure) for measure in measures]
    return Section(
        name="influence",
        question=f"Does the model rely on {glossary.describe_channel(view.measures[0].channel)}?",
        answer=answer,
        claims=[*shared.list_reliance_claims(view, measure) for measure in measures],
        panels=panels,
        caption=f"{shared.define_influence(view, view.measures)} Bars are 95% intervals.",
        table=_build_table(view),
    )


def _build_table(view: StudyView) -> FormattedTable:
    """Build a table with a row for each language, or for each measure of one corpus's models."""
    table = shared.build_language_table(view, view.measures)
    if view.corpus_count > 1 or not view.label_model(view.measures[0]):
        return table
    rows = []
    decimals = choose_decimals(get_interval(measure.rows[0]) for measure in view.measures)
    for measure in view.measures:
        row = measure.rows[0]
        labels = view.label_model(measure), measure.probe, measure.metric
        rows.append([*labels, format_number(row["score"], 1), format_influence(row, decimals)])
    title = f"Score and influence {view.describe_corpus(view.rows[0]['corpus'])}"
    header = ["model", "probe", "metric", "score", "influence"]
    return FormattedTable.from_values(title, header, rows, table.note)


def _describe_change(view: StudyView, measure: Measure) -> str:
    """Return a predicate for the influence of `measure` on its one corpus."""
    influence = measure.rows[0]["influence"]
    low, high = get_interval(measure.rows[0])
    terms = view.get_change_terms(measure.metric)
    change = f"{terms.worse}s by {describe_estimate(influence, (low, high), '%')}"
    if influence < 0:
        change = f"{terms.better}s by {describe_estimate(-influence, (-high, -low), '%')}"
    return f"{change} when {measure.intervention}"


def _answer_for_one_corpus(view: StudyView, measures: list[Measure]) -> list[str]:
    lead, *others = measures
    row = lead.rows[0]
    model = view.describe_model(lead.task, lead.variant)
    subject = glossary.describe_channel(lead.channel)
    headline = _HEADLINES[row["verdict"]].format(model=model, subject=subject)
    if view.has_one_seed([row]):
        headline = f"one run of {model} was probed, and another seed may differ"
    answer = [
        f"{capitalize(view.describe_corpus(row['corpus']))}, {headline}.",
        f"Its {glossary.describe_metric(lead.metric)} {_describe_change(view, lead)}.",
    ]
    other_models = [other for other in others if other.probe == lead.probe]
    other_probes = [other for other in others if view.label_model(other) == view.label_model(lead)]
    if other_models:
        changes = [
            f"{describe_influence(other.rows[0])} for “{view.label_model(other)}”"
            for other in other_models
        ]
        noun = view.get_change_terms(lead.metric).worse
        answer.append(f"The {noun} is {join_names(changes, 2)}.")
    elif other_probes:
        benefits = [other for other in other_probes if other.probe == BENEFIT_PROBE]
        answer.append(f"It {_describe_change(view, (benefits or other_probes)[0])}.")
    return answer


def _answer_for_corpora(view: StudyView, lead: Measure) -> list[str]:
    rows = lead.defined_rows
    model = view.describe_model(lead.task, lead.variant)
    subject = glossary.describe_channel(lead.channel)
    total = view.count_corpora(row["corpus"] for row in lead.rows)
    significant_count = shared.count_verdicts(rows, "positive")
    equivalent_count = shared.count_verdicts(rows, "equivalent")
    if view.has_one_seed(rows):
        headline = f"{shared.ONE_SEED_CLAUSE} {model} relies on {subject} in any of {total}"
    elif significant_count:
        headline = f"{model} relies significantly on {subject} in {significant_count} of {total}"
        if equivalent_count:
            headline += f", and hardly at all in {equivalent_count}"
    elif equivalent_count:
        headline = f"{model} hardly relies on {subject} in {equivalent_count} of {total}"
    else:
        headline = f"in none of {total} is {model} shown to rely on {subject}"
    answer = [f"{capitalize(headline)}.", f"Its {shared.describe_range(view, lead)}."]
    predictor = view.analysis.options.predictor_columns[0]
    if view.analysis.summary[predictor].notna().any():
        answer.append(
            f"Whether that depends on {glossary.describe_predictor(predictor)} is not tested, "
            "which takes at least four languages that differ in both."
        )
    return answer


def _build_point(view: StudyView, row: Row, label: str) -> Point:
    return Point(row["influence"], 0, label, shared.format_tooltip(view, row), get_interval(row))


def _build_panels(view: StudyView, title: str, points: list[Point]) -> list[Panel]:
    margin = view.analysis.options.equivalence_margin
    return [
        IntervalPanel(title=title, x_label=shared.INFLUENCE_LABEL, points=part, margin=margin)
        for part in split_rows(points)
    ]


def _build_measure_panels(view: StudyView, measures: list[Measure]) -> list[Panel]:
    """Build a panel for each task, with a row for each of its `measures` on the one corpus."""
    panels = []
    for task in view.tasks:
        task_measures = [measure for measure in measures if measure.task == task]
        title_labels = [view.names[view.rows[0]["corpus"]], task]
        label_row = view.label_measure
        if len(task_measures) > 1 and len({measure.probe for measure in task_measures}) == 1:
            title_labels.append(task_measures[0].probe)
            label_row = view.label_model
        points = [
            _build_point(view, measure.rows[0], label_row(measure).removeprefix(f"{task} · "))
            for measure in task_measures
        ]
        title = join_labels(title_labels)
        panels += _build_panels(view, title, points)
    return panels


def _build_corpus_panels(view: StudyView, measure: Measure) -> list[Panel]:
    """Build the panels of `measure`, with a row for each corpus."""
    rows = reversed(measure.defined_rows)
    points = [_build_point(view, row, view.names[row["corpus"]]) for row in rows]
    return _build_panels(view, view.title_measure(measure), points)

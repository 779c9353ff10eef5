"""How influence and the score change within a language, over variants that lie on a scale."""

from mojiscope.analysis.results import BENEFIT_PROBE
from mojiscope.analysis.slopes import Slope
from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.names import capitalize, join_labels, join_names
from mojiscope.reports.plots.curves import CurvePanel
from mojiscope.reports.plots.panel import Point, Series
from mojiscope.reports.precision import choose_decimals, format_estimate, format_number
from mojiscope.reports.sections.measures import INFLUENCE_LABEL, define_influence
from mojiscope.reports.sections.section import Claim, Section, describe_estimate
from mojiscope.reports.view import Measure, StudyView, list_distinct

_HEADLINES = {
    "positive": "{quantity} rises with {scale}",
    "negative": "{quantity} falls as {scale} rises",
    "equivalent": "{quantity} hardly changes with {scale}",
    "inconclusive": "this study does not show whether {quantity} changes with {scale}",
}
_COVERAGE = {
    "languages": "the interval also covers the choice of languages",
    "seeds and sentences": "the interval covers seeds and test sentences, not other languages",
    "sentences": "with one seed, the interval covers only the test sentences",
}


def list_lead_slopes(view: StudyView) -> list[Slope]:
    """Return each task's slopes on the longest, then most controlled series, lead probe first."""
    slopes = [slope for slope in view.analysis.slopes if slope.task in view.tasks]
    slopes = [slope for slope in slopes if slope.split == slopes[0].split]
    if not slopes:
        return []
    longest = max(slopes, key=lambda slope: (count_levels(slope), len(_list_controls(slope))))
    series = [
        slope for slope in slopes if (slope.scale, slope.fixed) == (longest.scale, longest.fixed)
    ]
    lead_slopes = []
    for task in view.tasks:
        task_slopes = [slope for slope in series if slope.task == task]
        probes = view.select_probes(slope.probe for slope in task_slopes if slope.probe)
        for probe in *probes, "":
            lead_slopes += [slope for slope in task_slopes if slope.probe == probe]
    return lead_slopes


def _list_controls(slope: Slope) -> list[str]:
    """Return the settings that are held at a value in the series of `slope`, as `key = value`."""
    return [f"{key} = {value}" for key, value in slope.fixed.items() if value]


def count_levels(slope: Slope) -> int:
    """Return the number of variants to which `slope` is fitted."""
    return max(len(corpus.points) for corpus in slope.corpora)


def build_slope_section(view: StudyView) -> Section | None:
    """Build the section for the slopes of `view`, if it has variants on a scale."""
    slopes = list_lead_slopes(view)
    if not slopes:
        return None
    scale = slopes[0].scale
    measures = [
        Measure("", slope.task, "", slope.channel, slope.probe, slope.metric, [])
        for slope in slopes
        if slope.probe
    ]
    definition = define_influence(view, measures) if measures else ""
    return Section(
        name="slopes",
        question=f"What changes with {scale.label} within a language?",
        answer=_build_answer(view, slopes),
        claims=[_build_claim(view, slope) for slope in slopes],
        panels=[_build_panel(view, slope) for slope in slopes],
        caption=f"{definition} Each line is a language, and each point a variant.".strip(),
        table=_build_table(view, slopes, definition),
        methods=(
            f"The variants differ in {scale.label}. We fitted the slope per {scale.unit} within "
            "each language and seed, and pooled the slopes of the languages."
        ),
    )


def _label_slope(view: StudyView, slope: Slope) -> str:
    has_channels = len({other.channel for other in view.analysis.slopes} - {""}) > 1
    task = slope.task if len(view.tasks) > 1 else ""
    return join_labels([task, slope.channel if has_channels else "", slope.probe or slope.metric])


def _describe_slope(slope: Slope) -> str:
    unit = "points" if slope.probe else glossary.get_metric_unit(slope.metric)
    return describe_estimate(slope.value, slope.interval, f" {unit}", sign="+")


def _build_answer(view: StudyView, slopes: list[Slope]) -> list[str]:
    lead, *others = slopes
    model = f"the {glossary.get_model_noun(lead.task)}"
    metric = glossary.describe_metric(lead.metric)
    quantity = f"{model}'s {metric}"
    change = f"It changes by {_describe_slope(lead)}"
    if lead.probe:
        quantity = f"{model}'s reliance on {glossary.describe_channel(lead.channel)}"
        intervention = glossary.describe_probe(lead.probe, lead.channel, lead.task)
        verb = f"{view.get_change_terms(lead.metric).worse}s"
        change = (
            f"Reliance is the percentage by which its {metric} {verb} when {intervention}; it "
            f"changes by {_describe_slope(lead)}"
        )
    headline = _HEADLINES[lead.verdict].format(quantity=quantity, scale=lead.scale.label)
    data = view.count_corpora(corpus.corpus for corpus in lead.corpora)
    clauses = [_COVERAGE[lead.covers]]
    if lead.verdict == "equivalent":
        margin = view.analysis.options.equivalence_margin
        clauses.insert(0, f"that is significantly within the margin of ±{margin:g}")
    for slope in others:
        if slope.task != lead.task:
            continue
        if not slope.probe:
            clauses.append(f"the score itself changes by {_describe_slope(slope)}")
        elif slope.probe == BENEFIT_PROBE and slope.channel == lead.channel:
            subject = "the cost of training without that input"
            clauses.append(f"{subject} changes by {_describe_slope(slope)}")
    if controls := _list_controls(lead):
        data += f" (at {join_names(controls)})"
    return [
        f"With only {lead.scale.label} varied in {data}, {headline}.",
        f"{change} per {lead.scale.unit}.",
        f"{capitalize('; '.join(clauses[:2]))}.",
    ]


def _build_claim(view: StudyView, slope: Slope) -> Claim:
    subject = "influence rises" if slope.probe else "rises"
    text = f"{_label_slope(view, slope)}: {subject} with {slope.scale.label}"
    step = slope.scale.step
    template = "{} per doubling" if step is None else f"{{}} per {step:g}"
    return Claim(text, slope.value, slope.interval, slope.verdict, template, sign="+")


def _build_panel(view: StudyView, slope: Slope) -> CurvePanel:
    y_label = INFLUENCE_LABEL if slope.probe else slope.metric
    series = []
    for corpus in slope.corpora:
        name = view.names[corpus.corpus]
        points = []
        for point in corpus.points:
            tooltip = (
                f"{name}, {point.variant}\n{slope.scale.label} {point.x:,.5g}\n"
                f"{y_label} {format_number(point.y, 1)}"
            )
            points.append(Point(point.x, point.y, name, tooltip))
        series.append(Series(name, points))
    return CurvePanel(
        title=join_labels([slope.task, _label_slope(view, slope).removeprefix(f"{slope.task} · ")]),
        subtitle=f"slope {format_estimate(slope.value, slope.interval, sign='+')}",
        x_label=slope.scale.label,
        y_label=y_label,
        series=series,
        is_logarithmic=slope.scale.step is None,
        y_values=[0] if slope.probe else [],
    )


def _build_table(view: StudyView, slopes: list[Slope], definition: str) -> FormattedTable:
    columns = []
    for slope in slopes:
        estimates = {view.names[corpus.corpus]: corpus.estimate for corpus in slope.corpora}
        decimals = choose_decimals(estimate.interval for estimate in estimates.values())
        cells = {
            name: format_estimate(estimate.value, estimate.interval, decimals, sign="+")
            for name, estimate in sorted(estimates.items())
        }
        if len(cells) > 1:
            cells["pooled"] = format_estimate(slope.value, slope.interval, decimals, sign="+")
        columns.append(cells)
    names = list_distinct([*cells for cells in columns])
    rows = ([name, *(cells.get(name) for cells in columns)] for name in names)
    header = ["language", *(_label_slope(view, slope) for slope in slopes)]
    quantities = list_distinct("influence" if slope.probe else "score" for slope in slopes)
    title = f"The change in {join_names(quantities)} per {slopes[0].scale.unit}"
    note = f"{definition} Parentheses give the 95% interval.".strip()
    return FormattedTable.from_values(title, header, rows, note)

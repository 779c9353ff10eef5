"""How far the score falls as the noise in the text increases."""

import math
from collections import defaultdict

from mojiscope.analysis.results import Row
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.names import capitalize, join_labels, join_names
from mojiscope.reports.plots.curves import CurvePanel
from mojiscope.reports.plots.panel import Panel, Point, Series
from mojiscope.reports.precision import choose_decimals, format_estimate, format_number, format_rate
from mojiscope.reports.sections.measures import ONE_SEED_CLAUSE, count_verdicts
from mojiscope.reports.sections.section import (
    Claim,
    Section,
    describe_influence,
    format_influence,
    get_interval,
    merge_claims,
)
from mojiscope.reports.view import StudyView, list_distinct

_MODEL_COLUMNS = ("corpus", "task", "variant")
_RATE_DEFINITION = "The rate is the share of words changed, of those that the noise can change."


def build_noise_section(view: StudyView) -> Section | None:
    """Build the section for the noise curves of `view`, if it has any."""
    ends = _list_curve_ends(view)
    if not ends:
        return None
    kinds = list_distinct(glossary.describe_noise(end["noise"]) for end in ends)
    listing = join_names(kinds, len(kinds))
    return Section(
        name="noise",
        question="How much does noise in the text hurt?",
        answer=_build_answer(view, ends),
        claims=_list_claims(view, ends),
        panels=_build_panels(view),
        caption=f"Score against the rate of noise, with 95% intervals. {_RATE_DEFINITION}",
        table=_build_table(view, ends),
        methods=f"We added noise to the test text: {listing}. {_RATE_DEFINITION}",
    )


def _label_model(view: StudyView, row: Row) -> str:
    """Return those of the corpus, the task and the variant of `row` that vary between curves."""
    labels = row | {"corpus": view.names[row["corpus"]]}
    return join_labels(
        labels[column]
        for column in _MODEL_COLUMNS
        if any(point[column] != row[column] for point in view.curves)
    )


def _list_curve_ends(view: StudyView) -> list[Row]:
    """Return the row of the summary at each curve's highest rate, with its point and `model`."""
    last_points = {(_label_model(view, point), point["noise"]): point for point in view.curves}
    rows = {
        (*(row[column] for column in _MODEL_COLUMNS), row["probe"]): row
        for row in view.rows
        if row["channel"] == TEXT_CHANNEL and row["score"]
    }
    ends = []
    for (model, _), point in last_points.items():
        row = rows.get((*(point[column] for column in _MODEL_COLUMNS), point["probe"]))
        if row and point["changed_words"]:
            ends.append(point | row | {"model": model})
    return ends


def _label_rate(point: Row) -> str:
    return f"{point['noise']} at {format_rate(point['rate'])}"


def _format_changed_words(point: Row) -> str:
    percentage = point["changed_words"]
    return f"{percentage:.1g}%" if percentage < 1 else f"{percentage:.0f}%"


def _describe_verdicts(view: StudyView, ends: list[Row]) -> str:
    """Return a clause for the verdicts of `ends`, which are those of one model."""
    model = view.describe_model(ends[0]["task"], ends[0]["variant"])

    def describe_conditions(count: int | str) -> str:
        if len(ends) == 1:
            return glossary.describe_noise(ends[0]["noise"])
        return f"{count} of {len(ends)} kinds of noise"

    if view.has_one_seed(ends):
        return f"{ONE_SEED_CLAUSE} {model} is worse with {describe_conditions('any')}"
    equivalent_count = count_verdicts(ends, "equivalent")
    if significant_count := count_verdicts(ends, "positive"):
        text = f"{model} is significantly worse with {describe_conditions(significant_count)}"
        return f"{text}, and hardly affected by {equivalent_count}" if equivalent_count else text
    if equivalent_count:
        return f"{model} is hardly affected by {describe_conditions(equivalent_count)}"
    return f"this study does not show that {model} is worse with {describe_conditions('any')}"


def _build_answer(view: StudyView, ends: list[Row]) -> list[str]:
    """Describe the first model's `ends`, and then the other models under its worst noise."""
    model_ends = [end for end in ends if end["model"] == ends[0]["model"]]
    mildest = min(model_ends, key=lambda end: end["influence"])
    worst = max(model_ends, key=lambda end: end["influence"])
    noise = glossary.describe_noise(worst["noise"])
    headline = _describe_verdicts(view, model_ends)
    noun = view.get_change_terms(worst["metric"]).worse
    answer = [
        f"{capitalize(view.describe_corpus(worst['corpus']))}, {headline}.",
        f"At worst, with {noise} in {_format_changed_words(worst)} of the words, its "
        f"{glossary.describe_metric(worst['metric'])} goes from {worst['score']:.1f} to "
        f"{worst['probed_score']:.1f}, a relative {noun} of {describe_influence(worst)}.",
    ]
    if other_ends := [end for end in ends if end["probe"] == worst["probe"] and end is not worst]:
        changes = [f"{describe_influence(end)} for “{end['model']}”" for end in other_ends]
        answer.append(f"With the same noise, the {noun} is {join_names(changes, 2)}.")
    elif mildest is not worst:
        mildest_noise = glossary.describe_noise(mildest["noise"])
        answer.append(
            f"The smallest {noun} is {describe_influence(mildest)}, with {mildest_noise}."
        )
    return answer


def _list_claims(view: StudyView, ends: list[Row]) -> list[Claim]:
    verb = "worsens" if view.analysis.results.minimized_metrics else "lowers"
    sorted_ends = sorted(ends, key=lambda end: -end["influence"])
    claims = []
    for noise in list_distinct(end["noise"] for end in sorted_ends):
        noise_claims = []
        for end in ends:
            if end["noise"] == noise:
                label = join_labels([end["model"], _label_rate(end)])
                figures = end["influence"], get_interval(end), end["verdict"]
                noise_claims.append(Claim(f"{label}: {verb} the score", *figures, "by {}%"))
        claims += merge_claims(f"{noise}: {verb} the score", noise_claims)
    return claims


def _build_panels(view: StudyView) -> list[Panel]:
    """Build a panel for each model with a curve for each noise, or the reverse for one noise."""
    has_one_noise = len({row["noise"] for row in view.curves}) == 1
    curves: dict[tuple[str, str], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for row in view.curves:
        model = _label_model(view, row) or view.names[row["corpus"]]
        title, name = (row["noise"], model) if has_one_noise else (model, row["noise"])
        tooltip = (
            f"{join_labels(list_distinct([view.names[row['corpus']], model]))}\n"
            f"{_label_rate(row)}: {_format_changed_words(row)} of all words\n"
            f"{row['metric']} {format_estimate(row['score'], get_interval(row))}"
        )
        point = Point(100 * row["rate"], row["score"], name, tooltip, get_interval(row))
        curves[title, row["metric"]][name].append(point)
    return [
        CurvePanel(
            title=title,
            x_label="rate of noise (%)",
            y_label=metric,
            series=[Series(*item) for item in points_by_name.items()],
            y_values=_list_bounds(view, metric),
        )
        for (title, metric), points_by_name in curves.items()
    ]


def _list_bounds(view: StudyView, metric: str) -> list[float]:
    """Return the finite scores and interval bounds of all the curves of `metric`."""
    rows = (row for row in view.curves if row["metric"] == metric)
    values = [*(row["score"], *get_interval(row)) for row in rows]
    return list(filter(math.isfinite, values))


def _build_table(view: StudyView, ends: list[Row]) -> FormattedTable:
    """Build a table of the fall at `ends`, with the more numerous of models and noise as rows."""
    decimals = choose_decimals(map(get_interval, ends))
    cells: dict[tuple[str, str], str] = {}
    for end in ends:
        model = end["model"] or view.names[end["corpus"]]
        cells[model, f"{end['metric']} without noise"] = format_number(end["score"], 1)
        cells[model, _label_rate(end)] = format_influence(end, decimals)
    models, conditions = (list_distinct(labels) for labels in zip(*cells, strict=True))
    if len(models) >= len(conditions):
        header = ["model", *conditions]
        rows = [[model, *(cells.get((model, name)) for name in conditions)] for model in models]
    else:
        header = ["noise", *models]
        rows = [[name, *(cells.get((model, name)) for model in models)] for name in conditions]
    note = f"Parentheses give the 95% interval. {_RATE_DEFINITION}"
    verb = view.describe_worsening()
    title = f"The percentage by which the score {verb} at the highest rate of each noise"
    return FormattedTable.from_values(title, header, rows, note)

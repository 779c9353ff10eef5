"""Whether a property of the languages, such as word length, predicts influence."""

from collections.abc import Iterator

import pandas as pd

from mojiscope.analysis.predictors import PAPER_RHO, PredictorTest
from mojiscope.analysis.trends import average_by_language
from mojiscope.corpora.language_families import identify_language
from mojiscope.reports import glossary, trends
from mojiscope.reports.names import capitalize, get_language_name, join_names
from mojiscope.reports.plots.panel import Point, Series
from mojiscope.reports.plots.scatter import ScatterPanel
from mojiscope.reports.precision import format_interval, format_number
from mojiscope.reports.sections import measures as shared
from mojiscope.reports.sections.section import Claim, Section, get_interval
from mojiscope.reports.view import Measure, StudyView, list_distinct
from mojiscope.stats.correlation import Correlation
from mojiscope.stats.estimate import ALPHA

_WORD_LENGTH = "mean_word_length"


def build_trend_section(view: StudyView) -> Section | None:
    """Build the section for the predictor tests of the measures of `view`, if there are any."""
    tests = [
        (measure, test)
        for predictor in view.analysis.options.predictor_columns
        for measure in view.measures
        for test in view.analysis.predictor_tests
        if (test.predictor, test.measure) == (predictor, measure.name)
    ]
    overall_tests = [(measure, test) for measure, test in tests if test.script == "all"]
    if not overall_tests:
        return None
    lead_measure, lead_test = overall_tests[0]
    answer = [
        _describe_verdict(view, lead_measure, lead_test),
        f"Its {shared.describe_range(view, lead_measure)}.",
        _describe_robustness(view, overall_tests),
    ]
    caption = (
        f"{shared.define_influence(view, view.measures)} Each point is a language, with its 95% "
        "interval; the grey band is that of the fitted line, with the languages as independent."
    )
    return Section(
        name="influence",
        question=f"Does influence depend on {glossary.describe_predictor(lead_test.predictor)}?",
        answer=answer,
        claims=[_build_claim(view, *pair) for pair in overall_tests],
        panels=[_build_panel(view, *pair) for pair in overall_tests],
        caption=caption,
        table=shared.build_language_table(view, view.measures),
        methods=_describe_methods(view, lead_test.trend.overall),
        notes=[*(_describe_checks(test) for _, test in tests), *_describe_agreements(view)],
    )


def _format_correlation(correlation: Correlation) -> str:
    interval = format_interval(correlation.clustered_interval, 2)
    return f"r = {format_number(correlation.pearson, 2)}, 95% interval {interval}"


def _describe_verdict(view: StudyView, measure: Measure, test: PredictorTest) -> str:
    correlation = test.trend.overall
    model = view.describe_model(measure.task, measure.variant)
    subject = glossary.describe_channel(measure.channel)
    predictor = glossary.describe_predictor(test.predictor)
    is_refuted = correlation.verdict == "refuted"
    if correlation.rho:
        side = "below" if is_refuted else "above"
        statement = (
            f"the correlation of {predictor} with how much {model} relies on {subject} is "
            f"{side} {correlation.rho:g}"
        )
    else:
        condition = "longer words" if test.predictor == _WORD_LENGTH else f"a higher {predictor}"
        degree = "less" if is_refuted else "more"
        statement = f"{model} relies {degree} on {subject} in languages with {condition}"
    figures = _format_correlation(correlation)
    if correlation.verdict == "inconclusive":
        return f"These {correlation.n} languages do not show whether {statement} ({figures})."
    return f"{capitalize(statement)} ({correlation.n} languages, {figures})."


def _describe_robustness(view: StudyView, tests: list[tuple[Measure, PredictorTest]]) -> str:
    """Say how firm the verdict of the first of `tests` is, and whether the others agree."""
    (lead_measure, lead_test), *others = tests
    trend = lead_test.trend
    correlation = trend.overall
    if correlation.verdict != "inconclusive":
        text = _describe_omissions(lead_test)
    elif correlation.clustered_p_value < ALPHA:
        text = "The correlation is not significant once the study's other tests are allowed for"
    elif round(correlation.detectable, 2) < 1:
        text = f"So few languages can show only a correlation above {correlation.detectable:.2f}"
    else:
        text = "The languages are too few to tell"
    others = [pair for pair in others if pair[1].predictor == lead_test.predictor]
    # Compare with the other models under the same probe, or else with the other probes.
    others = [pair for pair in others if pair[0].probe == lead_measure.probe] or others
    phrases = []
    for measure, test in others[:2]:
        label = _label_other_measure(view, measure, lead_measure)
        pearson = format_number(test.trend.overall.pearson, 2)
        phrases.append(f"for {label} r = {pearson} ({_describe_significance(test.trend.overall)})")
    return f"{text}; {join_names(phrases)}." if phrases else f"{text}."


def _label_other_measure(view: StudyView, measure: Measure, lead: Measure) -> str:
    """Return a noun phrase that distinguishes `measure` from `lead`."""
    if view.label_model(measure) == view.label_model(lead):
        return f"“{measure.probe}”, explained below,"
    if (measure.channel, measure.probe) == (lead.channel, lead.probe):
        return view.describe_model(measure.task, measure.variant)
    return f"“{view.label_measure(measure)}”"


def _describe_significance(correlation: Correlation) -> str:
    """Describe the verdict of `correlation`, with its null hypothesis unless that is 0."""
    if not correlation.rho:
        return "not significant" if correlation.verdict == "inconclusive" else "significant"
    relations = {
        "supported": "significantly above",
        "refuted": "significantly below",
        "inconclusive": "not significantly different from",
    }
    return f"{relations[correlation.verdict]} {correlation.rho:g}"


def _describe_omissions(test: PredictorTest) -> str:
    trend = test.trend
    if reversals := trend.find_reversals(trend.without_language):
        names = get_language_name(reversals[0])
        if len(reversals) > 1:
            names = f"any one of {len(reversals)} of the languages, such as {names}"
        return f"The verdict changes without {names}"
    if reversals := trend.find_reversals(trend.without_branch):
        return f"The verdict changes without the {reversals[0]} languages"
    if trend.untested_languages:
        return "The languages are too few to check that by leaving one out"
    return "The result holds with any one language left out"


def _build_claim(view: StudyView, measure: Measure, test: PredictorTest) -> Claim:
    correlation = test.trend.overall
    predictor = glossary.describe_predictor(test.predictor)
    statement = f"influence rises with {predictor}"
    if correlation.rho:
        statement = f"r with {predictor} exceeds {correlation.rho:g}"
    text = f"{view.label_measure(measure)}: {statement}"
    interval = correlation.clustered_interval
    return Claim(text, correlation.pearson, interval, correlation.verdict, "r = {}", decimals=2)


def _build_panel(view: StudyView, measure: Measure, test: PredictorTest) -> ScatterPanel:
    """Plot the points that `test` correlates: one for each language of `measure`."""
    predictor = glossary.describe_predictor(test.predictor)
    averages = average_by_language(pd.DataFrame(measure.rows), [test.predictor, "influence"])
    points_by_system: dict[str, list[Point]] = {}
    for language, x, y in averages[[test.predictor, "influence"]].itertuples():
        key = identify_language(language)
        rows = [row for row in measure.defined_rows if identify_language(row["language"]) == key]
        tooltips = [shared.format_tooltip(view, row) for row in rows]
        tooltip = "\n".join([*tooltips, f"{predictor} {format_number(x, 2)}"])
        interval = get_interval(rows[0]) if len(rows) == 1 else None
        point = Point(x, y, get_language_name(language), tooltip, interval)
        points_by_system.setdefault(str(rows[0]["writing_system"]), []).append(point)
    series = [Series(*item) for item in points_by_system.items()]
    return ScatterPanel(
        title=view.title_measure(measure),
        subtitle=_format_correlation(test.trend.overall),
        x_label="mean word length (characters)" if test.predictor == _WORD_LENGTH else predictor,
        y_label=shared.INFLUENCE_LABEL,
        series=sorted(series, key=lambda item: (-len(item.points), item.name)),
    )


def _describe_methods(view: StudyView, correlation: Correlation) -> str:
    columns = view.analysis.options.predictor_columns
    predictors = join_names(list(map(glossary.describe_predictor, columns)))
    text = (
        f"We correlated influence with {predictors} (Pearson's r, one point a language), and "
        f"tested r against {correlation.rho:g} on Fisher's z scale"
    )
    if 1 < correlation.cluster_count < correlation.n:
        text += ", with a jackknife over the branches of language families"
    return f"{text}."


def _describe_checks(test: PredictorTest) -> str:
    scope = test.measure if test.script == "all" else f"{test.measure}, {test.script} script only"
    sentences = [
        trends.describe_conclusion(test.trend.overall),
        trends.describe_branches(test.trend),
        trends.describe_sensitivity(test.trend),
    ]
    for control, correlation in test.partial_correlations.items():
        sentences.append(f"Given {control}, r = {correlation.pearson:z.2f}.")
    if test.paper_p_value is not None:
        p_value = trends.format_p_clause(test.paper_p_value)
        sentences.append(f"Kurosawa and Yanaka's test of r > {PAPER_RHO} gives {p_value}.")
    predictor = capitalize(glossary.describe_predictor(test.predictor))
    return f"{predictor} against influence ({scope}): {' '.join(filter(None, sentences))}"


def _describe_agreements(view: StudyView) -> Iterator[str]:
    for name in list_distinct(measure.name for measure in view.measures):
        agreement = view.analysis.agreements.get(name)
        if agreement and view.analysis.measures[name]["probe"].iloc[0] == "unseen":
            yield (
                f"Against Kurosawa and Yanaka's values ({name}): "
                f"{trends.format_correlation(agreement.correlation)} The mean is "
                f"{agreement.measured_mean:z.1f}% here and {agreement.published_mean:.1f}% there."
            )

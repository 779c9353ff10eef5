"""The claims, tables and sentences about influence that several sections use."""

from collections.abc import Sequence

import pandas as pd

from mojiscope.analysis.results import Row
from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.names import join_labels
from mojiscope.reports.precision import choose_decimals, format_number
from mojiscope.reports.sections.section import Claim, format_influence, get_interval, merge_claims
from mojiscope.reports.view import Measure, StudyView, list_distinct

INFLUENCE_LABEL = "influence (%)"
ONE_SEED_CLAUSE = "with one seed, this study cannot show whether"


def define_influence(view: StudyView, measures: Sequence[Measure]) -> str:
    """Return a sentence that defines influence under each probe of `measures`."""
    has_one_channel = len({measure.channel for measure in measures}) == 1
    clauses: dict[str, str] = {}
    for measure in measures:
        if not has_one_channel:
            measure = measure._replace(channel="probed")
        clauses.setdefault(measure.probe, f"{measure.intervention} (“{measure.probe}”)")
    conditions = ", or when ".join(list(clauses.values())[:4])
    verb = view.describe_worsening()
    return f"Influence is the percentage by which the score {verb} when {conditions}."


def describe_range(view: StudyView, measure: Measure) -> str:
    """Return a clause for the smallest and the largest influence of `measure`."""
    rows = measure.defined_rows
    decimals = min(choose_decimals(map(get_interval, rows)), 1)
    terms = view.get_change_terms(measure.metric)
    verb = f"{terms.worse}s"
    changes = [(row["influence"], view.names[row["corpus"]]) for row in rows]
    if rows[-1]["influence"] < 0:
        verb = f"{terms.better}s"
        changes = [(-influence, name) for influence, name in reversed(changes)]
    sizes = [f"{format_number(change, decimals)}% ({name})" for change, name in changes]
    size = sizes[0] if len(sizes) == 1 else f"between {sizes[0]} and {sizes[-1]}"
    metric = glossary.describe_metric(measure.metric)
    return f"{metric} {verb} by {size} when {measure.intervention}"


def count_verdicts(rows: Sequence[Row], verdict: str) -> int:
    """Return the number of `rows` of the summary that have `verdict`."""
    return [row["verdict"] for row in rows].count(verdict)


def format_tooltip(view: StudyView, row: Row) -> str:
    """Return the language and the values of a `row` of the summary."""
    return (
        f"{view.names[row['corpus']]}, {row['task']}, {row['probe']}\n"
        f"influence {format_influence(row)}\n"
        f"{row['metric']} {row['score']:.1f}, probed {row['probed_score']:.1f}"
    )


def list_reliance_claims(view: StudyView, measure: Measure) -> list[Claim]:
    """Return the claim that `measure` has an influence: for each corpus, or merged if many."""
    label = view.label_measure(measure)
    statement = f"relies on {glossary.describe_channel(measure.channel)}"
    claims = []
    for row in reversed(measure.defined_rows):
        corpus_name = view.names[row["corpus"]] if view.corpus_count > 1 else ""
        text = f"{join_labels([corpus_name, label])}: {statement}"
        claims.append(Claim(text, row["influence"], get_interval(row), row["verdict"], "{}%"))
    return merge_claims(f"{label}: {statement}", claims)


def _list_predictor_cells(
    view: StudyView, rows: Sequence[Row], predictor: str
) -> list[tuple[str, str]]:
    """Return the corpus's name and the formatted `predictor` of each of `rows` that has one."""
    return [
        (view.names[row["corpus"]], format_number(row[predictor], 2))
        for row in rows
        if pd.notna(row[predictor])
    ]


def build_language_table(view: StudyView, measures: Sequence[Measure]) -> FormattedTable:
    """Build a table with a row for each language, and the scores and `measures` as columns.

    A predictor that differs between the models of one language has a column for each model.
    """
    columns: dict[tuple[str, str], dict[str, str]] = {}
    model_predictors = []
    for predictor in view.analysis.options.predictor_columns:
        cells = _list_predictor_cells(view, view.rows, predictor)
        if len(set(cells)) == len(dict(cells)):
            columns["", glossary.describe_predictor(predictor)] = dict(cells)
        else:
            model_predictors.append(predictor)
    for measure in measures:
        group = view.label_model(measure)
        for predictor in model_predictors:
            column = columns.setdefault((group, glossary.describe_predictor(predictor)), {})
            column.update(_list_predictor_cells(view, measure.rows, predictor))
        decimals = choose_decimals(map(get_interval, measure.rows))
        for row in measure.rows:
            name = view.names[row["corpus"]]
            columns.setdefault((group, measure.metric), {})[name] = format_number(row["score"], 1)
            columns.setdefault((group, measure.probe), {})[name] = format_influence(row, decimals)
    names = sorted(list_distinct([*column for column in columns.values()]), key=str.casefold)
    rows = ([name, *(column.get(name) for column in columns.values())] for name in names)
    groups, header = zip(("", "language"), *columns, strict=True)
    note = (
        f"{define_influence(view, measures)} Parentheses give its 95% interval over "
        f"{view.describe_coverage()}."
    )
    title = "Score and influence by language"
    return FormattedTable.from_values(title, header, rows, note, groups)

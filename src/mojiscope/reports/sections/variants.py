"""Whether the variants of a study score better than its baseline."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from mojiscope.analysis.comparisons import Comparison
from mojiscope.reports import glossary
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.names import capitalize, format_count, join_labels, join_names
from mojiscope.reports.plots.intervals import IntervalPanel
from mojiscope.reports.plots.panel import Panel, Point
from mojiscope.reports.precision import (
    choose_decimals,
    format_estimate,
    format_interval,
    format_number,
)
from mojiscope.reports.sections.section import (
    Claim,
    Section,
    describe_estimate,
    merge_claims,
    split_rows,
)
from mojiscope.reports.view import StudyView, list_distinct
from mojiscope.stats.seeds import SeedEstimate

_RELATIONS = {
    "better": "significantly better than",
    "worse": "significantly worse than",
    "equivalent": "equivalent to",
    "inconclusive": "not shown to differ from",
}


class _Difference(NamedTuple):
    """A comparison of a variant other than the baseline."""

    corpus: str
    task: str
    variant: str
    split: str
    metric: str
    score: float
    estimate: SeedEstimate
    verdict: str

    @classmethod
    def from_comparison(cls, comparison: Comparison) -> _Difference:
        assert comparison.estimate is not None
        assert comparison.verdict is not None
        labels = *comparison.cell.group, comparison.split, comparison.metric
        return cls(*labels, fmean(comparison.scores), comparison.estimate, comparison.verdict)

    def format_estimate(self, decimals: int | None = None) -> str:
        return format_estimate(self.estimate.value, self.estimate.interval, decimals, sign="+")


def build_variant_section(view: StudyView) -> Section | None:
    """Build the section for the comparisons of `view` with the baseline, if there are any."""
    all_differences = [
        _Difference.from_comparison(comparison)
        for comparison in view.analysis.comparisons
        if comparison.estimate and comparison.cell.task in view.tasks
    ]
    if not all_differences:
        return None
    differences = [item for item in all_differences if item.split == all_differences[0].split]
    baseline = view.analysis.results.manifest.baseline
    margin = view.analysis.options.equivalence_margin
    caption = f"Each variant's score minus that of “{baseline}”, with its 95% interval."
    if margin:
        caption += f" The grey band is the margin of ±{margin:g}, within which it is negligible."
    return Section(
        name="variants",
        question="Do the variants differ from the baseline?",
        answer=[
            _describe_verdicts(view, differences),
            _describe_largest(view, differences),
            _describe_precision(view, differences),
        ],
        claims=_list_claims(view, differences),
        panels=_build_panels(view, all_differences),
        caption=caption,
        table=_build_table(view, all_differences),
        methods=f"We compared each variant with the baseline “{baseline}” on the same test data.",
    )


def _describe_setting(view: StudyView, differences: list[_Difference]) -> str:
    """Return a phrase for the tasks and the corpora of `differences`."""
    tasks = list_distinct(item.task for item in differences)
    corpora = list_distinct(item.corpus for item in differences)
    data = f"in {view.count_corpora(corpora)}"
    if len(corpora) == 1:
        data = view.describe_corpus(corpora[0])
    if data.startswith("in translation"):
        return data
    return f"for the {join_names(list(map(glossary.get_model_noun, tasks)))} {data}"


def _describe_verdicts(view: StudyView, differences: list[_Difference]) -> str:
    setting = capitalize(_describe_setting(view, differences))
    baseline = f"the baseline “{view.analysis.results.manifest.baseline}”"
    variants = list_distinct(item.variant for item in differences)
    groups = {
        verdict: members
        for verdict in _RELATIONS
        if (members := [item for item in differences if item.verdict == verdict])
    }
    if groups.keys() == {"inconclusive"}:
        subject = f"“{variants[0]}”" if len(variants) == 1 else f"any of {len(variants)} variants"
        return f"{setting}, this study cannot tell {subject} from {baseline}."
    clauses: list[str] = []
    for verdict, members in groups.items():
        relation = f"{_RELATIONS[verdict]} {'it' if clauses else baseline}"
        if len(differences) > len(variants):
            share = f"in {len(members)} of {len(differences)} comparisons"
            subject = f"“{variants[0]}”" if len(variants) == 1 else "a variant"
            clauses.append(f"{'' if clauses else f'{subject} is '}{relation} {share}")
        elif len(members) == 1:
            clauses.append(f"“{members[0].variant}” is {relation}")
        else:
            clauses.append(f"{len(members)} variants are {relation}")
    return f"{setting}, {join_names(clauses)}."


def _describe_largest(view: StudyView, differences: list[_Difference]) -> str:
    largest = max(differences, key=lambda item: abs(item.estimate.value))
    estimate = largest.estimate
    size = describe_estimate(estimate.value, estimate.interval, "", sign="+")
    metric = glossary.describe_metric(largest.metric)
    baseline_score = format_number(largest.score - estimate.value, 1)
    if len(differences) == 1:
        return f"The difference in {metric} is {size}, from {baseline_score}."
    source = f"“{largest.variant}”"
    if view.corpus_count > 1:
        source += f" in {view.names[largest.corpus]}"
    return f"The largest difference in {metric} is {size}, for {source}."


def _describe_precision(view: StudyView, differences: list[_Difference]) -> str:
    """Say what the intervals of `differences` cover, and what they leave open."""
    has_verdict = [item.estimate.covers_seeds or item.estimate.is_fixed for item in differences]
    if not any(has_verdict):
        return "With one seed, any difference may be due to the randomness of training."
    if not all(has_verdict):
        return "Where there is one seed, a difference may be due to the randomness of training."
    margin = view.analysis.options.equivalence_margin
    verdicts = {item.verdict for item in differences}
    if "equivalent" in verdicts:
        return (
            f"Equivalent means that the difference is significantly within ±{margin:g}, "
            f"over {view.describe_coverage()}."
        )
    if verdicts == {"inconclusive"}:
        if not all(item.estimate.is_bounded for item in differences):
            return "This does not show that there is no effect: the test data cannot bound it."
        lows, highs = zip(*(item.estimate.interval for item in differences), strict=True)
        bounds = min(lows), max(highs)
        return (
            "This does not show that there is no effect: true differences from "
            f"{format_interval(bounds, choose_decimals([bounds]))} remain possible"
            f"{_describe_required_seeds(view)}."
        )
    return f"The intervals cover {view.describe_coverage()}."


def _describe_required_seeds(view: StudyView) -> str:
    """Return a clause for the seeds that the study's target precision needs, if seeds suffice."""
    requirements = view.analysis.seed_requirements
    if {entry.status for entry in requirements} - {"reached"} != {"needs seeds"}:
        return ""
    seed_count = max(entry.required_seeds or 0 for entry in requirements)
    half_width = requirements[0].target_half_width
    return f", and about {seed_count:,} seeds would narrow an interval to ±{half_width:.2g}"


def _group_by_variant(
    view: StudyView, differences: list[_Difference]
) -> dict[str, list[_Difference]]:
    """Group `differences` by a label of their variant, and of their task if it varies."""
    groups = defaultdict(list)
    for item in differences:
        groups[join_labels([item.task if len(view.tasks) > 1 else "", item.variant])].append(item)
    return groups


def _list_claims(view: StudyView, differences: list[_Difference]) -> list[Claim]:
    claims = []
    for label, group in _group_by_variant(view, differences).items():
        corpus_claims = []
        for item in group:
            corpus_name = view.names[item.corpus] if view.corpus_count > 1 else ""
            text = f"{join_labels([corpus_name, label])}: beats the baseline"
            figures = item.estimate.value, item.estimate.interval, item.verdict
            corpus_claims.append(Claim(text, *figures, f"{{}} {item.metric}", sign="+"))
        claims += merge_claims(f"{label}: beats the baseline", corpus_claims)
    return claims


def _arrange_differences(
    view: StudyView, differences: list[_Difference]
) -> dict[str, dict[str, _Difference]]:
    """Return `differences` by column and by row. A row is a corpus, or with one, a variant."""
    has_splits = len({item.split for item in differences}) > 1
    columns: dict[str, dict[str, _Difference]] = defaultdict(dict)
    for item in differences:
        task = item.task if len(view.tasks) > 1 else ""
        split = f"{item.split} set" if has_splits else ""
        if view.corpus_count == 1:
            columns[join_labels([task, split])][item.variant] = item
        else:
            columns[join_labels([task, item.variant, split])][view.names[item.corpus]] = item
    return columns


def _build_panels(view: StudyView, differences: list[_Difference]) -> list[Panel]:
    corpus_name = view.names[differences[0].corpus] if view.corpus_count == 1 else ""
    panels: list[Panel] = []
    for column, rows in _arrange_differences(view, differences).items():
        points = []
        for label, item in rows.items():
            tooltip = (
                f"{view.names[item.corpus]}, {item.variant}\n{item.metric} {item.score:.2f}\n"
                f"difference {item.format_estimate()}\n{item.verdict}"
            )
            points.append(Point(item.estimate.value, 0, label, tooltip, item.estimate.interval))
        metrics = join_names(list_distinct(item.metric for item in rows.values()))
        panels += [
            IntervalPanel(
                title=join_labels([corpus_name, column]),
                x_label=f"difference in {metrics}",
                points=part,
                margin=view.analysis.options.equivalence_margin,
            )
            for part in split_rows(points)
        ]
    return panels


def _build_table(view: StudyView, differences: list[_Difference]) -> FormattedTable:
    baseline = view.analysis.results.manifest.baseline
    columns: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for group, rows in _arrange_differences(view, differences).items():
        decimals = max(1, choose_decimals(item.estimate.interval for item in rows.values()))
        for label, item in rows.items():
            scores = columns[group, item.metric]
            if view.corpus_count == 1:
                scores[baseline] = format_number(item.score - item.estimate.value, decimals)
            scores[label] = format_number(item.score, decimals)
            mark = {"equivalent": " =", "inconclusive": ""}.get(item.verdict, " *")
            columns[group, "difference"][label] = item.format_estimate(decimals) + mark
    labels = list_distinct([*cells for cells in columns.values()])
    table_rows = ([label, *(cells.get(label) for cells in columns.values())] for label in labels)
    first_column = "", "variant" if view.corpus_count == 1 else "language"
    groups, header = zip(first_column, *columns, strict=True)
    note = (
        f"Parentheses give the 95% interval of the difference from “{baseline}”, over "
        f"{view.describe_coverage()}; * marks a significant one, after Holm's correction."
    )
    if margin := view.analysis.options.equivalence_margin:
        note += f" = marks equivalence within ±{margin:g}."
    variant_count = format_count(len({item.variant for item in differences}), "variant")
    title = f"{variant_count} against the baseline, {_describe_setting(view, differences)}"
    return FormattedTable.from_values(title, header, table_rows, note, groups)

"""The conditions that limit the validity of a study's findings."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mojiscope.analysis.aggregation import MEASURE_COLUMNS
from mojiscope.analysis.comparisons import find_incomparable_variants
from mojiscope.analysis.convergence import is_undertrained
from mojiscope.analysis.results import UNREADABLE_SUFFIX
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.reports.names import join_names
from mojiscope.reports.noise_table import TEXT_CAUTION, list_inapplicable_noise
from mojiscope.reports.view import StudyView, list_distinct, list_rows


class Caution(NamedTuple):
    """A condition, named by `label` and explained by `text`."""

    label: str
    text: str
    is_serious: bool = True
    """Whether it could change the answer, so that the first screen must name it."""


def list_cautions(view: StudyView) -> list[Caution]:
    """Return each condition that limits the validity of `view`."""
    results = view.analysis.results
    cautions = [*_describe_missing_runs(view), *_describe_undertrained_runs(view)]
    if not results.table.empty:
        cautions += _describe_incomparable_scores(view)
        cautions += _describe_overlap(view)
        cautions += _describe_undefined_word_lengths(view)
        cautions += _describe_noise(view)
        cautions += _describe_weak_estimates(view)
    for text in results.manifest.describe_earlier_cells():
        cautions.append(Caution("earlier runs", text, is_serious=False))
    return cautions


def _describe_missing_runs(view: StudyView) -> Iterator[Caution]:
    results = view.analysis.results
    if causes := [cause for _, cause in results.list_unfinished_runs()]:
        text = f"Runs that failed or have not finished: {len(causes)}. The figures leave them out."
        if unreadable_causes := [cause for cause in causes if cause.endswith(UNREADABLE_SUFFIX)]:
            count = len(unreadable_causes)
            text += f" Unreadable records among them: {count}. Run the study again."
        yield Caution("missing runs", text)
    if skipped_corpora := list(results.manifest.skipped):
        yield Caution("skipped corpora", f"The study skipped {join_names(skipped_corpora)}.")


def _describe_undertrained_runs(view: StudyView) -> Iterator[Caution]:
    results = view.analysis.results
    has_variants = len({cell.variant for cell in results.manifest.cells}) > 1
    runs_by_model: dict[str, set[str]] = defaultdict(set)
    for cell in results.manifest.cells:
        name = f"{view.names[cell.corpus]} {cell.task}"
        if has_variants:
            name += f" “{cell.variant}”"
        runs_by_model[name].add(cell.run)
        for channel, run in cell.without.items():
            runs_by_model[f"{name} without {channel}"].add(run)

    models = []
    for name, runs in runs_by_model.items():
        records = filter(None, map(results.records.get, runs))
        trainings = [record.training for record in records if record.training]
        if undertrained := list(filter(is_undertrained, trainings)):
            models.append(f"{name} ({len(undertrained)} of {len(trainings)} runs)")
    if models:
        text = (
            f"These models are undertrained: {join_names(models)}. Their dev score was still "
            "improving at the last epoch, so the figures for them may not hold for converged "
            "models. Raise epochs or updates."
        )
        yield Caution(f"{len(models)} of {len(runs_by_model)} models undertrained", text)


def _describe_incomparable_scores(view: StudyView) -> Iterator[Caution]:
    analysis = view.analysis
    metric_counts = analysis.summary.groupby(["corpus", *MEASURE_COLUMNS], sort=False).size()
    mixed_corpora = metric_counts[metric_counts > 1].index.unique("corpus")
    if names := [view.names[corpus] for corpus in mixed_corpora]:
        text = (
            f"The runs on {join_names(names)} were scored with different metrics or metric "
            "signatures. Only runs with the same signature are averaged or compared."
        )
        yield Caution("mixed metrics", text)
    if variants := find_incomparable_variants(analysis.results, analysis.comparisons):
        text = (
            f"Not compared with {analysis.results.manifest.baseline}, whose metric or test data "
            f"differ: {join_names(variants)}."
        )
        yield Caution("variants not compared", text)


def _describe_overlap(view: StudyView) -> Iterator[Caution]:
    counts = view.analysis.results.table.groupby("corpus", sort=False)["test_overlap"].max()
    overlaps = counts[counts > 0].items()
    if names := [f"{view.names[str(corpus)]} ({count:.0f})" for corpus, count in overlaps]:
        text = f"Some test sentences also occur in the training data of {join_names(names)}."
        yield Caution("test sentences in training", text, is_serious=False)


def _describe_undefined_word_lengths(view: StudyView) -> Iterator[Caution]:
    corpora: list[str] = []
    for measure in view.analysis.measures_with_word_length:
        rows = view.analysis.measures[measure]
        corpora.extend(rows.loc[rows["mean_word_length"].isna(), "corpus"])
    if names := [view.names[corpus] for corpus in list_distinct(corpora)]:
        text = (
            f"Word length is undefined in {join_names(names)}, where spaces do not separate "
            "words. The plot and the tests of word length use the other corpora."
        )
        yield Caution("corpora without a word length", text, is_serious=False)


def _describe_noise(view: StudyView) -> Iterator[Caution]:
    if (view.analysis.summary["channel"] == TEXT_CHANNEL).any():
        yield Caution("probes of text", TEXT_CAUTION, is_serious=False)
    curves = view.analysis.noise_curves
    if names := list_inapplicable_noise(curves.assign(corpus=curves["corpus"].map(view.names))):
        text = f"This noise changed no word, so it shows nothing: {join_names(names)}."
        yield Caution("inapplicable noise", text)


def _describe_weak_estimates(view: StudyView) -> Iterator[Caution]:
    summary = view.analysis.summary
    undefined_rows = list_rows(summary[summary["influence"].isna() & (summary["probe"] != "")])
    if names := list_distinct(view.names[row["corpus"]] for row in undefined_rows):
        metric = " or ".join(list_distinct(row["metric"] for row in undefined_rows))
        text = f"Influence is undefined for {join_names(names)}, where {metric} is 0."
        yield Caution("scores of 0", text)
    if summary["seeds"].min() == 1 and view.has_trained_models:
        text = (
            "With one seed, an interval covers the test sentences only. Another seed may "
            "fall outside it."
        )
        yield Caution("one seed", text)

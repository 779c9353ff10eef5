"""Conversion of a request to cells and jobs. All inputs are validated here, before training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from mojiscope.corpora.collection import open_corpora, select_largest_per_language
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.language_families import read_branches
from mojiscope.errors import UserError, make_unknown_name_error
from mojiscope.io.schema import hash_json
from mojiscope.progress import show_progress
from mojiscope.studies.cell_planner import PlannedCell
from mojiscope.studies.covariates import Covariates, check_predictor_names, check_predictor_values
from mojiscope.studies.design import Design
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.job import Job
from mojiscope.studies.manifest import Block, StudyManifest
from mojiscope.studies.path_redaction import strip_paths
from mojiscope.studies.planner import Planner
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.task import Task


@dataclass(frozen=True)
class Plan:
    """The grid of one request, and its distinct runs in order of decreasing cost."""

    spec: StudySpec
    manifest: StudyManifest
    jobs: list[Job]
    cells: list[PlannedCell]
    designs: dict[tuple[str, str], Design]
    """By task and variant."""
    covariates: Covariates | None = None

    def select_seeds(self, seed_counts: Mapping[Block, int]) -> Plan:
        """Return the part of this plan that has the first `seed_counts` seeds of each block."""
        cells = [
            planned
            for planned in self.cells
            if planned.cell.seed <= seed_counts.get(planned.cell.block, 0)
        ]
        run_names = {job.run_name for planned in cells for job in planned.jobs}
        jobs = [job for job in self.jobs if job.run_name in run_names]
        manifest = self.manifest.model_copy(update={"cells": [planned.cell for planned in cells]})
        return replace(self, manifest=manifest, jobs=jobs, cells=cells)

    def hash_request(self) -> str:
        """Return a hash that is equal for all shards of one study."""
        cells = [cell.model_dump_json() for cell in self.manifest.cells]
        probes = {job.run_name: sorted(job.probes) for job in self.jobs}
        return hash_json(sorted(cells), probes, self.spec.draws)


def make_plan(spec: StudySpec, study_directory: StudyDirectory) -> Plan:
    """Read and validate every corpus, setting and probe of `spec`, and return its plan."""
    spec.check_options_apply()
    # Designs come first, so that an invalid setting is reported before any download.
    designs = {
        (task.name, variant): Design.build(spec, task, variant)
        for task in spec.get_tasks()
        for variant in spec.get_variants()
    }
    branches = read_branches(Path(spec.resolve_source(spec.families))) if spec.families else {}
    covariates = None
    if spec.covariates:
        covariates_path = Path(spec.resolve_source(spec.covariates))
        covariates = Covariates.read(covariates_path, spec.predictor_columns)
    check_predictor_names(spec.predictor_columns, covariates)
    planner = Planner(spec, study_directory, designs)
    task_corpus_pairs = [
        (task, name, by_variant)
        for task in spec.get_tasks()
        for name, by_variant in _open_for_variants(task, planner).items()
    ]
    _check_corpus_names(spec, {name for _, name, _ in task_corpus_pairs})
    with show_progress("Checking") as report_progress:
        for index, (task, name, by_variant) in enumerate(task_corpus_pairs):
            report_progress(index / len(task_corpus_pairs), name)
            planner.add_corpus(task, by_variant)
    planner.check_options_are_used()
    spec_values = spec.model_dump(mode="json", exclude_defaults=True)
    manifest = StudyManifest(
        format=StudyManifest.get_current_format(),
        spec=strip_paths(spec_values, spec.base_directory),
        baseline=spec.baseline or next(iter(spec.get_variants())),
        corpora=planner.descriptions,
        split_hashes=planner.split_hashes,
        skipped=planner.skipped,
        branches=branches,
        cells=[planned.cell for planned in planner.cells],
    )
    languages = manifest.get_languages()
    if covariates:
        manifest = manifest.model_copy(update={"covariates": covariates.join(languages)})
        if not manifest.covariates:
            names = ", ".join(
                languages if covariates.key_column == "corpus" else languages.values()
            )
            raise UserError(
                f"No {covariates.key_column} in {spec.covariates} is among: {names:.200}."
            )
    if "predictor_columns" in spec.model_fields_set:
        values_by_corpus = {name: manifest.get_corpus_values(name) for name in languages}
        check_predictor_values(spec.predictor_columns, values_by_corpus)
    jobs = sorted(planner.jobs.values(), key=lambda job: -job.relative_cost)
    return Plan(spec, manifest, jobs, planner.cells, designs, covariates)


def _open_for_variants(task: Task[Any, Any], planner: Planner) -> dict[str, dict[str, Corpus]]:
    """Return the corpora for `task`, by name and then by variant, each with the variant's pair."""
    select_corpora = cache(partial(_select_corpora, task, planner))
    corpora: dict[str, dict[str, Corpus]] = {}
    for variant in planner.spec.get_variants():
        for corpus in select_corpora(planner.spec.get_pair(variant)):
            corpora.setdefault(corpus.name, {})[variant] = corpus
    return corpora


def _select_corpora(task: Task[Any, Any], planner: Planner, pair: str | None) -> list[Corpus]:
    """Open the corpora for `task`, and record in `planner` those that `min_words` excludes."""
    spec = planner.spec
    read_options = ReadOptions(spec.encoding, pair, spec.spaced)
    sources = map(spec.resolve_source, spec.task_corpora.get(task.name, spec.corpora))
    corpora = open_corpora(sources, partial(task.open_corpus, options=read_options))
    if spec.min_words:
        describe = partial(planner.describe_corpus, task)
        corpora, skipped = select_largest_per_language(corpora, spec.min_words, describe)
        for name, cause in skipped.items():
            planner.skip_corpus(name, cause)
    return corpora


def _check_corpus_names(spec: StudySpec, corpus_names: set[str]) -> None:
    if not corpus_names:
        raise UserError("No corpus is left to study.")
    for name in spec.corpus_settings:
        if name not in corpus_names:
            raise make_unknown_name_error("corpus in corpus_settings:", name, sorted(corpus_names))

"""Accumulation of a study's cells and distinct jobs over its corpora."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.description import Description
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.data.splits import SplitLoader
from mojiscope.errors import UserError
from mojiscope.io.cache import hash_file
from mojiscope.io.schema import hash_json
from mojiscope.logging import log
from mojiscope.probing.probes import check_probe_compatibility, resolve_probe
from mojiscope.settings.base import ChannelKind
from mojiscope.studies.cell_planner import CellPlanner, PlannedCell
from mojiscope.studies.design import Design
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.hub_planner import plan_hub_cell
from mojiscope.studies.job import Job
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.task import Task


@dataclass
class Planner:
    """Collects the cells and the distinct jobs of `spec`, one corpus at a time."""

    spec: StudySpec
    study_directory: StudyDirectory
    designs: dict[tuple[str, str], Design]
    cells: list[PlannedCell] = field(default_factory=list)
    jobs: dict[str, Job] = field(default_factory=dict)
    descriptions: dict[str, Description] = field(default_factory=dict)
    split_hashes: dict[str, dict[str, str]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    channel_kinds: dict[str, ChannelKind] = field(default_factory=dict)
    corpus_names_by_hash: dict[str, str] = field(default_factory=dict)

    def skip_corpus(self, name: str, cause: str) -> None:
        """Log and record that the corpus `name` is excluded because of `cause`."""
        log.warning("Skipped %s: %s", name, cause)
        self.skipped[name] = cause

    def describe_corpus(self, task: Task[Any, Any], corpus: Corpus) -> Description | None:
        """Return the statistics of `corpus`, whose columns the first variant of `task` chooses."""
        variant = next(iter(self.spec.get_variants()))
        settings = self.spec.resolve_settings(task, variant, corpus.name, "")
        return task.describe_corpus(corpus, settings)

    def add_corpus(self, task: Task[Any, Any], by_variant: Mapping[str, Corpus]) -> None:
        """Add the cells and jobs of `task` on one corpus, unless another has the same data.

        `by_variant` has that corpus as each variant opens it, with the variant's language pair.
        """
        corpus, *others = by_variant.values()
        if corpus.is_single_file and not self.spec.folds and not self.spec.models:
            raise UserError(
                f"{corpus.name} is one file, and a study must not test on its training data. "
                "Give a directory with train and test splits, or cross-validate with `folds=5`."
            )
        description = None
        if all(other.options.pair == corpus.options.pair for other in others):
            description = self.descriptions.get(corpus.name) or self.describe_corpus(task, corpus)
        language = description.language if description else corpus.name
        cells = self._plan_variants(task, by_variant, language)
        fingerprints = [(planned.training_fingerprint, planned.cell.tests) for planned in cells]
        data_hash = hash_json(task.name, fingerprints)
        original_name = self.corpus_names_by_hash.setdefault(data_hash, corpus.name)
        if original_name != corpus.name:
            self._skip_duplicate(corpus.name, original_name)
            return
        self.cells += cells
        self.split_hashes[corpus.name] = _hash_splits(corpus)
        if description:
            self.descriptions[corpus.name] = description
        for planned in cells:
            for job in planned.jobs:
                self._add_job(job)

    def _plan_variants(
        self, task: Task[Any, Any], by_variant: Mapping[str, Corpus], language: str
    ) -> list[PlannedCell]:
        cells: list[PlannedCell] = []
        for variant, corpus in by_variant.items():
            settings = self.spec.resolve_settings(task, variant, corpus.name, language)
            design = self.designs[task.name, variant]
            if self.spec.models:
                cells.append(plan_hub_cell(self.spec, task, corpus, variant, settings, design))
                self.channel_kinds[TEXT_CHANNEL] = "text"
                continue
            loader = SplitLoader(task, corpus, settings, self.spec.splits)
            cell_planner = CellPlanner(self.spec, self.study_directory, variant, design, loader)
            cells += cell_planner.plan_cells()
            self.channel_kinds |= cell_planner.channel_kinds
        return cells

    def _skip_duplicate(self, name: str, original_name: str) -> None:
        if self.spec.corpus_settings.get(name) != self.spec.corpus_settings.get(original_name):
            raise UserError(
                f"{original_name} and {name} have the same data and different corpus_settings. "
                "Keep one corpus, and compare the settings as variants."
            )
        self.skip_corpus(name, f"It has the same data as {original_name}.")

    def _add_job(self, job: Job) -> None:
        """Add `job`, or merge its probes into another cell's job for the same run."""
        existing = self.jobs.get(job.run_name, job)
        if existing.test_fingerprints != job.test_fingerprints:
            raise UserError(
                f"{existing.corpus.name} and {job.corpus.name} have the same training data and "
                "different test data. Keep one directory, with a split for each test set."
            )
        probes = list(dict.fromkeys(existing.probes + job.probes))
        self.jobs[job.run_name] = replace(existing, probes=probes)

    def check_options_are_used(self) -> None:
        """Raise a `UserError` if a requested channel, probe or benefit applies to no run."""
        spec = self.spec
        requests = [request for job in self.jobs.values() for request in job.probes]
        used_channels = [channel for channel, _ in requests]
        used_probes = {probe for _, probe in requests}
        channel_names = ", ".join(self.channel_kinds)
        for channel in spec.channels or []:
            if channel in used_channels or (spec.benefit and channel in self.channel_kinds):
                continue
            for probe in spec.probes or ["swap"]:
                check_probe_compatibility(self.channel_kinds, channel, resolve_probe(probe))
        for probe in spec.probes or []:
            if probe in used_probes:
                continue
            channels = spec.channels or used_channels or ["chars"]
            check_probe_compatibility(self.channel_kinds, channels[0], resolve_probe(probe))
            raise UserError(f"Name a channel for the probe {probe}: {channel_names}.")
        has_estimates = requests or spec.benefit or len(spec.get_variants()) > 1
        if spec.target_half_width and not has_estimates:
            raise UserError("target_half_width needs variants to compare, a probe, or benefit.")
        if spec.benefit and not any(planned.cell.without for planned in self.cells):
            raise UserError(f"Name a channel for benefit: {channel_names}.")


def _hash_splits(corpus: Corpus) -> dict[str, str]:
    return {
        split: hash_json(corpus.options.pair, list(map(hash_file, paths)))
        for split, paths in corpus.splits.items()
    }

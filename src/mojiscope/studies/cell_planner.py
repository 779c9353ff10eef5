"""The grid cells and jobs of one variant on one corpus."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from mojiscope.data.overlap import count_tokens
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.io.schema import hash_json
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.studies.design import Design, get_feature_versions
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.job import Job, ProbeRequest, list_probe_requests
from mojiscope.studies.manifest import GridCell
from mojiscope.studies.run_loader import RunLoader
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.task import Task
from mojiscope.training.run_identity import RunSpec

_LEGACY_DEFAULT_PROBES = ["unseen", "swap"]
"""The default of the studies that saved their runs under an older entry of `RunSpec.names`."""


@dataclass(frozen=True)
class PlannedCell:
    """A requested cell, with its jobs and the values that saved cells are compared with."""

    cell: GridCell
    jobs: list[Job]
    """The job of the cell's run, then those of its ablations."""
    run_names: list[str]
    training_fingerprint: str
    metric_variant: str

    @property
    def settings(self) -> Settings:
        return self.jobs[0].settings


@dataclass(frozen=True)
class _Fold:
    """The data that all seeds of a fold share. Without cross-validation there is one fold."""

    sampling: SamplingConfig
    test_fingerprints: dict[str, str]
    metric_variant: str


class CellPlanner:
    """Plans every fold and seed of `variant` on the corpus of `split_loader`."""

    def __init__(
        self,
        spec: StudySpec,
        study_directory: StudyDirectory,
        variant: str,
        design: Design,
        split_loader: SplitLoader[Task[Any, Any]],
    ) -> None:
        self.channel_kinds: dict[str, ChannelKind] = {}
        self._spec = spec
        self._study_directory = study_directory
        self._variant = variant
        self._design = design
        self._task = split_loader.task
        self._settings = split_loader.settings
        self._loader = RunLoader(split_loader)
        self._has_checked_input_files = False

    def plan_cells(self) -> list[PlannedCell]:
        """Return a cell for each fold and seed, and collect their channels in `channel_kinds`."""
        cells = []
        data_keys: list[object] = []
        for fold_index in range(self._spec.folds or 1):
            fold = self._load_fold(fold_index)
            data_keys.append((asdict(fold.sampling), fold.test_fingerprints))
            for seed in range(1, self._spec.get_seed_range().stop):
                run = self._loader.build_run(self._settings, fold.sampling, seed)
                data_keys.append((run.identity["training data"], run.identity["dev data"]))
                cells.append(self._plan_cell(run, fold))
        data_hash = hash_json(data_keys)
        return [
            replace(planned, jobs=[replace(job, data_hash=data_hash) for job in planned.jobs])
            for planned in cells
        ]

    def _load_fold(self, fold_index: int) -> _Fold:
        sampling = replace(self._spec.get_sampling(self._variant), fold=fold_index)
        splits = ["fold"] if self._spec.folds else self._spec.splits
        test_sets = {split: self._loader.load_test_set(split, sampling) for split in splits}
        fingerprints = {split: test_set.fingerprint for split, test_set in test_sets.items()}
        gold = [example.target for example in test_sets[splits[0]].examples]
        return _Fold(sampling, fingerprints, self._task.get_metric_variant(gold, self._settings))

    def _plan_cell(self, run: RunSpec, fold: _Fold) -> PlannedCell:
        fold_number = fold.sampling.fold + 1 if self._spec.folds else None
        label = f"{run.corpus.name} {run.task.name} {self._variant} seed {run.seed}"
        if fold_number:
            label += f" fold {fold_number}"
        channels, probes = self._select_probes(run)
        job = replace(self._build_job(run, label, fold), probes=probes)
        ablation_jobs = {}
        if self._spec.benefit:
            for channel in channels:
                ablated_run = replace(run, settings=run.settings.disable_channel(channel))
                ablated_label = f"{label} without {channel}"
                ablation_jobs[channel] = self._build_job(ablated_run, ablated_label, fold)
        if not self._study_directory.get_record_path(job.run_name).exists():
            self._check_input_files(run)
        cell = GridCell(
            corpus=run.corpus.name,
            task=run.task.name,
            variant=self._variant,
            seed=run.seed,
            fold=fold_number,
            design=self._design.hashes[0],
            run=job.run_name,
            tests=fold.test_fingerprints,
            without={channel: ablation.run_name for channel, ablation in ablation_jobs.items()},
            feature_versions=get_feature_versions(run.settings),
            scoring=self._design.scoring,
            train_words=self._spec.get_variant_data(self._variant).train_words,
        )
        return PlannedCell(
            cell=cell,
            jobs=[job, *ablation_jobs.values()],
            run_names=run.compatible_names,
            training_fingerprint=run.identity["training data"],
            metric_variant=fold.metric_variant,
        )

    def _check_input_files(self, run: RunSpec) -> None:
        """Read the vector and feature files of `run` once, so that errors precede training."""
        if not self._has_checked_input_files:
            run.build_vocabulary()
            self._has_checked_input_files = True

    def _select_probes(self, run: RunSpec) -> tuple[list[str], list[ProbeRequest]]:
        """Return the channels to study in `run`, and the compatible pairs of channel and probe."""
        kinds = run.task.get_channels(run.settings, run.train[0].text.channels)
        self.channel_kinds |= kinds
        channels, probes = run.task.get_default_probes(kinds)
        if self._spec.channels is not None:
            channels = [channel for channel in self._spec.channels if channel in kinds]
        if self._spec.probes is not None:
            probes = self._spec.probes
        elif self._find_saved_name(run) != run.name:
            probes = _LEGACY_DEFAULT_PROBES
        return channels, list_probe_requests(kinds, channels, probes)

    def _find_saved_name(self, run: RunSpec) -> str:
        """Return the name under which `run` is saved, or its current name if it is not saved."""
        return next(filter(self._study_directory.has_run, run.compatible_names), run.name)

    def _build_job(self, run: RunSpec, label: str, fold: _Fold) -> Job:
        return Job(
            run_name=self._find_saved_name(run),
            label=label,
            task_name=run.task.name,
            settings=run.settings,
            corpus=run.corpus,
            sampling=fold.sampling,
            seed=run.seed,
            test_fingerprints=fold.test_fingerprints,
            data_hash="",  # `plan_cells` sets it when all seeds and folds are hashed
            relative_cost=_estimate_cost(run),
            draw_count=self._spec.draws,
        )


def _estimate_cost(run: RunSpec) -> float:
    """Return a value that is approximately proportional to the training time of `run`."""
    settings = run.settings
    epoch_count: float = settings.epochs
    if settings.updates:
        epoch_count = settings.updates * settings.batch_size / len(run.train)
    return run.task.relative_cost * epoch_count * count_tokens(run.train)

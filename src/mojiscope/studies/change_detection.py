"""Comparison of a study's saved cells with a new request."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from mojiscope.chars.registry import BUILT_IN_FEATURES
from mojiscope.settings.base import Settings
from mojiscope.studies import design
from mojiscope.studies.cell_planner import PlannedCell
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.manifest import GridCell, StudyManifest
from mojiscope.studies.plan import Plan
from mojiscope.studies.records import RunRecord
from mojiscope.tasks.registry import get_task


class ChangeDetector:
    """Finds the cells of `saved_manifest` whose runs are not comparable to those of `plan`."""

    def __init__(
        self, plan: Plan, saved_manifest: StudyManifest, study_directory: StudyDirectory
    ) -> None:
        self._plan = plan
        self._saved_manifest = saved_manifest
        self._read_record = cache(study_directory.read_record)
        self._by_position = {planned.cell.position: planned for planned in plan.cells}
        self._by_group = {planned.cell.group: planned for planned in plan.cells}
        self._by_task: dict[str, list[PlannedCell]] = defaultdict(list)
        for planned in plan.cells:
            self._by_task[planned.cell.task].append(planned)
        self._shared_file_hashes = self._hash_shared_files()

    def _hash_shared_files(self) -> dict[str, str]:
        """Return the hashes, by name, of the plan's encoders and `corpus_settings` files."""
        hashes: dict[str, str] = {}
        for planned in self._by_group.values():
            pinned_settings = get_task(planned.cell.task).pin_resources(planned.settings)
            hashes |= design.parse_file_hashes(pinned_settings.model_dump(include={"encoder"}))
            if planned.cell.corpus in self._plan.spec.corpus_settings:
                hashes |= design.hash_existing_files(planned.settings)
        return hashes

    def find_renamed_corpora(self) -> dict[str, str]:
        """Return the new name of each saved corpus that the plan has under another name."""
        requested_hashes = self._plan.manifest.split_hashes
        new_names = {
            saved_name: name
            for saved_name, saved_hashes in self._saved_manifest.split_hashes.items()
            for name, hashes in requested_hashes.items()
            if saved_name not in requested_hashes and saved_hashes == hashes
        }
        for cell in self._saved_manifest.cells:
            if cell.corpus in requested_hashes or cell.corpus in new_names:
                continue
            for planned in self._by_task.get(cell.task, []):
                if self._has_same_data(cell, planned):
                    new_names[cell.corpus] = planned.cell.corpus
        return new_names

    def _has_same_data(self, cell: GridCell, planned: PlannedCell) -> bool:
        if cell.run in planned.run_names:
            return True
        if set(cell.tests.values()).isdisjoint(planned.cell.tests.values()):
            return False
        record = self._read_record(cell.run)
        training = record.training if record else None
        return training is not None and training.fingerprint == planned.training_fingerprint

    def describe_change(self, cell: GridCell, saved_corpus_name: str) -> str:
        """Return why `cell`, saved under `saved_corpus_name`, is outdated; empty if it is not."""
        record = self._read_record(cell.run)
        if cell.scoring is None and "dev" in cell.tests and "dev" in self._plan.spec.splits:
            return "the dev split chose their epoch, and must not also score them"
        if cell.group in self._by_group:
            causes = self._compare_requested_cell(cell, record)
        else:
            causes = self._compare_unrequested_cell(cell, record, saved_corpus_name)
        return ", ".join(causes)

    def _compare_requested_cell(self, cell: GridCell, record: RunRecord | None) -> list[str]:
        """Return the differences between `cell` and the planned cell at its position."""
        planned = self._by_position.get(cell.position)
        if planned is None:
            has_first_seed = (cell.group, 1, cell.fold) in self._by_position
            return [] if has_first_seed else ["folds changed"]
        if cell.run in planned.run_names:
            return self._compare_test_sets(cell, planned.cell.tests)
        if record is None:
            return ["the data or the settings changed"]
        if record.training is None:
            return ["the model, its labels or the corpus's files changed"]
        causes = list(self._compare_recipe_and_inputs(cell, record))
        causes += design.compare_settings(record.settings, planned.settings)
        if record.training.fingerprint != planned.training_fingerprint:
            causes.append("the training data changed")
        return causes or ["the data that chooses the epoch changed"]

    def _compare_test_sets(self, cell: GridCell, fingerprints: dict[str, str]) -> list[str]:
        if _has_conflicting_hashes(cell.tests, fingerprints):
            return list(self._compare_scoring(cell)) or ["the test data changed"]
        if fingerprints.keys() - cell.tests.keys():
            return list(self._compare_scoring(cell))
        return []

    def _compare_unrequested_cell(
        self, cell: GridCell, record: RunRecord | None, saved_corpus_name: str
    ) -> list[str]:
        """Return the differences between `cell` and the plan, which lacks its group."""
        causes = []
        if self._has_changed_files(cell, saved_corpus_name):
            causes.append("the corpus's files changed")
        if record and cell.task in self._by_task:
            causes += self._compare_recipe_and_inputs(cell, record)
            causes += self._compare_scoring(cell)
        current_design = self._plan.designs.get((cell.task, cell.variant))
        if causes or current_design is None or cell.design in current_design.hashes:
            return causes
        saved_settings = record.settings if record else {}
        causes += design.compare_settings(saved_settings, self._resolve_settings(cell))
        return causes or ["the settings or the sampling changed"]

    def _resolve_settings(self, cell: GridCell) -> Settings:
        """Return the settings that the plan's specification gives the saved `cell`."""
        description = self._plan.manifest.corpora.get(cell.corpus)
        if description is None:
            description = self._saved_manifest.corpora.get(cell.corpus)
        language = description.language if description else cell.corpus
        return self._plan.spec.resolve_settings(
            get_task(cell.task), cell.variant, cell.corpus, language
        )

    def _compare_recipe_and_inputs(self, cell: GridCell, record: RunRecord) -> Iterator[str]:
        task = get_task(cell.task)
        if record.training is None:
            yield from self._compare_hub_model(cell, record)
            return
        recipe = task.get_recipe(record.settings)
        if record.training.recipe != recipe:
            yield f"the {task.name}'s recipe changed from {record.training.recipe} to {recipe}"
        versions = {
            name: version
            for planned in self._by_task[cell.task]
            for name, version in planned.cell.feature_versions.items()
            if name in BUILT_IN_FEATURES
        }
        if (cell.task, cell.variant) in self._plan.designs:
            settings = self._resolve_settings(cell)
            versions |= design.get_feature_versions(settings)
            hashes = self._shared_file_hashes | design.hash_existing_files(settings)
            yield from design.compare_files(record.settings, hashes)
        features = record.settings.get("features", [])
        yield from design.compare_feature_versions(features, cell.feature_versions, versions)

    def _compare_hub_model(self, cell: GridCell, record: RunRecord) -> Iterator[str]:
        """Compare the Hugging Face model of `record` with the planned one of the same name."""
        for planned in self._by_task[cell.task]:
            request = planned.jobs[0].hub_request
            if request and record.hub and planned.cell.variant == cell.variant:
                if request.identity.files != record.hub.identity.files:
                    yield "the model's files changed"
                if request.new_labels != record.hub.labels:
                    yield "labels changed"
                return

    def _compare_scoring(self, cell: GridCell) -> Iterator[str]:
        planned_cells = self._by_task[cell.task]
        if cell.scoring is None:
            metric_variants = {planned.metric_variant for planned in planned_cells} - {""}
            if metric_variants:
                yield f"the scoring changed to {' and '.join(sorted(metric_variants))}"
            return
        scoring = planned_cells[0].cell.scoring or {}
        for key, value in scoring.items():
            if cell.scoring.get(key, value) != value:
                yield f"{key} changed from {cell.scoring[key]} to {value}"

    def _has_changed_files(self, cell: GridCell, saved_corpus_name: str) -> bool:
        """Return whether the plan has the corpus of `cell` with other content."""
        saved_hashes = self._saved_manifest.split_hashes.get(saved_corpus_name, {})
        hashes = self._plan.manifest.split_hashes.get(cell.corpus, {})
        if not _has_conflicting_hashes(saved_hashes, hashes):
            return False
        # Another encoding or a comment changes the bytes and not the examples.
        return not any(
            saved.run in planned.run_names and saved.tests == planned.cell.tests
            for saved in self._saved_manifest.cells
            if saved.corpus == saved_corpus_name
            for planned in self._by_task.get(saved.task, [])
        )


def _has_conflicting_hashes(first: dict[str, str], second: dict[str, str]) -> bool:
    """Return whether a split that is in both `first` and `second` has two different hashes."""
    return any(first[split] != second[split] for split in first.keys() & second.keys())

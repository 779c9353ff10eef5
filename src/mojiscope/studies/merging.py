"""Merging a new request into the manifest that earlier requests saved.

A saved group of cells is kept only if its runs are comparable to those of the new request.
"""

from dataclasses import dataclass

from mojiscope.studies.change_detection import ChangeDetector
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.manifest import GridCell, Group, Position, StudyManifest
from mojiscope.studies.plan import Plan


@dataclass(frozen=True)
class MergeResult:
    """The merged manifest, and its differences from the saved one."""

    manifest: StudyManifest
    outdated_groups: dict[Group, str]
    """The cause for each saved group that the results now exclude."""
    renamed_corpora: dict[str, str]
    """The new name of each saved corpus that the request has under another name."""


def merge_plan(
    plan: Plan, study_directory: StudyDirectory, *, drop_earlier: bool = False
) -> MergeResult:
    """Merge `plan` with the manifest in `study_directory`. `drop_earlier` keeps no saved cell."""
    saved_manifest = study_directory.read_manifest()
    if saved_manifest is None:
        return MergeResult(plan.manifest, {}, {})
    detector = ChangeDetector(plan, saved_manifest, study_directory)
    new_names = detector.find_renamed_corpora()
    renamed_cells = []
    outdated_groups: dict[Group, str] = {}
    for saved_cell in saved_manifest.cells:
        corpus_name = new_names.get(saved_cell.corpus, saved_cell.corpus)
        cell = saved_cell.model_copy(update={"corpus": corpus_name})
        renamed_cells.append(cell)
        if cell.group in outdated_groups:
            continue
        if cause := detector.describe_change(cell, saved_cell.corpus):
            outdated_groups[cell.group] = cause
    if drop_earlier:
        return MergeResult(plan.manifest, outdated_groups, new_names)
    kept_cells = [cell for cell in renamed_cells if cell.group not in outdated_groups]
    manifest = _merge_manifests(plan, saved_manifest, kept_cells)
    return MergeResult(manifest, outdated_groups, new_names)


def _merge_manifests(
    plan: Plan, saved_manifest: StudyManifest, kept_cells: list[GridCell]
) -> StudyManifest:
    """Return the manifest of `plan`, extended with the `kept_cells` of `saved_manifest`."""
    manifest = plan.manifest
    cells = _merge_cells(kept_cells, manifest.cells)
    earlier_specs = [*saved_manifest.earlier_specs, saved_manifest.spec] if kept_cells else []
    baseline = manifest.baseline
    if not plan.spec.variants and any(cell.variant == saved_manifest.baseline for cell in cells):
        baseline = saved_manifest.baseline
    corpus_names = {cell.corpus for cell in cells}
    corpora = saved_manifest.corpora | manifest.corpora
    split_hashes = saved_manifest.split_hashes | manifest.split_hashes
    merged = manifest.model_copy(
        update={
            "earlier_specs": [spec for spec in earlier_specs if spec != manifest.spec],
            "cells": cells,
            "baseline": baseline,
            "corpora": _select_keys(corpora, corpus_names),
            "split_hashes": _select_keys(split_hashes, corpus_names),
            "branches": saved_manifest.branches | manifest.branches,
        }
    )
    if plan.covariates is None:
        return merged
    return merged.model_copy(update={"covariates": plan.covariates.join(merged.get_languages())})


def _merge_cells(kept_cells: list[GridCell], requested_cells: list[GridCell]) -> list[GridCell]:
    """Return one cell per position. A requested cell inherits a kept one's tests and ablations."""
    requested_by_group = {cell.group: cell for cell in requested_cells}
    by_position: dict[Position, GridCell] = {}
    for cell in kept_cells:
        by_position[cell.position] = _update_kept_cell(cell, requested_by_group.get(cell.group))
    for cell in requested_cells:
        kept = by_position.get(cell.position, cell)
        changes = {"tests": kept.tests | cell.tests, "without": kept.without | cell.without}
        by_position[cell.position] = cell.model_copy(update=changes)
    # The order must not depend on the steps in which seeds were added.
    groups = dict.fromkeys(cell.group for cell in by_position.values())
    group_indices = {group: index for index, group in enumerate(groups)}
    return sorted(
        by_position.values(),
        key=lambda cell: (group_indices[cell.group], cell.fold or 0, cell.seed),
    )


def _update_kept_cell(cell: GridCell, requested: GridCell | None) -> GridCell:
    """Mark `cell` as saved earlier, and copy the design of the `requested` cell of its group."""
    changes: dict[str, object] = {"from_earlier_request": True}
    if requested:
        changes |= requested.model_dump(include={"design", "scoring"})
        if cell.scoring is None:  # format 1 scored dev with the epoch that dev chose
            changes["tests"] = _select_keys(cell.tests, cell.tests.keys() - {"dev"})
    return cell.model_copy(update=changes)


def _select_keys[V](values: dict[str, V], keys: set[str]) -> dict[str, V]:
    return {key: value for key, value in values.items() if key in keys}

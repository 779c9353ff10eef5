"""A study's manifest, which maps each grid cell to a run."""

from typing import Any

from pydantic import Field

from mojiscope.corpora.description import Description
from mojiscope.io.schema import Hash, Schema, VersionedSchema
from mojiscope.studies.analysis_options import AnalysisOptions

type Block = tuple[str, str]
"""A corpus and a task, whose variants are compared with each other."""
type Group = tuple[str, str, str]
"""A corpus, a task and a variant."""
type Position = tuple[Group, int, int | None]
"""A group, a seed and a fold."""


class GridCell(Schema):
    """One position in the grid."""

    corpus: str
    task: str
    variant: str
    seed: int
    fold: int | None
    design: Hash
    """The hash of the variant's settings and the sampling, independent of corpus and seed."""
    run: Hash
    tests: dict[str, Hash]
    """The fingerprint of each test set, by split."""
    without: dict[str, Hash]
    """The name of each ablated run, by disabled channel."""
    feature_versions: dict[str, int | str] = {}
    """By feature name. A missing entry means version 1."""
    scoring: dict[str, Any] | None = None
    """The settings that change only how the run is scored. Format 1 has None."""
    train_words: int | None = Field(default=None, exclude_if=lambda value: value is None)
    """The variant's own `train_words`, if it has one."""
    from_earlier_request: bool = False

    @property
    def block(self) -> Block:
        return self.corpus, self.task

    @property
    def group(self) -> Group:
        return self.corpus, self.task, self.variant

    @property
    def position(self) -> Position:
        return self.group, self.seed, self.fold


def _merge_duplicate_corpora(document: dict[str, Any]) -> dict[str, Any]:
    """Migrate a `document` of format 1, which listed a renamed corpus under both names."""
    try:
        cells = [GridCell.model_validate(cell) for cell in document["cells"]]
    except ValueError, KeyError, TypeError:
        return document  # validation reports the damage
    new_names = _find_latest_corpus_names(cells)
    renamed_cells = [cell.model_copy(update={"corpus": new_names[cell.corpus]}) for cell in cells]
    by_position = {cell.position: cell.model_dump(mode="json") for cell in renamed_cells}
    migrated = document | {"cells": list(by_position.values())}
    corpora = document.get("corpora")
    if isinstance(corpora, dict):
        migrated["corpora"] = {
            name: value for name, value in corpora.items() if new_names.get(name, name) == name
        }
    return migrated


def _find_latest_corpus_names(cells: list[GridCell]) -> dict[str, str]:
    """Map each corpus name in `cells` to the last one that shares a run and its test sets."""
    names = list(dict.fromkeys(cell.corpus for cell in cells))
    sorted_cells = sorted(cells, key=lambda cell: names.index(cell.corpus))
    last_names = {(cell.run, *cell.tests.values()): cell.corpus for cell in sorted_cells}
    new_names = {name: name for name in names}
    for cell in cells:
        last_name = last_names[cell.run, *cell.tests.values()]
        new_names[cell.corpus] = max(new_names[cell.corpus], last_name, key=names.index)
    return new_names


class StudyManifest(VersionedSchema):
    """The contents of `study.json`."""

    MIGRATIONS = (_merge_duplicate_corpora,)

    spec: dict[str, Any]
    """The latest request, with names in place of paths."""
    earlier_specs: list[dict[str, Any]] = []
    baseline: str
    corpora: dict[str, Description]
    split_hashes: dict[str, dict[str, Hash]] = {}
    """The hash of each split's files, by corpus and then by split."""
    skipped: dict[str, str]
    branches: dict[str, str]
    """Each language's branch, where the user gave one."""
    covariates: dict[str, dict[str, float]] = {}
    """The numbers in the user's table of covariates, by corpus and then by column."""
    cells: list[GridCell]

    def get_languages(self) -> dict[str, str]:
        """Return the language of each corpus, or its name if it has no description."""
        languages = {name: description.language for name, description in self.corpora.items()}
        return {cell.corpus: languages.get(cell.corpus, cell.corpus) for cell in self.cells}

    def get_corpus_values(self, corpus: str) -> dict[str, Any]:
        """Return the description and the covariates of `corpus`, by column."""
        description = self.corpora.get(corpus)
        return (description.model_dump() if description else {}) | self.covariates.get(corpus, {})

    def get_analysis_options(self) -> AnalysisOptions:
        """Return the options of the latest request."""
        keys = self.spec.keys() & AnalysisOptions.model_fields.keys()
        values = {key: self.spec[key] for key in keys}
        return AnalysisOptions.from_user_input(values, "key in study.json")

    def describe_earlier_cells(self) -> list[str]:
        """Return a sentence that names the cells which the latest request lacks, if any."""
        seeds_by_group: dict[Group, set[int]] = {}
        for cell in self.cells:
            if cell.from_earlier_request:
                seeds_by_group.setdefault(cell.group, set()).add(cell.seed)
        if not seeds_by_group:
            return []
        corpora_by_label: dict[str, list[str]] = {}
        for (corpus, task, variant), seeds in seeds_by_group.items():
            label = f"{task} {variant}, {_format_seed_range(seeds)}"
            corpora_by_label.setdefault(label, []).append(corpus)
        listing = "; ".join(
            f"{', '.join(corpora)} ({label})" for label, corpora in corpora_by_label.items()
        )
        return [
            f"These results include runs from earlier requests: {listing}. "
            "A request with `drop_earlier=True` excludes them."
        ]


def _format_seed_range(seeds: set[int]) -> str:
    if len(seeds) == 1:
        return f"seed {min(seeds)}"
    return f"seeds {min(seeds)} to {max(seeds)}"

"""The specification of a study, from keyword arguments or from a TOML file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from mojiscope.arguments import ensure_list
from mojiscope.corpora.downloads import find_named_pair, is_corpus_name
from mojiscope.data.splits import SamplingConfig
from mojiscope.errors import UserError, get_choice, make_unknown_name_error
from mojiscope.io.schema import Schema, read_toml
from mojiscope.io.text import expand_user_path
from mojiscope.pretrained.classifier_source import get_model_name
from mojiscope.probing.probes import DEFAULT_DRAW_COUNT, expand_rates
from mojiscope.settings.base import Count, Settings
from mojiscope.settings.overrides import combine_overrides, merge_override_layers
from mojiscope.studies.analysis_options import AnalysisOptions
from mojiscope.tasks.label_mapping import check_scoring_settings
from mojiscope.tasks.overrides import merge_overrides
from mojiscope.tasks.registry import get_default_task_name, get_task
from mojiscope.tasks.task import Task

_MIN_SEQUENTIAL_SEEDS = 5
"""Fewer seeds estimate a variance too poorly to stop on."""
_DEFAULT_MAX_SEEDS = 20


def _deduplicate_names(value: object) -> object:
    """Convert `value` to a list of distinct strings. Validation rejects other types."""
    if not isinstance(value, str | Path | list | tuple):
        return value
    return list(dict.fromkeys(map(str, ensure_list(value))))


def _convert_path(value: object) -> object:
    return str(value) if isinstance(value, Path) else value


_NameList = Annotated[list[str], BeforeValidator(_deduplicate_names)]
_Overrides = dict[str, Any]
_TRAINING_KEYS = (
    *("variants", "preset", "seeds", "target_half_width", "max_seeds", "benefit"),
    *("train_split", "train_words", "folds"),
)


class VariantData(Schema):
    """The keys of a variant that choose its data. The others are settings."""

    pair: str | None = None
    train_words: Count | None = None


class StudySpec(AnalysisOptions):
    """A study file. `docs/studies.md` explains each key."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    title: str = ""
    corpora: _NameList = Field(default_factory=list)
    task_corpora: dict[str, Annotated[_NameList, Field(min_length=1)]] = Field(default_factory=dict)
    """The corpora of a task, in place of `corpora`."""
    min_words: Count | None = None
    pair: str | None = None
    encoding: str = "utf-8"
    spaced: bool = False
    tasks: _NameList = Field(default_factory=list)
    seeds: Annotated[Count, Field(le=1000)] = 3
    max_seeds: Annotated[Count, Field(ge=2, le=1000)] | None = None
    preset: str = "default"
    settings: _Overrides = Field(default_factory=dict)
    overrides: _Overrides = Field(default_factory=dict)
    """The settings that the caller passed in addition to a study file."""
    corpus_settings: dict[str, _Overrides] = Field(default_factory=dict)
    variants: dict[str, _Overrides] = Field(default_factory=dict)
    models: _NameList = Field(default_factory=list)
    labels: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = Field(
        default_factory=dict
    )
    baseline: str | None = None
    splits: Annotated[_NameList, Field(min_length=1)] = ["test"]
    channels: _NameList | None = None
    probes: Annotated[_NameList, AfterValidator(expand_rates)] | None = None
    draws: Annotated[Count, Field(le=1000)] = DEFAULT_DRAW_COUNT
    benefit: bool = False
    train_split: str = "train"
    train_words: Count | None = None
    folds: Annotated[Count, Field(ge=2, le=100)] | None = None
    families: str | None = None
    covariates: Annotated[str, BeforeValidator(_convert_path)] | None = None
    base_directory: Path = Field(default=Path(), exclude=True)
    """The directory against which relative paths are resolved."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.folds and self.splits != ["test"]:
            raise ValueError("folds pools all the splits, so it cannot go with splits")
        if self.folds and self.train_split != "train":
            raise ValueError("folds pools all the splits, so it cannot go with train_split")
        if self.max_seeds and not self.target_half_width:
            raise ValueError("max_seeds has no effect without target_half_width")
        if self.max_seeds and "seeds" in self.model_fields_set and self.max_seeds < self.seeds:
            raise ValueError(f"max_seeds = {self.max_seeds} is below seeds = {self.seeds}")
        settings_preset = self.settings.get("preset", self.preset)
        if "preset" in self.model_fields_set and settings_preset != self.preset:
            raise ValueError(f"preset is given twice, as {self.preset} and as {settings_preset}")
        if self.models or self.labels:
            self._check_models()
        if self.baseline is not None and self.baseline not in self.get_variants():
            raise make_unknown_name_error("baseline", self.baseline, self.get_variants())
        return self

    def _check_models(self) -> None:
        if not self.models:
            raise ValueError("labels renames the labels of models, and the study has no models")
        if training_keys := [key for key in _TRAINING_KEYS if key in self.model_fields_set]:
            raise ValueError(f"models are not trained, so they cannot go with {training_keys[0]}")
        if len(self.get_models()) < len(self.models):
            raise ValueError("two models have the same name; rename a directory, or link to it")
        for task in self.get_tasks():
            for overrides in self.settings, self.overrides, *self.corpus_settings.values():
                check_scoring_settings(task, self._filter_overrides(task, overrides))

    @model_validator(mode="after")
    def _check_corpora(self) -> Self:
        if self.corpora:
            return self
        if not self.task_corpora:
            raise ValueError("corpora is missing or empty")
        for name in self.tasks:
            if name not in self.task_corpora:
                raise ValueError(f"the task {name} has no corpora")
        return self

    @classmethod
    def read(cls, path: Path, options: Mapping[str, Any]) -> Self:
        """Read the study file at `path`. `options` override its keys."""
        values = read_toml(path)
        options = dict(options)
        if "settings" in options:
            file_overrides = _get_table(values, "overrides")
            options["overrides"] = merge_override_layers(file_overrides, options.pop("settings"))
        if "preset" in options:
            _remove_presets(values)
        values |= {**options, "base_directory": path.parent}
        spec = cls.from_user_input(values, f"key in {path.name}:")
        if "preset" in options:
            spec._check_variant_presets(path)
        return spec

    def _check_variant_presets(self, path: Path) -> None:
        for name, overrides in self.variants.items():
            if overrides.get("preset", self.preset) != self.preset:
                raise UserError(
                    f"`preset={self.preset}` contradicts {path.name}, whose variant {name} has "
                    f"the preset {overrides['preset']}."
                )

    def check_options_apply(self) -> None:
        """Reject an option that every task would ignore, or that makes scores incomparable."""
        tasks = self.get_tasks()
        for name in self.task_corpora:
            get_task(name)  # rejects a misspelt name, whose task would run on `corpora`
        if self.corpora and self.task_corpora and not self.tasks:
            raise UserError("List the tasks, because both corpora and task_corpora are given.")
        translates = [task.reads_parallel_text for task in tasks]
        for option, is_given in ("pair", self._has_pair()), ("spaced", self.spaced):
            if is_given and not any(translates):
                raise UserError(f"{option} is for the translator, which is not among the tasks.")
        for option in "min_words", "families":
            if getattr(self, option) and all(translates):
                raise UserError(f"{option} is for treebanks, so the translator cannot use it.")
        scoring_keys = {key for task in tasks for key in task.presets["default"].NEVER_HASHED}
        for name, overrides in [*self.variants.items(), *self.corpus_settings.items()]:
            for key in overrides:
                if key in scoring_keys:
                    raise UserError(
                        f"{key} changes how runs are scored, so it belongs in [settings], and not "
                        f"in the settings of {name} alone."
                    )

    def get_seed_range(self) -> range:
        """Return the numbers of seeds that a corpus and task can end with."""
        if self.target_half_width is None:
            return range(self.seeds, self.seeds + 1)
        max_count = self.max_seeds or max(self.seeds, _DEFAULT_MAX_SEEDS)
        min_count = min(max(self.seeds, _MIN_SEQUENTIAL_SEEDS), max_count)
        return range(min_count, max_count + 1)

    def get_variant_data(self, variant: str) -> VariantData:
        """Return the keys with which `variant` replaces the study's own choice of data."""
        overrides = self.get_variants()[variant]
        values = {key: overrides[key] for key in VariantData.model_fields if key in overrides}
        return VariantData.from_user_input(values, f"key in the variant {variant}")

    def get_pair(self, variant: str) -> str | None:
        """Return the language pair of `variant`."""
        return self.get_variant_data(variant).pair or self.pair

    def _has_pair(self) -> bool:
        pairs = [*map(self.get_pair, self.get_variants()), *map(find_named_pair, self.corpora)]
        return any(pairs)

    def get_sampling(self, variant: str) -> SamplingConfig:
        """Return the sampling of the first fold of `variant`."""
        train_words = self.get_variant_data(variant).train_words or self.train_words
        return SamplingConfig(self.train_split, train_words, self.folds)

    def get_tasks(self) -> list[Task[Any, Any]]:
        """Return the named tasks, else those of `task_corpora`, else the default task."""
        names = (
            self.tasks
            or list(self.task_corpora)
            or [get_default_task_name(has_language_pair=self._has_pair())]
        )
        return [get_task(name) for name in names]

    def get_models(self) -> dict[str, str]:
        """Return each of `models` by its name, which contains no path."""
        return {get_model_name(model, self.base_directory): model for model in self.models}

    def get_variants(self) -> dict[str, _Overrides]:
        """Return `variants`, one for each of `models`, or else one named after `preset`."""
        if self.models:
            return {name: {} for name in self.get_models()}
        return self.variants or {self.preset: {}}

    def resolve_source(self, source: str) -> str:
        """Resolve the path `source` against `base_directory`. A corpus name is unchanged."""
        if is_corpus_name(source):
            return source
        return str(self.base_directory / expand_user_path(source))

    def resolve_settings(
        self, task: Task[Any, Any], variant: str, corpus_name: str, language: str
    ) -> Settings:
        """Return the settings of `variant` for `task` on the corpus `corpus_name`.

        The placeholders `{corpus}` and `{language}` in paths are substituted.
        """
        variant_overrides = {
            key: value
            for key, value in self.get_variants()[variant].items()
            if key not in VariantData.model_fields
        }
        file_overrides = merge_override_layers(
            {"preset": self.preset},
            self.settings,
            self.corpus_settings.get(corpus_name, {}),
            variant_overrides,
        )
        file_overrides = self._filter_overrides(task, file_overrides)
        preset_name = str(file_overrides.pop("preset"))
        preset: Settings = get_choice(f"{task.name} preset", preset_name, task.presets)
        try:
            caller_overrides = self._filter_overrides(task, self.overrides)
            settings: Settings = merge_overrides(
                task, preset, file_overrides, self.base_directory, caller_overrides
            )
        except UserError as error:
            prefix = f"In the variant {variant}: " if self.variants else ""
            raise UserError(f"{prefix}{error}") from None
        placeholders = {"corpus": corpus_name.rpartition("/")[2], "language": language}
        return settings.map_paths(lambda path: _substitute_placeholders(path, placeholders))

    def _filter_overrides(self, task: Task[Any, Any], overrides: _Overrides) -> _Overrides:
        """Return `overrides` without the settings that only tasks other than `task` have."""
        all_keys = {key for other in self.get_tasks() for key in _get_setting_keys(other)}
        excluded_keys = all_keys - _get_setting_keys(task)
        overrides = combine_overrides(overrides)
        return {key: value for key, value in overrides.items() if key not in excluded_keys}


def _get_setting_keys(task: Task[Any, Any]) -> set[str]:
    return set(type(task.presets["default"]).model_fields)


def _substitute_placeholders(path: Path, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(corpus|language)\}", lambda match: values[match[1]], str(path))


def _get_table(values: Mapping[str, Any], key: str) -> _Overrides:
    table = values.get(key, {})
    if not isinstance(table, dict):
        raise UserError(f"{key} in a study file must be a table, not {table!r:.60}.")
    return table


def _remove_presets(values: _Overrides) -> None:
    """Remove `preset` from the `settings` and `corpus_settings` in a study file's `values`."""
    _get_table(values, "settings").pop("preset", None)
    corpus_settings = _get_table(values, "corpus_settings")
    for corpus in corpus_settings:
        _get_table(corpus_settings, corpus).pop("preset", None)

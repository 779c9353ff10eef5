"""Detection of the variants of a study that lie on a scale."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mojiscope.analysis.results import StudyResults

type Levels = dict[str, Any]
"""The value of each setting of a variant, with its `train_words` and `pair`."""

_TEST_DATA_SETTINGS = ("held_out_chars",)
"""Variants that differ in these have different test sets, so they are never on one scale."""


@dataclass(frozen=True)
class Scale:
    """A numeric property of variants, against which slopes are fitted."""

    setting: str
    label: str
    """What is measured, for the axis of a plot."""
    step: float | None
    """The increase in the measured value for which a slope is given. None means a doubling."""
    column: str | None = None
    """The column of the results that measures it. Without one, it is the setting's value."""

    @property
    def unit(self) -> str:
        """What a slope is per, such as `doubling of word length`."""
        if self.step is None:
            return f"doubling of {self.label}"
        return f"increase of {self.step:g} in {self.label}"

    def transform(self, value: float) -> float:
        """Return the position of the measured `value`, in units of a slope."""
        return math.log2(value) if self.step is None else value / self.step


_MEASURED_SCALES = {
    scale.setting: scale
    for scale in (
        Scale("respell", "word length", None, "spelling_length"),
        Scale("target_unknown_rate", "unknown words (%)", 10, "unknown_rate"),
        Scale("train_words", "training words", None, "train_words"),
    )
}


@dataclass(frozen=True)
class VariantSeries:
    """Variants of one task that differ only in the setting of `scale`."""

    task: str
    scale: Scale
    values: dict[str, Any]
    """The value of that setting, by variant."""
    fixed: Levels
    """The settings that these variants share, and in which the study's other variants differ."""


def find_variant_series(results: StudyResults) -> list[VariantSeries]:
    """Return every series of two or more variants among the finished runs of `results`."""
    levels: dict[str, dict[str, dict[str, Levels]]] = defaultdict(lambda: defaultdict(dict))
    for cell, record in results.iterate_finished_cells():
        if record.training is None:
            continue
        data_levels = {"train_words": cell.train_words, "pair": record.training.pair}
        levels[cell.task][cell.corpus][cell.variant] = record.settings | data_levels
    # Settings can differ between corpora, so those of the most complete one are compared.
    return [*_find_series(task, max(corpora.values(), key=len)) for task, corpora in levels.items()]


def _find_series(task: str, levels_by_variant: Mapping[str, Levels]) -> list[VariantSeries]:
    all_levels = levels_by_variant.values()
    keys = dict.fromkeys(key for levels in all_levels for key in levels)
    varying_keys = [
        key for key in keys if _count_distinct([levels.get(key) for levels in all_levels]) > 1
    ]
    series = []
    for key in varying_keys:
        values_by_fixed: dict[str, dict[str, Any]] = defaultdict(dict)
        for variant, levels in levels_by_variant.items():
            fixed = {other: levels.get(other) for other in varying_keys if other != key}
            values_by_fixed[json.dumps(fixed)][variant] = levels.get(key)
        for fixed_json, values in values_by_fixed.items():
            if scale := _select_scale(key, list(values.values())):
                series.append(VariantSeries(task, scale, values, json.loads(fixed_json)))
    return series


def _count_distinct(values: list[Any]) -> int:
    return len(set(map(json.dumps, values)))


def _select_scale(setting: str, values: list[Any]) -> Scale | None:
    """Return the scale on which the `values` of `setting` lie, or None if they lie on none."""
    if _count_distinct(values) < 2 or setting in _TEST_DATA_SETTINGS:
        return None
    if setting in _MEASURED_SCALES:
        return _MEASURED_SCALES[setting]
    if not all(type(value) in (int, float) for value in values):
        return None
    return Scale(setting, setting, None if min(values) > 0 else 1)

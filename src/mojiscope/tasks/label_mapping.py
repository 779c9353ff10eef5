"""Reconciling the labels of a pretrained classifier with those of a corpus."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mojiscope.corpora.examples import Example
from mojiscope.errors import UserError
from mojiscope.logging import log
from mojiscope.pretrained.classifier_source import ClassifierHead
from mojiscope.tasks.label_scheme import LabelScheme
from mojiscope.tasks.registry import TASKS
from mojiscope.tasks.task import Task

_MAX_LISTED_LABELS = 40
_OPTION = '`labels={"OLD": "NEW"}`'


def infer_task(head: ClassifierHead) -> Task[Any, Any]:
    """Return the built-in task that a classifier with `head` performs."""
    schemes = {task: task.label_scheme for task in TASKS.built_in.values() if task.label_scheme}
    candidates = [
        task
        for task, scheme in schemes.items()
        if scheme.head_class == head.head_class and all(map(scheme.accepts_label, head.labels))
    ]
    return max(candidates, key=lambda task: schemes[task].has_prefixes)


def check_scoring_settings(task: Task[Any, Any], overrides: Mapping[str, Any]) -> None:
    """Refuse the `overrides` that do not select or score the data of `task`."""
    scoring_keys = task.presets["default"].SCORING
    if other_keys := sorted(overrides.keys() - set(scoring_keys)):
        raise UserError(
            f"{', '.join(other_keys)} cannot be set on a Hugging Face model. "
            f"These can: {', '.join(scoring_keys)}."
        )


class LabelMapping[A]:
    """Applies `new_names` to the labels of the model `model_name`, which has `head`, and to gold.

    A key renames the model's label or class. It also renames the corpus's, unless the model then
    predicts that name, so that two labels can be exchanged.
    """

    def __init__(
        self,
        task: Task[Any, A],
        model_name: str,
        head: ClassifierHead,
        new_names: Mapping[str, str] | None,
    ) -> None:
        self.scheme = _get_scheme(task, model_name, head)
        self._model_name = model_name
        self.new_names = _normalize_names(new_names or {})
        self._labels = [self.scheme.rename_label(label, self.new_names) for label in head.labels]
        if not all(map(self.scheme.accepts_label, self._labels)):
            raise UserError(
                f"The task {task.name} needs tags such as O and B-PER, and {model_name} has "
                f"{_format_labels(self._labels)}. Rename each with {_OPTION}."
            )
        self._classes = self.scheme.get_classes(self._labels)

    def build_prediction(self, probabilities: np.ndarray) -> A:
        """Return the prediction for the model's `probabilities` (decision_count, label_count)."""
        return self.scheme.build_prediction(probabilities, self._labels)

    def map_examples(self, examples: Sequence[Example[A]], corpus_name: str) -> list[Example[A]]:
        """Rename the gold labels of `examples`, and refuse those that the model cannot predict."""
        new_names = {
            name: new_name
            for name, new_name in self.new_names.items()
            if name not in self._classes and name not in self._labels
        }
        if new_names:
            examples = [
                Example(text, self.scheme.rename_target(target, new_names))
                for text, target in examples
            ]
        labels = {*self.scheme.list_labels(target) for _, target in examples}
        self._check_classes(self.scheme.get_classes(labels), corpus_name)
        return list(examples)

    def _check_classes(self, gold_classes: set[str], corpus_name: str) -> None:
        """Compare the model's classes with the `gold_classes` of the corpus `corpus_name`."""
        kept_classes = {name for name, new_name in self.new_names.items() if name == new_name}
        missing_classes = gold_classes - self._classes
        if missing_classes - kept_classes or gold_classes.isdisjoint(self._classes):
            raise UserError(
                f"{self._model_name} cannot predict {_format_labels(missing_classes) or 'a label'}."
                f" It has the labels {_format_labels(self._classes)}, and {corpus_name} has "
                f"{_format_labels(gold_classes) or 'none'}. Rename one of either set with "
                f"{_OPTION}, or give a label its own name to count it as wrong."
                f"{self.scheme.mapping_advice}"
            )
        if extra_classes := self._classes - gold_classes:
            log.warning(
                "%s can predict %s, which the test data of %s lacks and so counts as wrong. "
                "To rename a label, use %s.%s",
                self._model_name,
                _format_labels(extra_classes),
                corpus_name,
                _OPTION,
                self.scheme.mapping_advice,
            )


def _normalize_names(new_names: Any) -> dict[str, str]:
    """Return `new_names` with numbers as strings, as a corpus's numeric labels are read."""
    if not isinstance(new_names, Mapping):
        raise UserError(f"Expected {_OPTION}, not {new_names!r:.60}.")
    names = {str(name): str(new_name) for name, new_name in new_names.items()}
    for name, new_name in names.items():
        if not new_name or not new_name.isprintable():
            raise UserError(f"The new name of the label {name!r:.40} cannot be {new_name!r:.40}.")
    return names


def _get_scheme[A](task: Task[Any, A], model_name: str, head: ClassifierHead) -> LabelScheme[A]:
    """Return the scheme of `task`, if the model `model_name` with `head` can perform that task."""
    if task.label_scheme is None or task.label_scheme.head_class != head.head_class:
        raise UserError(
            f"{model_name} is a model {head.head_class}, so it cannot perform the task "
            f"{task.name}. Use `task={infer_task(head).name}`."
        )
    return task.label_scheme


def _format_labels(labels: Iterable[str]) -> str:
    names = [f"{label!r:.40}" for label in sorted(labels)]
    if len(names) > _MAX_LISTED_LABELS:
        names[_MAX_LISTED_LABELS:] = [f"and {len(names) - _MAX_LISTED_LABELS} more"]
    return ", ".join(names)

"""One training run, and the name that identifies it.

A name hashes an explicit serialization that contains no Python name and no path.
`tests/training/test_run_identity.py` pins the names of saved runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import Example, fingerprint_examples
from mojiscope.data.interventions import apply_interventions
from mojiscope.data.splits import Examples
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.io.schema import hash_json
from mojiscope.settings.base import Settings
from mojiscope.tasks.registry import TASKS
from mojiscope.tasks.task import Task


@dataclass(frozen=True)
class RunSpec:
    """Everything that determines a model's weights."""

    task: Task[Any, Any]
    settings: Settings
    seed: int
    corpus: Corpus
    train: Examples
    dev: Examples

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise UserError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}.")

    def build_vocabulary(self) -> Vocabulary:
        """Return the vocabulary of this run's model."""
        vocabulary = self.task.build_vocabulary(self.train, self.settings, self.seed)
        dev_texts = [example.text for example in self.dev]
        return apply_interventions(vocabulary, self.settings, dev_texts, self.seed)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The values that the name hashes. Threads and device are not among them."""
        return {
            "task": self.task.name,
            "recipe": get_recipe(self.task, self.settings),
            "seed": self.seed,
            "training data": fingerprint_examples(self.train),
            "dev data": fingerprint_examples(self.dev),
            **serialize_settings(self.task, self.settings),
        }

    @property
    def name(self) -> str:
        return hash_json(self.identity)

    @property
    def compatible_names(self) -> list[str]:
        """`name`, then any other name under which a saved study may hold this run.

        The earliest studies of format 1 predate the setting `init`.
        """
        if self.identity.get("init") != "tuned":
            return [self.name]
        without_init = {key: value for key, value in self.identity.items() if key != "init"}
        return [self.name, hash_json(without_init)]


def get_recipe(task: Task[Any, Any], settings: Settings) -> int | str:
    """Return the recipe of `task` for `settings`, with its package's version if it is a plug-in."""
    version = TASKS.get_version(task.name)
    recipe = task.get_recipe(dict(settings))
    return recipe if version is None else f"{recipe}@{version}"


def serialize_settings(task: Task[Any, Any], settings: Settings) -> dict[str, Any]:
    """Return the hashed values of `settings`, with each file identified by its content."""
    values: dict[str, Any] = task.pin_resources(settings).serialize()
    for request in settings.get_feature_requests():
        version = request.get_version(settings.features_encoding)
        if version != 1:
            values[f"version of {request.name}"] = version
    return values


def fingerprint_test_set(
    task: Task[Any, Any], settings: Settings, examples: Sequence[Example[Any]]
) -> str:
    """Hash `examples` and how they are scored, so that incomparable scores never share a key."""
    fingerprint = fingerprint_examples(examples)
    variant = task.get_metric_variant([example.target for example in examples], settings)
    return hash_json(fingerprint, variant) if variant else fingerprint

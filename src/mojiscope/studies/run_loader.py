"""The examples of a corpus's runs, each read and fingerprinted once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mojiscope.corpora.examples import fingerprint_examples
from mojiscope.data.splits import Examples, SamplingConfig, SplitLoader
from mojiscope.settings.base import Settings
from mojiscope.tasks.task import Task
from mojiscope.training.run_identity import RunSpec, fingerprint_test_set


class FingerprintedExamples(NamedTuple):
    """A list of examples and its hash."""

    examples: Examples
    fingerprint: str


@dataclass(frozen=True)
class _FingerprintedRunSpec(RunSpec):
    """A run whose examples are already hashed."""

    fingerprints: Mapping[str, str]
    """By key of `identity`."""

    @cached_property
    def identity(self) -> dict[str, Any]:
        without_examples = RunSpec(self.task, self.settings, self.seed, self.corpus, [], [])
        return without_examples.identity | dict(self.fingerprints)


class RunLoader:
    """Builds runs and test sets from `split_loader`, and memoizes their fingerprints."""

    def __init__(self, split_loader: SplitLoader[Task[Any, Any]]) -> None:
        self.split_loader = split_loader
        self._test_sets: dict[tuple[str, SamplingConfig], FingerprintedExamples] = {}
        self._last_hashed: dict[str, FingerprintedExamples] = {}

    def build_run(self, settings: Settings, sampling: SamplingConfig, seed: int) -> RunSpec:
        """Return the run of `settings` on the training data of `sampling` and `seed`."""
        loader = self.split_loader
        train, dev = loader.get_training_data(sampling, seed)
        fingerprints = {
            key: self._get_fingerprint(key, examples)
            for key, examples in [("training data", train), ("dev data", dev)]
        }
        return _FingerprintedRunSpec(
            loader.task, settings, seed, loader.corpus, train, dev, fingerprints
        )

    def load_test_set(self, split: str, sampling: SamplingConfig) -> FingerprintedExamples:
        """Return the test set of `split`, or of the fold in `sampling`."""
        if (split, sampling) not in self._test_sets:
            loader = self.split_loader
            examples = loader.get_test_data(split, sampling)
            fingerprint = fingerprint_test_set(loader.task, loader.settings, examples)
            self._test_sets[split, sampling] = FingerprintedExamples(examples, fingerprint)
        return self._test_sets[split, sampling]

    def _get_fingerprint(self, key: str, examples: Examples) -> str:
        """Hash `examples`, unless they are the list that was last hashed under `key`."""
        last = self._last_hashed.get(key)
        if last is None or last.examples is not examples:
            self._last_hashed[key] = FingerprintedExamples(examples, fingerprint_examples(examples))
        return self._last_hashed[key].fingerprint

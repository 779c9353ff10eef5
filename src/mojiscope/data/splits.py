"""Selection of the training, dev and test examples of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, Protocol

from mojiscope.corpora.corpus import Corpus
from mojiscope.corpora.examples import Example
from mojiscope.data.held_out import partition_by_kanji, select_held_out_kanji
from mojiscope.data.overlap import count_tokens, group_duplicates, remove_overlap
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.errors import UserError
from mojiscope.logging import log, suppress_logging
from mojiscope.settings.base import Settings

type Examples = list[Example[Any]]

_HOLDOUT_DIVISOR = 10
_MIN_DEV_DIVISOR = 20
"""Unsampled examples serve as dev data if they are at least 1/20 of the training examples."""
_FOLD_SEED = 0
"""Fixed, so that runs with different seeds share their folds."""


@dataclass(frozen=True)
class SamplingConfig:
    """How a run samples its data. By default it trains on all of `train` and validates on `dev`."""

    train_split: str = "train"
    """A split, or `any` for train and dev pooled."""
    train_words: int | None = None
    """The number of tokens to sample for training."""
    folds: int | None = None
    """The number of cross-validation folds over all splits."""
    fold: int = 0
    """The index of the test fold."""


class ExampleReader(Protocol):
    """The part of a task that a `SplitLoader` uses."""

    def read_examples(
        self, corpus: Corpus, split: str, settings: Any, *, training: bool
    ) -> Examples: ...

    def check_test_fold(self, fold: Examples, others: Examples, settings: Any) -> None: ...


class SplitLoader[T: ExampleReader]:
    """Reads the splits of `corpus` for `task`, and caches them.

    `test` and the `scored_splits` are test data, which neither trains nor selects a model.
    Under `held_out_chars`, `test` is the training sentences that have a held-out kanji.
    """

    def __init__(
        self,
        task: T,
        corpus: Corpus,
        settings: Settings,
        scored_splits: Sequence[str] = (),
    ) -> None:
        self.task = task
        self.corpus = corpus
        self.settings = settings
        scored_parts = [*self._list_parts(split) for split in scored_splits]
        self._test_splits = list(dict.fromkeys(["test", *scored_parts]))
        self._split_cache: dict[tuple[str, bool], Examples] = {}
        self._training_cache: dict[SamplingConfig, tuple[Examples, Examples]] = {}

    def get_training_data(self, sampling: SamplingConfig, seed: int) -> tuple[Examples, Examples]:
        """Return the training and the dev examples under `sampling`, drawn with `seed`."""
        rng = Random(seed)
        if sampling not in self._training_cache:
            self._training_cache[sampling] = self._prepare_training_data(sampling)
        train, dev = self._training_cache[sampling]
        unsampled: Examples = []
        if sampling.train_words:
            train, unsampled = self._sample_tokens(train, sampling.train_words, rng)
        if dev:
            return train, dev
        if len(unsampled) >= max(1, len(train) // _MIN_DEV_DIVISOR):
            return train, unsampled[: len(train)]
        return self._hold_out_dev(train, rng)

    def get_test_data(self, split: str, sampling: SamplingConfig) -> Examples:
        """Return the examples of `split`, or of the test fold in `sampling`."""
        if sampling.folds:
            others, test = self._partition_fold(sampling.fold, sampling.folds)
            self.task.check_test_fold(test, others, self.settings)
            return test
        return [*self._read_split(part, training=False) for part in self._list_parts(split)]

    def _list_parts(self, split: str) -> list[str]:
        """Return the splits that `split` pools, as `test+devtest` does."""
        if split in self.corpus.splits:
            return [split]
        return list(dict.fromkeys(split.split("+")))

    def _read_split(self, split: str, *, training: bool) -> Examples:
        if not self.settings.held_out_chars:
            return self._read_files(split, training=training)
        if split == "test":
            return self._held_out_examples
        examples = self._read_files(split, training=training)
        return partition_by_kanji(examples, self._held_out_kanji)[0] if training else examples

    @cached_property
    def _held_out_kanji(self) -> list[str]:
        train = self._read_files("train", training=True)
        return select_held_out_kanji(train, self.settings.held_out_chars or 0, self.corpus.name)

    @cached_property
    def _held_out_examples(self) -> Examples:
        train = self._read_files("train", training=True)
        remaining, held_out = partition_by_kanji(train, self._held_out_kanji)
        if not remaining:
            raise UserError(
                f"Every training sentence of {self.corpus.name} has one of the kanji of "
                f"held_out_chars = {self.settings.held_out_chars}. Choose a smaller number."
            )
        return held_out

    def _read_files(self, split: str, *, training: bool) -> Examples:
        key = (split, training)
        if key not in self._split_cache:
            self._split_cache[key] = self.task.read_examples(
                self.corpus, split, self.settings, training=training
            )
        return self._split_cache[key]

    def _read_pooled_splits(self, splits: Iterable[str]) -> Examples:
        return [example for split in splits for example in self._read_split(split, training=True)]

    def _prepare_training_data(self, sampling: SamplingConfig) -> tuple[Examples, Examples]:
        """Return the training pool and the dev examples, which are empty if none are usable."""
        if sampling.folds:
            train, _ = self._partition_fold(sampling.fold, sampling.folds)
            return train, []
        splits = self._select_training_splits(sampling)
        pool = self._read_pooled_splits(splits)
        if self.settings.held_out_chars:
            log.info(
                "Held out the %d training sentences of %s that have any of %d kanji, as test data.",
                len(self._held_out_examples),
                self.corpus.name,
                self.settings.held_out_chars,
            )
        pool = self._exclude_overlap(pool, " and ".join(splits), self._test_sets)
        if not pool:
            raise UserError(
                f"Every training sentence of {self.corpus.name} is also in its test data, and test "
                "data never trains a model. Give it separate splits, or train on one file."
            )
        if "dev" not in self.corpus.splits or "dev" in [*splits, *self._test_splits]:
            return pool, []
        full_dev = self._read_split("dev", training=False)
        dev = self._exclude_overlap(full_dev, "dev", {**self._test_sets, "training": pool})
        if 2 * count_tokens(dev) < count_tokens(full_dev):
            return pool, []
        return pool, dev

    @cached_property
    def _test_sets(self) -> dict[str, Examples]:
        """The readable test splits. Scoring reports the errors of the others."""
        test_sets = {}
        for name in self._test_splits:
            if name not in self.corpus.splits:
                continue
            try:
                with suppress_logging():
                    test_sets[name] = self._read_split(name, training=False)
            except UserError, OSError:
                continue
        return test_sets

    def _exclude_overlap(
        self, examples: Examples, split: str, others: dict[str, Examples]
    ) -> Examples:
        """Return the `examples` of `split`, without those that were copied from `others`."""
        for other_name, other in others.items():
            remaining = remove_overlap(examples, other)
            if len(remaining) < len(examples):
                log.warning(
                    "Left out %d sentences of the %s split of %s that are also in its %s data.",
                    len(examples) - len(remaining),
                    split,
                    self.corpus.name,
                    other_name,
                )
            examples = remaining
        return examples

    def _hold_out_dev(self, pool: Examples, rng: Random) -> tuple[Examples, Examples]:
        """Partition `pool` into training examples and a random tenth as dev examples."""
        if len(pool) < 2:
            raise UserError(
                f"{self.corpus.name} has one sentence, and training needs at least two."
            )
        groups = group_duplicates(pool)
        if len(groups) < _HOLDOUT_DIVISOR:  # one group would be more than a tenth
            groups = [[index] for index in range(len(pool))]
        dev_groups = rng.sample(groups, max(1, len(groups) // _HOLDOUT_DIVISOR))
        train, dev = _partition_examples(pool, dev_groups)
        log.warning(
            "%s has no separate dev split to choose the epoch on, so a seeded tenth of its "
            "training data (%d sentences) is held out.",
            self.corpus.name,
            len(dev),
        )
        return train, dev

    def _sample_tokens(
        self, pool: Examples, token_count: int, rng: Random
    ) -> tuple[Examples, Examples]:
        """Return random examples of `pool` that total at least `token_count`, and the rest."""
        available_count = count_tokens(pool)
        if available_count < token_count:
            raise UserError(
                f"{self.corpus.name} has {available_count:,} words to train on, "
                f"fewer than {token_count:,}."
            )
        shuffled = rng.sample(pool, len(pool))
        batches = batch_by_tokens(shuffled, lambda example: len(example.text.tokens), token_count)
        sample = next(batches)
        return sample, shuffled[len(sample) :]

    def _select_training_splits(self, sampling: SamplingConfig) -> list[str]:
        candidates = [sampling.train_split]
        if sampling.train_split == "any":
            available = [name for name in ("train", "dev") if name in self.corpus.splits]
            candidates = available or ["train"]
        splits = [name for name in candidates if name not in self._test_splits]
        if not splits:
            raise UserError(
                f"Test data never trains a model, and the {candidates[0]} split of "
                f"{self.corpus.name} is test data here. Change `train_split=` or `splits=`."
            )
        if sampling.train_words:
            first_split = self._read_split(splits[0], training=True)
            if count_tokens(first_split) >= sampling.train_words:
                return splits[:1]
        return splits

    def _partition_fold(self, fold_index: int, fold_count: int) -> tuple[Examples, Examples]:
        """Return the examples of all splits outside the fold `fold_index`, and those inside it."""
        if self.settings.held_out_chars:
            raise UserError("held_out_chars and folds each choose the test data. Keep one.")
        examples = self._read_pooled_splits(self.corpus.splits)
        groups = group_duplicates(examples)
        if len(groups) < 2 * fold_count:
            raise UserError(f"{self.corpus.name} has too few sentences for {fold_count} folds.")
        shuffled_groups = Random(_FOLD_SEED).sample(groups, len(groups))
        return _partition_examples(examples, shuffled_groups[fold_index::fold_count])


def _partition_examples(examples: Examples, groups: list[list[int]]) -> tuple[Examples, Examples]:
    """Return the `examples` whose index is in none of `groups`, and the others, each in order."""
    selected_indices = {index for group in groups for index in group}
    remaining = [example for index, example in enumerate(examples) if index not in selected_indices]
    selected = [examples[index] for index in sorted(selected_indices)]
    return remaining, selected

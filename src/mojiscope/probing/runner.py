"""Scoring a model normally, and again under a probe."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any, ClassVar, Protocol

import numpy as np

from mojiscope.chars.features import BLANK
from mojiscope.corpora.examples import TEXT_CHANNEL, Example, Text, flatten_channel
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError, get_choice
from mojiscope.logging import log
from mojiscope.metrics.breakdown import Breakdown, BreakdownData, align_groups
from mojiscope.metrics.metric import GroupStatistics, SentenceStatistics
from mojiscope.probing.context import ProbeContext, find_unseen_character
from mojiscope.probing.noise_sampler import NoiseSampler
from mojiscope.probing.probes import DEFAULT_DRAW_COUNT, Probe, Rewrite, check_probe_compatibility
from mojiscope.settings.base import ChannelKind
from mojiscope.tasks.task import Task

_FEATURE_REUSE_COUNT = 16
"""How many occurrences of a word share one rewriting of its characters' features."""


class ProbeTarget(Protocol):
    """Anything that can be probed: a `Predictor`, or an adapter around a user's model."""

    has_vectors: ClassVar[bool]
    """Whether a probe can reach the channels' vectors, and not only their symbols."""

    @property
    def task(self) -> Task[Any, Any]: ...

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def channels(self) -> dict[str, ChannelKind]: ...

    @property
    def breakdowns(self) -> Mapping[str, Breakdown[Any]]: ...

    @property
    def word_counts(self) -> Mapping[str, int]: ...

    def encode(self, texts: Sequence[Text]) -> Any: ...

    def encode_channel(self, encoded: Any, channel: str, texts: Sequence[Text]) -> Any: ...

    def predict_encoded(self, encoded: Any, /) -> list[Any]: ...

    def score_references(
        self, examples: Sequence[Example[Any]], predictions: list[Any], /
    ) -> list[Any]: ...

    def compute_metrics(
        self, gold: Sequence[Any], predictions: Sequence[Any], /
    ) -> Iterator[SentenceStatistics]: ...

    def ablate_with_mean(
        self, channel: str, texts: Sequence[Text]
    ) -> AbstractContextManager[None]: ...


class ProbeRunner:
    """Probes one `target` on one test set of `examples`, which is encoded once.

    Its statistics include those of the target's breakdowns in `breakdown_names` that apply.
    """

    def __init__(
        self,
        target: ProbeTarget,
        examples: Sequence[Example[Any]],
        breakdown_names: Sequence[str] = (),
    ) -> None:
        self.target = target
        self.texts = [example.text for example in examples]
        self.gold = [example.target for example in examples]
        data = BreakdownData(self.texts, self.gold, target.word_counts, target.vocabulary.labels)
        self._splitters = {
            name: get_choice("breakdown", name, target.breakdowns).build_splitter(data)
            for name in breakdown_names
        }
        self._encoded = target.encode(self.texts)

    @cached_property
    def predictions(self) -> list[Any]:
        """The model's predictions when nothing is probed."""
        return self._predict(self._encoded, self.texts)

    @cached_property
    def baseline(self) -> SentenceStatistics:
        """The main metric when nothing is probed."""
        return self._compute_statistics(self.predictions)

    @cached_property
    def noise_sampler(self) -> NoiseSampler:
        character_counts = self.target.vocabulary.count_text_characters()
        return NoiseSampler(self.target.task, self.texts, character_counts)

    def run_probe(
        self, channel: str, probe: Probe, draw_count: int = DEFAULT_DRAW_COUNT, seed: int = 0
    ) -> SentenceStatistics:
        """Return the main metric with `probe` on `channel`.

        A probe that uses randomness is averaged over `draw_count` draws from `seed`.
        """
        check_probe_compatibility(self.target.channels, channel, probe)
        if probe.rewrite is None:
            return self._run_mean_probe(channel)
        if probe.rate is not None:
            return self._run_noise_probe(probe, draw_count, seed)

        vocabulary = self.target.vocabulary
        tokens = flatten_channel(vocabulary.respell_texts(self.texts), channel)
        training_characters = vocabulary.characters
        rewrite = probe.rewrite
        reuse_count = probe.reuse_count
        if self.target.channels[channel] == "feature":
            # A feature reads its own copy of the spelling, rewritten character by character.
            characters = list("".join(tokens))
            context = ProbeContext(characters, training_characters, BLANK)
            rewrite = _apply_to_each_character(rewrite)
            if len(characters) > len(tokens):
                reuse_count = _FEATURE_REUSE_COUNT
        else:
            unseen_character = vocabulary.unseen_character or find_unseen_character(
                training_characters
            )
            context = ProbeContext(tokens, training_characters, unseen_character)

        draws = []
        for draw_index in range(draw_count):
            context.seed(f"{seed} {draw_index}")
            initial_state = context.getstate()
            symbols = _rewrite_tokens(tokens, rewrite, context, reuse_count)
            draws.append(self._score_with_symbols(channel, symbols))
            if context.getstate() == initial_state:  # the probe is deterministic
                break
        return _average_statistics(draws)

    def _run_noise_probe(self, probe: Probe, draw_count: int, seed: int) -> SentenceStatistics:
        if not self.noise_sampler.count_changed_words(probe):
            if probe.rate:
                log.warning("The probe %s changes no word of this text.", probe.name)
            return self.baseline
        draws = []
        previous_texts = None
        for draw_index in range(draw_count):
            texts = self.noise_sampler.sample_texts(probe, f"{seed} {draw_index}")
            if texts != previous_texts:  # at the rate 1, noise such as `lowercase` never varies
                encoded = self.target.encode_channel(self._encoded, TEXT_CHANNEL, texts)
                statistics = self._compute_statistics(self._predict(encoded, texts))
            draws.append(statistics)
            previous_texts = texts
        return _average_statistics(draws)

    def _run_mean_probe(self, channel: str) -> SentenceStatistics:
        with self.target.ablate_with_mean(channel, self.texts):
            if self.target.channels[channel] != "spelling":
                return self._compute_statistics(self._predict(self._encoded, self.texts))
            # The channel's output is replaced anyway, so it gets the cheapest possible input.
            token_count = sum(len(text.tokens) for text in self.texts)
            return self._score_with_symbols(channel, ["."] * token_count)

    def _score_with_symbols(self, channel: str, symbols: list[str]) -> SentenceStatistics:
        """Score the test set with `channel` reading `symbols`, one for each token."""
        remaining_symbols = iter(symbols)
        texts = [
            text.replace_channel(channel, list(islice(remaining_symbols, len(text.tokens))))
            for text in self.texts
        ]
        encoded = self.target.encode_channel(self._encoded, channel, texts)
        return self._compute_statistics(self._predict(encoded, texts))

    def _predict(self, encoded: Any, texts: Sequence[Text]) -> list[Any]:
        """Predict `encoded`, which is `texts`. The gold targets are scored only after decoding."""
        predictions = self.target.predict_encoded(encoded)
        examples = list(map(Example, texts, self.gold, strict=True))
        return self.target.score_references(examples, predictions)

    def _compute_statistics(self, predictions: list[Any]) -> SentenceStatistics:
        statistics = next(self.target.compute_metrics(self.gold, predictions))
        breakdowns = {}
        for name, split in self._splitters.items():
            if groups := split(predictions, statistics):
                breakdowns[name] = groups
        return replace(statistics, breakdowns=breakdowns)


def _apply_to_each_character(rewrite: Rewrite) -> Rewrite:
    def rewrite_token(token: str, context: ProbeContext) -> str:
        characters = [rewrite(character, context) for character in token]
        if any(len(character) != 1 for character in characters):
            raise UserError("A probe of a feature must return one character for each character.")
        return "".join(characters)

    return rewrite_token


def _rewrite_tokens(
    tokens: list[str], rewrite: Rewrite, context: ProbeContext, reuse_count: int
) -> list[str]:
    """Rewrite each of `tokens`. Up to `reuse_count` occurrences of a word share one rewriting."""
    if reuse_count == 1:
        symbols = [rewrite(token, context) for token in tokens]
    else:
        rewritings = {
            token: cycle([rewrite(token, context) for _ in range(0, count, reuse_count)])
            for token, count in Counter(tokens).items()
        }
        symbols = [next(rewritings[token]) for token in tokens]
    if not all(isinstance(symbol, str) and symbol for symbol in symbols):
        raise UserError("A probe must return a string that is not empty.")
    return symbols


def _average_statistics(draws: Sequence[SentenceStatistics]) -> SentenceStatistics:
    """Return the mean counts of `draws`, and of each group of their breakdowns."""
    first = draws[0]
    counts = np.mean([draw.counts for draw in draws], 0)
    breakdowns = {
        name: list(map(_average_group, align_groups([draw.breakdowns[name] for draw in draws])))
        for name in first.breakdowns
    }
    return replace(first, counts=counts, breakdowns=breakdowns, token_correct=None)


def _average_group(draws: Sequence[GroupStatistics]) -> GroupStatistics:
    return replace(draws[0], statistics=_average_statistics([draw.statistics for draw in draws]))

"""The interface of a task: everything that training, probing and studies depend on.

A task imports no PyTorch until it builds a model, so planning and scoring start quickly.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, cast

import numpy as np

from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description
from mojiscope.corpora.examples import Example, Text
from mojiscope.corpora.segmentation import Tokenizer
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError, make_unknown_name_error
from mojiscope.io.cache import hash_file
from mojiscope.io.outputs import Output
from mojiscope.io.text import Source, expand_user_path
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.metric import Metric, SentenceStatistics
from mojiscope.metrics.registry import METRICS
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.tasks.label_scheme import LabelScheme
from mojiscope.tasks.record_format import MissingRecordFormat, RecordFormat
lazy from mojiscope.data.codec import Codec
lazy from mojiscope.data.encoded_dataset import EncodedDataset
lazy from mojiscope.models.network import Network


@dataclass(frozen=True)
class OutputOptions:
    """The optional outputs of `predict`."""

    confidence: bool = False
    n_best: int | None = None


class PredictorProtocol[S, A](Protocol):
    """The part of `Predictor` that a task calls."""

    settings: S
    vocabulary: Vocabulary

    def with_vector_cache(self) -> Self: ...

    def predict(self, texts: Sequence[Text]) -> list[A]: ...

    def encode_examples(self, examples: Sequence[Example[A]]) -> EncodedDataset: ...

    def compute_surprisal(self, dataset: EncodedDataset) -> list[np.ndarray]: ...


class Task[S: Settings, A](ABC):
    """A kind of model, with settings `S`, and targets and predictions `A`."""

    name: str
    model_noun: ClassVar[str] = ""
    """What a report calls a model of this task, if not `name`."""
    presets: Mapping[str, S]
    """Settings by preset name. The key `default` is required."""
    recipe = 1
    """Part of every run's name. Increment it when a code change alters the trained weights."""
    relative_cost = 1.0
    """The time to train on one token, relative to the tagger's."""
    uses_perplexity: ClassVar[bool] = False
    """Whether perplexity is reported, and selects the best epoch instead of the main metric."""
    saves_predictions: ClassVar[bool] = False
    """Whether a study keeps predictions, to show the sentences on which its variants differ."""
    reads_parallel_text: ClassVar[bool] = False
    """Whether the options `pair`, `spaced` and `tokenize` apply."""
    has_tokenizer: ClassVar[bool] = False
    """Whether a model finds the words of raw text. It is then evaluated on raw text."""
    output_kind: ClassVar[str]
    """The kind of file that `predict` writes. It replaces only an earlier output of this kind."""
    label_scheme: LabelScheme[A] | None = None
    """How a Hugging Face classifier performs this task, if one can."""

    def get_recipe(self, settings: Mapping[str, Any]) -> int:
        """Return `recipe`. Override it if a change altered the runs of only some `settings`."""
        return self.recipe

    # Corpora

    @abstractmethod
    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        """Find the files of the corpus at `source`."""

    def describe_corpus(self, corpus: Corpus, settings: S) -> Description | None:
        """Return the language, script and word length of `corpus`, if it has one language.

        `settings` choose the column of the text.
        """
        return None

    @abstractmethod
    def read_examples(
        self, corpus: Corpus, split: str, settings: S, *, training: bool
    ) -> list[Example[A]]:
        """Read `split` of `corpus`, and validate it for `training`, or else for scoring."""

    def check_test_fold(
        self, fold: Sequence[Example[A]], others: Sequence[Example[A]], settings: S
    ) -> None:
        """Raise unless the main metric's counts on `fold` can be pooled with those on `others`."""
        return

    def get_record_format(self, settings: S, pair: str | None) -> RecordFormat[A]:
        """Return the form of this task's data in memory. `pair` names the languages, if known."""
        return MissingRecordFormat(self.name)

    # The model

    @abstractmethod
    def build_vocabulary(self, train: Sequence[Example[A]], settings: S, seed: int) -> Vocabulary:
        """Collect the symbols and labels of the examples `train`. `seed` is for random features."""

    @abstractmethod
    def build_codec(self, settings: S, vocabulary: Vocabulary) -> Codec[A]:
        """Return the fields that convert this model's strings to tensors, and back."""

    @abstractmethod
    def build_network(self, settings: S, vocabulary: Vocabulary, codec: Any) -> Network[Any]:
        """Return a network with random weights for `codec`, the result of `build_codec`."""

    @abstractmethod
    def get_channels(self, settings: S, given_features: Iterable[str]) -> dict[str, ChannelKind]:
        """Return the channels that can be probed, including the text's own `given_features`."""

    @abstractmethod
    def get_default_probes(
        self, channels: Mapping[str, ChannelKind]
    ) -> tuple[list[str], list[str]]:
        """Return the names of the default `channels` to probe, and of the default probes."""

    # Noise

    def split_words(self, text: Text) -> Sequence[str]:
        """Return the words of `text`, each of which noise rewrites as one word."""
        return text.tokens

    def join_words(self, words: Sequence[str]) -> Text:
        """Return the text of `words`, which `split_words` returned and noise then rewrote."""
        return Text(words)

    # File paths in settings

    def resolve_paths(self, settings: S, directory: Path) -> S:
        """Return `settings` with each relative path resolved against `directory`."""
        for request in settings.get_feature_requests():
            request.check_exists(directory)
        return settings.map_paths(lambda path: directory / expand_user_path(path))

    def pin_resources(self, settings: S) -> S:
        """Return `settings` as saved and hashed: each file is `NAME@HASH`, never a path."""
        return settings.map_paths(lambda path: f"{path.name}@{hash_file(path)}")

    def apply_decoding_overrides(self, settings: S, overrides: Mapping[str, Any]) -> S:
        """Return a saved model's `settings` with `overrides`, which must not affect training."""
        return settings.apply_decoding_overrides(overrides)

    # Scoring

    @abstractmethod
    def get_metrics(self, settings: S) -> list[Metric[A]]:
        """Return the task's own metrics, the main one first."""

    def select_metrics(self, settings: S) -> list[Metric[A]]:
        """Return the metrics for scoring, with the one that `settings.metric` names first."""
        metrics = self.get_metrics(settings)
        if settings.metric == "auto":
            return metrics
        for metric in metrics:
            if metric.name.lower() == settings.metric.lower():
                return [metric, *(other for other in metrics if other is not metric)]
        plugin_names = [name for name in METRICS if name not in METRICS.built_in]
        if settings.metric not in plugin_names:
            choices = [*(metric.name for metric in metrics), *plugin_names]
            raise make_unknown_name_error("metric", settings.metric, choices)
        metric_class = cast("type[Metric[A]]", METRICS[settings.metric])
        return [metric_class(), *metrics]

    def compute_metrics(
        self, gold: Sequence[A], predictions: Sequence[A], settings: S
    ) -> Iterator[SentenceStatistics]:
        """Yield each metric that applies to `gold` and `predictions`, the main one first."""
        main_metric, *other_metrics = self.select_metrics(settings)
        if not main_metric.applies_to(gold, predictions):
            raise UserError(
                f"The gold data or the predictions lack the labels for {main_metric.name}."
            )
        yield main_metric.compute_statistics(gold, predictions).with_clusters(gold)
        for metric in other_metrics:
            if metric.applies_to(gold, predictions):
                yield metric.compute_statistics(gold, predictions).with_clusters(gold)

    def score_references(
        self,
        predictor: PredictorProtocol[S, A],
        examples: Sequence[Example[A]],
        predictions: list[A],
    ) -> list[A]:
        """Return `predictions`, with any probability of the gold `examples` that a metric needs."""
        return predictions

    def get_breakdowns(self, settings: S) -> Mapping[str, Breakdown[A]]:
        """Return the ways to split the main metric under `settings`, by the name for `by=`."""
        return {}

    def get_metric_variant(self, gold: Sequence[A], settings: S) -> str:
        """Return the non-default options with which `gold` is scored, joined by `|`."""
        metric = self.select_metrics(settings)[0]
        fields = [metric.get_variant(gold)]
        if metric.name != self.get_metrics(settings)[0].name:
            fields.append(f"metric:{metric.name}")
        if settings.metric != "auto" and settings.metric in METRICS:
            fields.append(METRICS.get_version(settings.metric) or "")
        return "|".join(filter(None, fields))

    @abstractmethod
    def read_aligned_outputs(
        self, gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions], settings: S
    ) -> tuple[list[A], list[A]]:
        """Read the files `gold` and `system`, and check that they hold the same sentences."""

    # Raw text, if `has_tokenizer`

    def build_tokenizer(self, predictor: PredictorProtocol[S, A]) -> Tokenizer:
        """Return the tokenizer of `predictor`."""
        raise UserError(f"This {self.name} model has no tokenizer. Train a pipeline for one.")

    def validates_on_raw_text(
        self, dev: Sequence[Example[A]], settings: S, vocabulary: Vocabulary
    ) -> bool:
        """Return whether `score_raw_text` on `dev` chooses the best epoch of this model."""
        return False

    def score_raw_text(
        self, predictor: PredictorProtocol[S, A], examples: Sequence[Example[A]], settings: S
    ) -> Iterator[SentenceStatistics]:
        """Yield the metrics of `predictor` on the text of `examples`, the main one first."""
        raise NotImplementedError(f"A {self.name} does not read raw text.")

    # Prediction

    def adapt_read_options(self, options: ReadOptions, vocabulary: Vocabulary) -> ReadOptions:
        """Return `options`, adjusted to the form of the text that built `vocabulary`."""
        return options

    @abstractmethod
    def predict_stream(
        self,
        predictor: PredictorProtocol[S, A],
        source: Source,
        options: ReadOptions,
        output: OutputOptions,
    ) -> Iterator[str]:
        """Stream the file `source` through `predictor`, and yield the text to write."""

    def write_predictions(
        self, chunks: Iterable[str], output: Output, source: Source, options: ReadOptions
    ) -> None:
        """Write the `chunks` of `predict_stream` on `source` to `output`."""
        output.write_text(chunks, source_encoding=options.encoding)

    @abstractmethod
    def parse_inputs(self, sentences: Sequence[Any], options: ReadOptions) -> list[Text]:
        """Validate the `sentences` of a Python caller, and convert them to texts."""

    @abstractmethod
    def format_prediction(self, prediction: A) -> Any:
        """Convert `prediction` to the return value of `Model.predict`."""

    @abstractmethod
    def parse_prediction(self, result: Any, text: Text, settings: S) -> A:
        """Convert `result`, which a user's function returned for `text`, to a prediction."""

    # Explanations

    @abstractmethod
    def get_decision_labels(self, text: Text, prediction: A, settings: S) -> list[str]:
        """Return a name for each decision of `prediction` for `text`."""

    @abstractmethod
    def score_decisions(
        self, predictor: PredictorProtocol[S, A], variants: Sequence[Text], prediction: A
    ) -> np.ndarray:
        """Return the probability of each decision of `prediction` under each of `variants`.

        The shape is (variant_count, decision_count).
        """

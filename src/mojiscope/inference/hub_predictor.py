"""A Hugging Face classifier, with the interface by which a `Predictor` is scored and probed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import ClassVar, NoReturn, Self

import torch

from mojiscope.corpora.examples import TEXT_CHANNEL, Example, Text
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.ops.memory import reuse_freed_memory
from mojiscope.ops.threads import use_threads
from mojiscope.pretrained.classifier_source import ClassifierSource
from mojiscope.pretrained.encoder_loading import load_classifier
from mojiscope.pretrained.subword_classifier import SubwordClassifier, SubwordIds
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.tasks.label_mapping import LabelMapping
from mojiscope.tasks.task import Task

_TRAINING_BREAKDOWNS = ("known", "frequency")
"""These need the training text, which a Hugging Face model does not come with."""


@dataclass(frozen=True)
class TokenizedTexts[A]:
    """Texts as subwords, with the predictions that were made for them or for their rewritings."""

    sentences: list[SubwordIds]
    predictions: dict[SubwordIds, A] = field(default_factory=dict)


class HubPredictor[S: Settings, A]:
    """Performs `task` with `classifier`, whose labels `label_mapping` converts."""

    has_vectors: ClassVar[bool] = False

    def __init__(
        self,
        task: Task[S, A],
        settings: S,
        classifier: SubwordClassifier,
        label_mapping: LabelMapping[A],
        device_config: DeviceConfig,
    ) -> None:
        reuse_freed_memory()
        self.task = task
        self.settings = settings
        self.classifier = classifier
        self.label_mapping = label_mapping
        self.device: torch.device = classifier.model.device
        self.thread_count = device_config.get_thread_count() if self.device.type == "cpu" else 1
        self.precision = str(classifier.model.dtype).removeprefix("torch.")
        self.channels: dict[str, ChannelKind] = {TEXT_CHANNEL: "text"}
        self.word_counts: Mapping[str, int] = {}
        self.vocabulary = Vocabulary(
            words={},
            characters={},
            features=[],
            sentences="",
            unseen_character=classifier.tokenizer.find_unseen_character(),
        )

    @classmethod
    def load(
        cls,
        source: ClassifierSource,
        task: Task[S, A],
        settings: S,
        new_labels: Mapping[str, str] | None,
        device_config: DeviceConfig,
    ) -> Self:
        """Load the classifier at `source`, with its labels renamed by `new_labels`."""
        label_mapping = LabelMapping(task, source.identity.name, source.head, new_labels)
        device = device_config.resolve_device()
        tokenizer, model = load_classifier(source.directory, source.head.head_class)
        classifier = SubwordClassifier(model.to(device), tokenizer, source.head)
        return cls(task, settings, classifier, label_mapping, device_config)

    @property
    def breakdowns(self) -> Mapping[str, Breakdown[A]]:
        """The task's breakdowns that need no training data, and `subwords`."""

        @cache
        def count_subwords(word: str) -> int:
            (subword_ids,) = self.classifier.tokenizer.tokenize_words([word])
            return len(subword_ids)

        breakdowns = {
            name: breakdown
            for name, breakdown in self.task.get_breakdowns(self.settings).items()
            if name not in _TRAINING_BREAKDOWNS
        }
        breakdowns["subwords"] = self.label_mapping.scheme.build_subword_breakdown(count_subwords)
        return breakdowns

    def with_vector_cache(self) -> Self:
        """Return this predictor, which has no word vectors to reuse."""
        return self

    def predict(self, texts: Sequence[Text]) -> list[A]:
        """Return a prediction for each of `texts`, in order."""
        return self.predict_encoded(self.encode(texts))

    def encode(self, texts: Sequence[Text]) -> TokenizedTexts[A]:
        """Tokenize `texts`, for `predict_encoded`."""
        return TokenizedTexts(self.classifier.tokenize(texts))

    def encode_channel(
        self, encoded: TokenizedTexts[A], channel: str, texts: Sequence[Text]
    ) -> TokenizedTexts[A]:
        """Tokenize the rewritten `texts`. They share the predictions of `encoded`."""
        return TokenizedTexts(self.classifier.tokenize(texts), encoded.predictions)

    def predict_encoded(self, encoded: TokenizedTexts[A]) -> list[A]:
        """Return a prediction for each text of `encoded`. A sentence is computed only once."""
        predictions = encoded.predictions
        new_sentences = [ids for ids in dict.fromkeys(encoded.sentences) if ids not in predictions]
        gpu_index = self.device.index if self.device.type == "cuda" else None
        with use_threads(self.thread_count), torch.accelerator.device_index(gpu_index):
            all_probabilities = self.classifier.compute_probabilities(new_sentences)
        for ids, probabilities in zip(new_sentences, all_probabilities, strict=True):
            predictions[ids] = self.label_mapping.build_prediction(probabilities)
        return [predictions[ids] for ids in encoded.sentences]

    def score_references(self, examples: Sequence[Example[A]], predictions: list[A]) -> list[A]:
        """Return `predictions`, since no metric of a classifier needs the gold's likelihood."""
        return predictions

    def compute_metrics(
        self, gold: Sequence[A], predictions: Sequence[A]
    ) -> Iterator[SentenceStatistics]:
        """Yield the task's metrics of `predictions`, the main one first."""
        return self.task.compute_metrics(gold, predictions, self.settings)

    def evaluate(
        self, examples: Sequence[Example[A]], predictions: Sequence[A]
    ) -> list[SentenceStatistics]:
        """Return every metric of `predictions` for `examples`, the main one first."""
        return list(self.compute_metrics([example.target for example in examples], predictions))

    def ablate_with_mean(self, channel: str, texts: Sequence[Text]) -> NoReturn:
        raise UserError("The probe mean would replace a Hugging Face model's only input.")

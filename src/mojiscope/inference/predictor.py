"""A network on a device, with all that it needs to predict for any number of sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
import torch

from mojiscope.corpora.examples import TEXT_CHANNEL, Example, Text, flatten_channel
from mojiscope.data.batch import Batch
from mojiscope.data.codec import Codec
from mojiscope.data.encoded_dataset import EncodedDataset
from mojiscope.data.fields import EncodingContext
from mojiscope.data.samplers import make_sorted_batches
from mojiscope.data.vocabulary import Vocabulary, WordCounts
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.layers.precision import enable_bfloat16
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.metrics.perplexity import Perplexity
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.models.network import Network
from mojiscope.ops.memory import reuse_freed_memory
from mojiscope.ops.precision import use_full_precision
from mojiscope.ops.threads import map_parallel, use_threads
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.tasks.task import Task

_GPU_BATCH_FACTOR = 4
"""A network's batch size for prediction suits a CPU's cache. A GPU gains from larger ones."""


@dataclass(frozen=True)
class EncodedTexts:
    """Texts that are ready to be predicted any number of times."""

    segments: EncodedDataset | None
    """None if every text is empty."""
    segment_counts: list[int]
    """How many consecutive segments each text has."""
    texts: Sequence[Text]


class Predictor[S: Settings, A]:
    """Encodes texts, runs the network on batches of them, and decodes and scores its outputs."""

    has_vectors: ClassVar[bool] = True

    def __init__(
        self,
        task: Task[S, A],
        settings: S,
        vocabulary: Vocabulary,
        codec: Codec[A],
        network: Network[S],
        device_config: DeviceConfig,
    ) -> None:
        reuse_freed_memory()
        self.task = task
        self.settings = settings
        self.vocabulary = vocabulary
        self.codec = codec
        self.device = device_config.resolve_device()
        self.thread_count = device_config.get_thread_count() if self.device.type == "cpu" else 1
        self.network = network.to(self.device).eval()
        self.precision = "float32"
        if settings.precision == "bfloat16" and enable_bfloat16(network, self.device):
            self.precision = "bfloat16"
        self._given_features = [f.name for f in vocabulary.features if f.kind == "column"]
        self._vector_caches: dict[str, VectorCache] | None = None

    @property
    def channels(self) -> dict[str, ChannelKind]:
        """The channels that can be probed."""
        return self.task.get_channels(self.settings, self._given_features)

    @property
    def breakdowns(self) -> Mapping[str, Breakdown[A]]:
        """The ways to split this model's score, by name."""
        return self.task.get_breakdowns(self.settings)

    @cached_property
    def word_counts(self) -> WordCounts:
        """The training counts of words, as the model looks them up."""
        return self.vocabulary.count_known_words(self.settings.normalize_token)

    def compute_spelling_length(self, texts: Sequence[Text]) -> float | None:
        """Return the mean length of a word of `texts` in the `chars` channel, if that spells."""
        if self.channels.get("chars") != "spelling":
            return None
        spellings = flatten_channel(self.vocabulary.respell_texts(texts), "chars")
        return sum(map(len, spellings)) / max(1, len(spellings))

    @contextmanager
    def use_device(self) -> Iterator[None]:
        """Apply this model's threads, GPU and precision flags, and restore the caller's after."""
        gpu_index = self.device.index if self.device.type == "cuda" else None
        with (
            use_threads(self.thread_count),
            torch.accelerator.device_index(gpu_index),
            use_full_precision(self.device),
        ):
            yield

    def with_vector_cache(self) -> Self:
        """Return a copy that reuses word vectors between calls, for one stream on one thread.

        The network's weights and hooks must not change while the copy is in use.
        """
        predictor = copy(self)
        predictor._vector_caches = defaultdict(VectorCache)
        return predictor

    def predict(self, texts: Sequence[Text]) -> list[A]:
        """Return a prediction for each of `texts`, in order."""
        with self.use_device():
            return self._predict(self._encode(texts, EncodingContext(self.device)))

    def encode(self, texts: Sequence[Text]) -> EncodedTexts:
        """Encode the `texts` of a corpus, for `predict_encoded`."""
        with self.use_device():
            return self._encode(texts, EncodingContext(self.device, use_cache=True))

    def encode_channel(
        self, encoded: EncodedTexts, channel: str, texts: Sequence[Text]
    ) -> EncodedTexts:
        """Return `encoded` with only `channel` encoded again, from the rewritten `texts`."""
        if channel == TEXT_CHANNEL:  # every channel reads it
            return self.encode(texts)
        if encoded.segments is None:
            return encoded
        segments = [*self.codec.split_text(text) for text in texts]
        context = EncodingContext(self.device)
        with self.use_device():
            dataset = self.codec.encode_channel(encoded.segments, channel, segments, context)
        return replace(encoded, segments=dataset)

    def predict_encoded(self, encoded: EncodedTexts) -> list[A]:
        """Return a prediction for each text of `encoded`, in order."""
        with self.use_device():
            return self._predict(encoded)

    def encode_examples(self, examples: Sequence[Example[A]]) -> EncodedDataset:
        """Encode the `examples` whose text is not empty, with their targets."""
        self._check_given_features([example.text for example in examples])
        texts = self.vocabulary.respell_texts([example.text for example in examples])
        examples = [
            Example(text, example.target)
            for text, example in zip(texts, examples, strict=True)
            if text.tokens
        ]
        with self.use_device():
            return self.codec.encode_examples(
                examples, EncodingContext(self.device, use_cache=True)
            )

    def compute_surprisal(self, dataset: EncodedDataset) -> list[np.ndarray]:
        """Return the negative log-probability of each gold decision, by example of `dataset`."""

        def score_batch(batch: Batch) -> list[np.ndarray]:
            return [losses.numpy() for losses in self.network.compute_surprisal(batch)]

        with self.use_device():
            return self._map_batches(score_batch, dataset)

    def score_references(self, examples: Sequence[Example[A]], predictions: list[A]) -> list[A]:
        """Return `predictions`, with any probability of the gold `examples` that a metric needs."""
        return self.task.score_references(self, examples, predictions)

    def compute_metrics(
        self, gold: Sequence[A], predictions: Sequence[A]
    ) -> Iterator[SentenceStatistics]:
        """Yield the task's metrics of `predictions`, the main one first."""
        return self.task.compute_metrics(gold, predictions, self.settings)

    def compute_perplexity(self, dataset: EncodedDataset) -> SentenceStatistics:
        return Perplexity.from_surprisal(self.compute_surprisal(dataset))

    def evaluate(
        self, examples: Sequence[Example[A]], predictions: Sequence[A]
    ) -> list[SentenceStatistics]:
        """Return every metric of this model on `examples`, the main one first."""
        metrics = list(self.compute_metrics([example.target for example in examples], predictions))
        if self.task.uses_perplexity:
            metrics.append(self.compute_perplexity(self.encode_examples(examples)))
        return metrics

    @contextmanager
    def ablate_with_mean(self, channel: str, texts: Sequence[Text]) -> Iterator[None]:
        """Within the block, `channel` gives every symbol its mean vector over `texts`."""
        module = self.network.get_channel(channel)
        texts = self.vocabulary.respell_texts([text for text in texts if text.tokens])
        with torch.inference_mode(), self.use_device():
            dataset = self.codec.encode_texts(texts, EncodingContext(self.device, use_cache=True))
            mean = module.compute_mean(dataset, self.device)
        with module.register_forward_hook(lambda module, inputs, output: mean.expand_as(output)):
            yield

    def _encode(self, texts: Sequence[Text], context: EncodingContext) -> EncodedTexts:
        self._check_given_features(texts)
        texts = self.vocabulary.respell_texts(texts)
        text_segments = [self.codec.split_text(text) for text in texts]
        segments = [*segments for segments in text_segments]
        dataset = self.codec.encode_texts(segments, context) if segments else None
        return EncodedTexts(dataset, [len(segments) for segments in text_segments], texts)

    def _predict(self, encoded: EncodedTexts) -> list[A]:
        def predict_batch(batch: Batch) -> list[A]:
            outputs = self.network.predict(batch, self.settings)
            return self.codec.decode(outputs, batch.layout.lengths.tolist())

        predictions: Iterator[A] = iter(())
        if (dataset := encoded.segments) is not None:
            if self.device.type == "cpu":
                dataset = self.network.precompute_channels(dataset, self._vector_caches)
            predictions = iter(self._map_batches(predict_batch, dataset))
        join = self.codec.join_predictions
        joined = (join(list(islice(predictions, count))) for count in encoded.segment_counts)
        return list(map(self.codec.complete_prediction, encoded.texts, joined, strict=True))

    def _map_batches[R](
        self, function: Callable[[Batch], list[R]], dataset: EncodedDataset
    ) -> list[R]:
        """Apply `function` to batches of similar lengths. Return its results in dataset order."""
        max_tokens = self.network.get_prediction_batch_tokens(self.settings)
        if self.device.type == "cuda":
            max_tokens *= _GPU_BATCH_FACTOR
        batches = make_sorted_batches(dataset.sentences.lengths.tolist(), max_tokens)

        def run_batch(sentence_indices: list[int]) -> list[R]:
            with torch.inference_mode():
                return function(dataset.collate(sentence_indices).to(self.device))

        results: list[Any] = [None] * len(dataset)
        for sentence_indices, batch_results in zip(
            batches, map_parallel(run_batch, batches), strict=True
        ):
            for index, result in zip(sentence_indices, batch_results, strict=True):
                results[index] = result
        return results

    def _check_given_features(self, texts: Sequence[Text]) -> None:
        if not self._given_features:
            return
        for number, text in enumerate(texts, 1):
            if text.tokens and any(name not in text.channels for name in self._given_features):
                raise UserError(
                    f"This model reads {len(self._given_features)} given features with each "
                    f"character, written like 溝￨水, and sentence {number} does not have them."
                )

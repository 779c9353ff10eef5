"""A Hugging Face classifier of tokens or sentences: strings in, label probabilities out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from scipy import special
from torch import Tensor

from mojiscope.corpora.examples import TEXT_CHANNEL, Text
from mojiscope.pretrained.classifier_source import ClassifierHead
from mojiscope.pretrained.subword_tokenizer import SubwordTokenizer
from mojiscope.pretrained.windowed_network import DEFAULT_POSITION_COUNT, WindowedNetwork

type SubwordIds = tuple[tuple[int, ...], ...]
"""One sentence: the ids of each part that gets a label. A part is a word, or the whole sentence."""


class SubwordClassifier:
    """The transformers `model`, whose output layer is `head`, with its `tokenizer`."""

    def __init__(self, model: Any, tokenizer: Any, head: ClassifierHead) -> None:
        self.model = model
        self.tokenizer = SubwordTokenizer(tokenizer)
        self.head = head
        self._labels_words = head.head_class == "ForTokenClassification"
        self._network = WindowedNetwork(
            model, self.tokenizer, _get_max_length(model), self._compute_logits
        )

    def tokenize(self, texts: Sequence[Text]) -> list[SubwordIds]:
        """Return the subwords of what the channel `text` reads of each of `texts`."""
        if not self._labels_words:
            strings = [text.join_channel(TEXT_CHANNEL) for text in texts]
            return [(tuple(ids),) for ids in self.tokenizer.tokenize(strings)]
        sentences = [text.get_channel(TEXT_CHANNEL) for text in texts]
        words = list({*words for words in sentences})
        word_ids = map(tuple, self.tokenizer.tokenize_words(words))
        ids_by_word = dict(zip(words, word_ids, strict=True))
        return [tuple(ids_by_word[word] for word in words) for words in sentences]

    def compute_probabilities(self, sentences: Sequence[SubwordIds]) -> list[np.ndarray]:
        """Return (part_count, label_count) for each of `sentences`.

        A word is labelled by its first subword, and a sentence by the mean logits of its windows.
        A part that the tokenizer deletes, such as a zero-width character, has a row of zeros.
        """
        sentence_ids = [list(chain.from_iterable(parts)) for parts in sentences]
        nonempty_ids = list(filter(None, sentence_ids))
        with _use_evaluation_mode(self.model):
            # Without a padding id, a decoder cannot find the last token of several sentences.
            if self._labels_words or self.model.config.pad_token_id is not None:
                all_logits = iter(self._network.compute_outputs(nonempty_ids))
            else:
                all_logits = iter(self._network.compute_outputs(nonempty_ids, max_batch_size=1))
        results = []
        for parts, ids in zip(sentences, sentence_ids, strict=True):
            probabilities = np.zeros((len(parts), len(self.head.labels)))
            if ids:
                lengths = np.array([len(part) for part in parts])
                part_logits = self._pool_logits(next(all_logits), lengths[lengths > 0])
                probabilities[lengths > 0] = special.softmax(part_logits, axis=1)
            results.append(probabilities)
        return results

    def _pool_logits(self, logits: np.ndarray, part_lengths: np.ndarray) -> np.ndarray:
        """Reduce `logits` (subword_count, label_count) to a row for each of `part_lengths`."""
        if self._labels_words:
            first_logits: np.ndarray = logits[part_lengths.cumsum() - part_lengths]
            return first_logits
        mean_logits: np.ndarray = logits.mean(0, dtype=float, keepdims=True)
        return mean_logits

    def _compute_logits(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return (batch_size, length, label_count). A sentence's logits repeat along `length`."""
        logits: Tensor = self.model(**inputs, return_dict=True).logits
        if self._labels_words:
            return logits
        return logits[:, None].expand(-1, inputs["input_ids"].shape[1], -1)


def _get_max_length(model: Any) -> int:
    """Return the maximum number of input ids of `model`, special tokens included."""
    position_count: int = getattr(model.config, "max_position_embeddings", -1)
    if position_count <= 0:
        return DEFAULT_POSITION_COUNT
    # RoBERTa and its relatives number the positions from after the padding id.
    padding_id = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    return position_count if padding_id is None else position_count - int(padding_id) - 1


@contextmanager
def _use_evaluation_mode(model: Any) -> Iterator[None]:
    """Disable the dropout of `model` within the block, and then restore each module's mode."""
    training_modules = [module for module in model.modules() if module.training]
    model.eval()
    try:
        yield
    finally:
        for module in training_modules:
            module.training = True

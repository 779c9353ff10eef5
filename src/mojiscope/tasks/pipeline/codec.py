"""The pipeline's codec."""

from collections.abc import Sequence
from typing import Any

from mojiscope.corpora.examples import Annotation, Text
from mojiscope.corpora.segmentation import Segmentation
from mojiscope.data.encoded_dataset import Column
from mojiscope.data.fields import InputField, TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.models.pipeline_model import BOUNDARIES
from mojiscope.models.token_codec import TokenCodec
from mojiscope.models.tokenizer.codec import BoundaryCodec
from mojiscope.tasks.pipeline.lemmas import Lemmatizer
from mojiscope.tasks.pipeline.settings import PipelineSettings


class PipelineCodec(TokenCodec):
    """Also encodes the tokenizer's training text, and turns predicted edits into lemmas."""

    def __init__(
        self,
        input_fields: Sequence[InputField],
        target_fields: Sequence[TargetField],
        vocabulary: Vocabulary,
        settings: PipelineSettings,
    ) -> None:
        super().__init__(input_fields, target_fields, vocabulary)
        self.boundary_codec = BoundaryCodec(vocabulary.labels, settings.ngram_dropout)
        self._lemmatizer = None
        if "lemma_edits" in vocabulary.labels:
            self._lemmatizer = Lemmatizer(vocabulary.labels, use_lexicon=settings.lemma_lexicon)

    def encode_targets(self, targets: Sequence[Annotation]) -> dict[str, Column]:
        sentences = list(map(Segmentation.from_annotation, targets))
        boundaries = self.boundary_codec.encode_sentences(sentences)
        return super().encode_targets(targets) | {BOUNDARIES: boundaries}

    def complete_prediction(self, text: Text, prediction: Annotation) -> Annotation:
        """Add the words of `text`, and their lemmas. A probe of one channel changes neither."""
        words = list(text.tokens)
        labels = {"words": words, **prediction.labels}
        if self._lemmatizer is None or not words:
            return Annotation(labels, prediction.confidence)
        tags = labels.get("tags", ["_"] * len(words))
        tag_probabilities = prediction.confidence.get("tags", [1.0] * len(words))
        edit_ids: list[Any] = labels["lemmas"]
        edit_probabilities: list[Any] = prediction.confidence["lemmas"]
        lemmas = []
        probabilities = []
        for index, word in enumerate(words):
            lemma = self._lemmatizer.get_known_lemma(word, tags[index])
            probability = tag_probabilities[index]  # the tag determines a known word's lemma
            if lemma is None:
                lemma, probability = self._lemmatizer.apply_best_edit(
                    word, edit_ids[index], edit_probabilities[index]
                )
            lemmas.append(lemma)
            probabilities.append(probability)
        confidence = {**prediction.confidence, "lemmas": probabilities}
        return Annotation(labels | {"lemmas": lemmas}, confidence)

"""The base class of token-level tasks: a corpus format, target fields and metrics."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from sys import intern
from typing import Any, ClassVar

import numpy as np

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description
from mojiscope.corpora.examples import Annotation, Example, Text
from mojiscope.corpora.token_format import ConlluFormat, TokenFormat
from mojiscope.corpora.tokenization import keeps_punctuation_attached
from mojiscope.data.fields import Labels, TargetField
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.data.vocabulary import Vocabulary, build_text_vocabulary
from mojiscope.errors import UserError
from mojiscope.io.outputs import Output
from mojiscope.io.text import Source, get_display_name
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.settings.token_model import TokenModelSettings
from mojiscope.tasks import token_channels
from mojiscope.tasks.groupings import WORD_BREAKDOWNS
from mojiscope.tasks.task import OutputOptions, PredictorProtocol
from mojiscope.tasks.token_inputs import parse_sentences, parse_word_values
from mojiscope.tasks.token_model_task import TokenModelTask
from mojiscope.tasks.token_records import TokenRecordFormat
lazy from mojiscope.models.token_codec import TokenCodec
lazy from mojiscope.models.token_model import SentenceEncoder, TokenModel


class TokenTask[S: TokenModelSettings](TokenModelTask[S, Annotation]):
    """A subclass defines `presets`, `get_target_fields` and `get_metrics`."""

    corpus_format: ClassVar[TokenFormat] = ConlluFormat()
    output_kind = "conllu"
    prediction_batch_tokens: ClassVar[int] = 8192
    """The number of tokens in a batch for prediction."""
    head_names: ClassVar[Mapping[str, str]] = frozendict()
    """The name of a head's saved weights, where it is not that of its field."""

    @abstractmethod
    def get_target_fields(self, settings: S) -> list[TargetField]:
        """Return the fields that a model predicts. `explain` shows the first."""

    def get_trained_fields(self, settings: S, vocabulary: Vocabulary) -> list[TargetField]:
        """Return the target fields that the model with `vocabulary` has a head for."""
        return self.get_target_fields(settings)

    def _get_explained_field(self, prediction: Annotation, settings: S) -> TargetField:
        for field in self.get_target_fields(settings):
            if field.name in prediction.confidence:
                return field
        raise UserError("This model labels no words, so it has no decisions to explain.")

    # Corpora

    def get_corpus_format(self, settings: S) -> TokenFormat:
        """Return the format that reads sentences under `settings`."""
        return self.corpus_format

    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        self._reject_spaced(options)
        return self.corpus_format.open_corpus(source, options)

    def _reject_spaced(self, options: ReadOptions) -> None:
        if options.spaced:
            raise UserError(f"`spaced=True` is for a translator's text. A {self.name} reads words.")

    def describe_corpus(self, corpus: Corpus, settings: S) -> Description:
        return self.get_corpus_format(settings).describe_corpus(corpus)

    def get_scored_fields(self, settings: S) -> list[TargetField]:
        """Return the fields that scoring reads."""
        return self.get_target_fields(settings)

    def read_examples(
        self, corpus: Corpus, split: str, settings: S, *, training: bool
    ) -> list[Example[Annotation]]:
        fields = self.get_target_fields(settings) if training else self.get_scored_fields(settings)
        examples = []
        document = None
        for sentence in self.get_corpus_format(settings).read_split(corpus, split):
            document = sentence.find_document(document)
            words = list(map(intern, sentence.get_forms()))
            examples.append(Example(Text(words), _read_annotation(sentence, fields, document)))
        annotations = [example.target for example in examples]
        for field in fields:
            field.check_labels(annotations, f"the {split} split of {corpus.name}")
        return examples

    def read_aligned_outputs(
        self, gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions], settings: S
    ) -> tuple[list[Annotation], list[Annotation]]:
        self._reject_spaced(options[0])
        fields = self.get_scored_fields(settings)
        sentence_pairs = self.get_corpus_format(settings).read_aligned(gold, system, options)
        targets = []
        predictions = []
        document = None
        for gold_sentence, system_sentence in sentence_pairs:
            document = gold_sentence.find_document(document)
            targets.append(_read_annotation(gold_sentence, fields, document))
            predictions.append(_read_annotation(system_sentence, fields))
        for field in fields:
            field.check_labels(targets, get_display_name(gold))
        return targets, predictions

    def get_record_format(self, settings: S, pair: str | None) -> TokenRecordFormat:
        aliases = [f"{self.name}_tags", "pos_tags", "labels", "label"]
        parse_answer = partial(self.parse_prediction, settings=settings)
        return TokenRecordFormat(self.get_scored_fields(settings), parse_answer, aliases)

    # The model

    def build_vocabulary(
        self, train: Sequence[Example[Annotation]], settings: S, seed: int
    ) -> Vocabulary:
        vocabulary = build_text_vocabulary([example.text for example in train], settings, seed)
        labels = self.collect_labels([example.target for example in train], settings)
        vocabulary = vocabulary.model_copy(update={"labels": labels})
        return token_channels.add_pretrained_channels(vocabulary, settings)

    def collect_labels(
        self, annotations: Sequence[Annotation], settings: S
    ) -> dict[str, list[str]]:
        """Return the label sets of the training `annotations`, for `Vocabulary.labels`."""
        labels: dict[str, list[str]] = {}
        for field in self.get_target_fields(settings):
            labels |= field.collect_labels(annotations)
        return labels

    def build_codec(self, settings: S, vocabulary: Vocabulary) -> TokenCodec:
        input_fields = token_channels.build_input_fields(settings, vocabulary)
        return TokenCodec(input_fields, self.get_target_fields(settings), vocabulary)

    def build_network(self, settings: S, vocabulary: Vocabulary, codec: TokenCodec) -> TokenModel:
        encoder = SentenceEncoder([field.build_channel() for field in codec.input_fields], settings)
        heads = {}
        for field in codec.target_fields:
            head_name = self.head_names.get(field.name, field.name)
            heads[head_name] = field.build_head(encoder.output_size, vocabulary)
        return TokenModel(encoder, heads, self.prediction_batch_tokens)

    def get_breakdowns(self, settings: S) -> Mapping[str, Breakdown[Annotation]]:
        return WORD_BREAKDOWNS

    # Prediction

    def adapt_read_options(self, options: ReadOptions, vocabulary: Vocabulary) -> ReadOptions:
        tokenized = options.tokenized or keeps_punctuation_attached(vocabulary.words)
        return replace(options, tokenized=tokenized, known_words=vocabulary.words)

    def predict_stream(
        self,
        predictor: PredictorProtocol[S, Annotation],
        source: Source,
        options: ReadOptions,
        output: OutputOptions,
    ) -> Iterator[str]:
        if output.n_best:
            raise UserError("`n_best=` is for translators.")
        self._reject_spaced(options)
        # Reversed, so that auxiliary fields come first in MISC.
        fields = self.get_trained_fields(predictor.settings, predictor.vocabulary)[::-1]
        predictor = predictor.with_vector_cache()
        corpus_format = self.get_corpus_format(predictor.settings)
        if options.tokenizer:
            stream = corpus_format.stream_raw_text(source, options, options.tokenizer)
        else:
            stream = corpus_format.stream_input(source, options)
        for sentences in batch_by_tokens(stream, lambda sentence: len(sentence.lines)):
            predictions = predictor.predict([Text(sentence.get_forms()) for sentence in sentences])
            for sentence, prediction in zip(sentences, predictions, strict=True):
                self.write_annotation(
                    sentence, prediction, fields, with_confidence=output.confidence
                )
                yield str(sentence)

    def write_annotation(
        self,
        sentence: Sentence,
        annotation: Annotation,
        fields: Sequence[TargetField],
        *,
        with_confidence: bool,
    ) -> None:
        """Write the `fields` of `annotation` into `sentence`, and their probabilities if asked."""
        columns = [*field.columns for field in fields]
        if with_confidence:
            columns.append("misc")
        sentence.add_columns(columns)
        for field in fields:
            field.write(sentence, annotation)
            if with_confidence and sentence.words:
                probabilities = annotation.confidence[field.name]
                sentence.set_column(
                    field.confidence_key, [f"{value:.4f}" for value in probabilities]
                )

    def write_predictions(
        self, chunks: Iterable[str], output: Output, source: Source, options: ReadOptions
    ) -> None:
        self.corpus_format.write_output(chunks, output, source, options)

    def parse_inputs(self, sentences: Sequence[Any], options: ReadOptions) -> list[Text]:
        return parse_sentences(sentences, options)

    def format_prediction(self, prediction: Annotation) -> Any:
        return prediction

    def parse_prediction(self, result: Any, text: Text, settings: S) -> Annotation:
        """Read `result` as the labels of the first field."""
        (label_key,) = self.get_target_fields(settings)[0].label_keys
        return Annotation({label_key: list(map(str, parse_word_values(result, text)))})

    # Explanations

    def get_decision_labels(self, text: Text, prediction: Annotation, settings: S) -> list[str]:
        labels = self._get_explained_field(prediction, settings).format_labels(text, prediction)
        return [f"{word}: {label}" for word, label in zip(text.tokens, labels, strict=True)]

    def score_decisions(
        self,
        predictor: PredictorProtocol[S, Annotation],
        variants: Sequence[Text],
        prediction: Annotation,
    ) -> np.ndarray:
        """Use a probability of zero where a variant's label differs from that of `prediction`."""
        field = self._get_explained_field(prediction, predictor.settings)
        rows = []
        for variant_prediction in predictor.predict(variants):
            probabilities = np.array(variant_prediction.confidence[field.name])
            for key in field.label_keys:
                is_changed = np.not_equal(variant_prediction.labels[key], prediction.labels[key])
                probabilities[is_changed] = 0
            rows.append(probabilities)
        return np.array(rows)


def _read_annotation(
    sentence: Sentence, fields: Sequence[TargetField], document: str | None = None
) -> Annotation:
    labels: Labels = {}
    for field in fields:
        labels |= field.read(sentence)
    return Annotation(labels, cluster=document)

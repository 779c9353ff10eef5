"""Classification: one label per sentence, from a pooled head on the token model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from sys import intern
from typing import Any
from unicodedata import normalize

import numpy as np

from mojiscope.chars.scripts import split_script_runs
from mojiscope.corpora import labelled_text
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description
from mojiscope.corpora.examples import TEXT_CHANNEL, Example, Label, Text
from mojiscope.corpora.label_output import read_scored_labels
from mojiscope.corpora.labelled_description import describe_labelled_corpus
from mojiscope.corpora.word_splitting import split_text
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.data.vocabulary import Vocabulary, build_text_vocabulary
from mojiscope.errors import UserError
from mojiscope.io.text import SURROGATE_PATTERN, Source
from mojiscope.logging import log
from mojiscope.metrics.breakdown import Breakdown, SentenceBreakdown
from mojiscope.metrics.classification import LabelAccuracy, LabelBreakdown, MacroF1
from mojiscope.metrics.metric import Metric, SentenceStatistics
from mojiscope.tasks import token_channels
from mojiscope.tasks.classifier.records import LabelRecordFormat
from mojiscope.tasks.classifier.settings import PRESETS, ClassifierSettings
from mojiscope.tasks.groupings import group_by_unknown_share
from mojiscope.tasks.label_scheme import SentenceLabelScheme
from mojiscope.tasks.task import OutputOptions, PredictorProtocol
from mojiscope.tasks.token_model_task import TokenModelTask
lazy from mojiscope.models.heads.pooled import PooledHead
lazy from mojiscope.models.label_codec import LabelCodec
lazy from mojiscope.models.token_model import SentenceEncoder, TokenModel

type ClassifierPredictor = PredictorProtocol[ClassifierSettings, Label]

_LABEL_KEY = "label"
_PREDICTION_BATCH_TOKENS = 8192
_MAX_LISTED_LABELS = 10


class ClassifierTask(TokenModelTask[ClassifierSettings, Label]):
    """Reads raw text, with or without spaces, and predicts its class."""

    name = "classifier"
    presets = PRESETS
    recipe = 1
    relative_cost = 0.3
    output_kind = "labels"
    label_scheme = SentenceLabelScheme()

    # Corpora

    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        _reject_spaced(options)
        return labelled_text.open_labelled_corpus(source, replace(options, pair=None))

    def describe_corpus(self, corpus: Corpus, settings: ClassifierSettings) -> Description:
        return describe_labelled_corpus(corpus, settings.get_column_request())

    def read_examples(
        self, corpus: Corpus, split: str, settings: ClassifierSettings, *, training: bool
    ) -> list[Example[Label]]:
        """Skip empty texts in `training`. In scoring, their labels count as wrong."""
        (path,) = corpus.get_files(split)
        rows = labelled_text.read_labelled_rows(path, corpus.options, settings.get_column_request())
        examples = []
        for row in rows:
            text = split_text(row.text or "")
            text = text._replace(tokens=list(map(intern, text.tokens)))
            examples.append(Example(text, Label(row.label or "")))
        nonempty_examples = [example for example in examples if example.text.tokens]
        if not nonempty_examples:
            raise UserError(f"The text of {path} is missing: its text column is empty.")
        if empty_count := len(examples) - len(nonempty_examples):
            effect = "training skips" if training else "count as wrong"
            log.warning("%s has %d rows with no text, which %s.", path, empty_count, effect)
        return nonempty_examples if training else examples

    def check_test_fold(
        self,
        fold: Sequence[Example[Label]],
        others: Sequence[Example[Label]],
        settings: ClassifierSettings,
    ) -> None:
        """Macro F1 has two counts for each gold label, so all folds must have the same labels."""
        if not isinstance(self.select_metrics(settings)[0], MacroF1):
            return
        fold_names = {example.target.name for example in fold}
        if missing_names := {example.target.name for example in others} - fold_names:
            raise UserError(
                "macro-F1 needs every label in each fold, and a fold lacks "
                f"{_format_labels(missing_names)}. Lower `folds=`, or use `metric=accuracy`."
            )

    def read_aligned_outputs(
        self,
        gold: Source,
        system: Source,
        options: tuple[ReadOptions, ReadOptions],
        settings: ClassifierSettings,
    ) -> tuple[list[Label], list[Label]]:
        request = settings.get_column_request()
        gold_names, system_names = read_scored_labels(gold, system, options, request)
        return list(map(Label, gold_names)), list(map(Label, system_names))

    def get_record_format(
        self, settings: ClassifierSettings, pair: str | None
    ) -> LabelRecordFormat:
        return LabelRecordFormat(settings.get_column_request())

    # The model

    def build_vocabulary(
        self, train: Sequence[Example[Label]], settings: ClassifierSettings, seed: int
    ) -> Vocabulary:
        label_names = sorted({example.target.name for example in train})
        _check_label_count(label_names, len(train))
        _log_similar_labels(label_names)
        vocabulary = build_text_vocabulary([example.text for example in train], settings, seed)
        vocabulary = vocabulary.model_copy(update={"labels": {_LABEL_KEY: label_names}})
        return token_channels.add_pretrained_channels(vocabulary, settings)

    def build_codec(self, settings: ClassifierSettings, vocabulary: Vocabulary) -> LabelCodec:
        input_fields = token_channels.build_input_fields(settings, vocabulary)
        return LabelCodec(input_fields, vocabulary.labels[_LABEL_KEY], _LABEL_KEY)

    def build_network(
        self, settings: ClassifierSettings, vocabulary: Vocabulary, codec: LabelCodec
    ) -> TokenModel:
        encoder = SentenceEncoder([field.build_channel() for field in codec.input_fields], settings)
        head = PooledHead(encoder.output_size, len(codec.label_names), _LABEL_KEY)
        return TokenModel(encoder, {"head": head}, _PREDICTION_BATCH_TOKENS)

    # Noise

    def split_words(self, text: Text) -> list[str]:
        return split_script_runs(text.join_channel(TEXT_CHANNEL))

    def join_words(self, words: Sequence[str]) -> Text:
        return split_text("".join(words))

    # Scoring

    def get_metrics(self, settings: ClassifierSettings) -> list[Metric[Label]]:
        return [LabelAccuracy(), MacroF1()]

    def compute_metrics(
        self, gold: Sequence[Label], predictions: Sequence[Label], settings: ClassifierSettings
    ) -> Iterator[SentenceStatistics]:
        """Also log a warning if `gold` and `predictions` spell their labels differently."""
        gold_names = {target.name for target in gold}
        system_names = {label.name for label in predictions} | set(predictions[0].probabilities)
        if gold_names.isdisjoint(system_names):
            log.warning(
                "The score is 0 because the gold labels (%s) and the system's (%s) share none.",
                _format_labels(gold_names),
                _format_labels(system_names),
            )
        return super().compute_metrics(gold, predictions, settings)

    def get_breakdowns(self, settings: ClassifierSettings) -> Mapping[str, Breakdown[Label]]:
        return {"known": SentenceBreakdown(group_by_unknown_share), "label": LabelBreakdown()}

    # Prediction

    def predict_stream(
        self,
        predictor: ClassifierPredictor,
        source: Source,
        options: ReadOptions,
        output: OutputOptions,
    ) -> Iterator[str]:
        if output.n_best:
            raise UserError("`n_best=` is for translators.")
        _reject_spaced(options)
        request = predictor.settings.get_column_request()
        texts = map(split_text, labelled_text.stream_texts(source, options, request))
        format_line = _format_with_confidence if output.confidence else self.format_prediction
        predictor = predictor.with_vector_cache()
        for batch in batch_by_tokens(texts, lambda text: len(text.tokens) + 1):
            yield "".join(f"{format_line(label)}\n" for label in predictor.predict(batch))

    def parse_inputs(self, sentences: Sequence[Any], options: ReadOptions) -> list[Text]:
        return [_parse_sentence(sentence, number) for number, sentence in enumerate(sentences, 1)]

    def format_prediction(self, prediction: Label) -> str:
        return prediction.name

    def parse_prediction(self, result: Any, text: Text, settings: ClassifierSettings) -> Label:
        if getattr(result, "ndim", None) == 0:  # a scalar of NumPy or PyTorch
            result = result.item()
        if not isinstance(result, str | int | float):
            raise UserError(f"Each sentence needs one label, and got {result!r:.60}.")
        return Label(labelled_text.normalize_label(str(result)))

    # Explanations

    def get_decision_labels(
        self, text: Text, prediction: Label, settings: ClassifierSettings
    ) -> list[str]:
        return [prediction.name]

    def score_decisions(
        self, predictor: ClassifierPredictor, variants: Sequence[Text], prediction: Label
    ) -> np.ndarray:
        labels = predictor.predict(variants)
        return np.array([[label.probabilities[prediction.name]] for label in labels])


def _reject_spaced(options: ReadOptions) -> None:
    if options.spaced:
        raise UserError("`spaced=True` is for a translator's text. A classifier reads raw text.")


def _check_label_count(label_names: Sequence[str], sentence_count: int) -> None:
    """Refuse training `label_names` that suggest that the wrong column was read."""
    advice = "Choose the column of labels with `label_column=`."
    if len(label_names) == 1:
        raise UserError(f"Every training sentence has the label {label_names[0]!r}. {advice}")
    if len(label_names) > max(100, 0.9 * sentence_count):
        raise UserError(
            f"The {sentence_count:,} training sentences have {len(label_names):,} distinct "
            f"labels, such as {label_names[0]!r:.40}. {advice}"
        )


def _log_similar_labels(label_names: Sequence[str]) -> None:
    """Log the `label_names` that differ only in letter case, width or a final full stop."""
    groups: dict[str, set[str]] = defaultdict(set)
    for name in label_names:
        groups[normalize("NFKC", name).casefold().rstrip(".")].add(name)
    if similar_names := {*names for names in groups.values() if len(names) > 1}:
        log.warning("These labels are different classes: %s.", _format_labels(similar_names))


def _format_labels(names: set[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in sorted(names)[:_MAX_LISTED_LABELS])


def _format_with_confidence(label: Label) -> str:
    return "" if label.confidence is None else f"{label.name}\t{label.confidence:.4f}"


def _parse_sentence(sentence: Any, sentence_number: int) -> Text:
    """Convert `sentence`: raw text, or a list of words."""
    if isinstance(sentence, list | tuple) and all(isinstance(word, str) for word in sentence):
        sentence = " ".join(sentence)
    if not isinstance(sentence, str) or SURROGATE_PATTERN.search(sentence):
        raise UserError(f"Sentence {sentence_number} is not text: {sentence!r:.60}")
    labelled_text.check_text_length(sentence, f"Sentence {sentence_number}")
    return split_text(sentence.lstrip("\ufeff"))

"""The pipeline: sentences, words, tags, features, lemmas and trees, from raw text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from unicodedata import normalize

from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.examples import Annotation, Example, Text
from mojiscope.corpora.segmentation import Segmentation, Tokenizer
from mojiscope.data.fields import TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.io.text import Source, get_display_name
from mojiscope.logging import log
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.conll18 import build_metrics, has_labels
from mojiscope.metrics.metric import Metric, SentenceStatistics
from mojiscope.tasks import token_channels
from mojiscope.tasks.parser.task import ParserTask
from mojiscope.tasks.parser.tree_field import TreeField
from mojiscope.tasks.pipeline.annotations import (
    align_annotations,
    fill_missing_columns,
    read_annotations,
)
from mojiscope.tasks.pipeline.breakdown import ColumnBreakdown
from mojiscope.tasks.pipeline.fields import FeatureField, LemmaField, XposField
from mojiscope.tasks.pipeline.records import PipelineRecordFormat
from mojiscope.tasks.pipeline.settings import PRESETS, PipelineSettings
from mojiscope.tasks.target_fields import TagField
from mojiscope.tasks.task import PredictorProtocol
from mojiscope.tasks.token_task import TokenTask
lazy from mojiscope.models.pipeline_model import PipelineModel
lazy from mojiscope.models.token_model import SentenceEncoder
lazy from mojiscope.models.tokenizer.codec import collect_tokenizer_labels
lazy from mojiscope.models.tokenizer.network import BoundaryNetwork
lazy from mojiscope.models.tokenizer.segmenter import Segmenter
lazy from mojiscope.tasks.pipeline.codec import PipelineCodec

_COLUMN_METRICS = {
    "heads": "LAS",
    "tags": "UPOS",
    "xpos": "XPOS",
    "feats": "UFeats",
    "lemmas": "Lemmas",
}
"""By label key. The main metric is that of the first column that the data has."""
_TRAINED_FIELDS = "trained_fields"


class PipelineTask(TokenTask[PipelineSettings]):
    """A tokenizer, and one token model for each column that the treebank has."""

    name = "pipeline"
    presets = PRESETS
    recipe = 1
    relative_cost = 4
    prediction_batch_tokens = 4096
    has_tokenizer = True

    def get_target_fields(self, settings: PipelineSettings) -> list[TargetField]:
        fields = self.get_scored_fields(settings)
        return [field for field in fields if settings.tags or field.name != "tags"]

    def get_scored_fields(self, settings: PipelineSettings) -> list[TargetField]:
        lemma_field = LemmaField(has_tags=settings.tags)
        return [TreeField(settings), TagField("upos"), XposField(), FeatureField(), lemma_field]

    def get_trained_fields(
        self, settings: PipelineSettings, vocabulary: Vocabulary
    ) -> list[TargetField]:
        names = vocabulary.labels.get(_TRAINED_FIELDS, [])
        return [field for field in self.get_target_fields(settings) if field.name in names]

    # Corpora

    def read_examples(
        self, corpus: Corpus, split: str, settings: PipelineSettings, *, training: bool
    ) -> list[Example[Annotation]]:
        annotations = self._read_split(corpus, split, settings)
        return [Example(Text(annotation.labels["words"]), annotation) for annotation in annotations]

    def read_aligned_outputs(
        self,
        gold: Source,
        system: Source,
        options: tuple[ReadOptions, ReadOptions],
        settings: PipelineSettings,
    ) -> tuple[list[Annotation], list[Annotation]]:
        gold_options, system_options = options
        targets = self._read_split(self.open_corpus(gold, gold_options), "test", settings)
        outputs = self._read_split(self.open_corpus(system, system_options), "test", settings)
        names = get_display_name(gold), get_display_name(system)
        return targets, list(align_annotations(targets, outputs, *names))

    def _read_split(
        self, corpus: Corpus, split: str, settings: PipelineSettings
    ) -> list[Annotation]:
        sentences = self.corpus_format.read_split(corpus, split)
        return read_annotations(sentences, self.get_scored_fields(settings))

    def get_record_format(
        self, settings: PipelineSettings, pair: str | None
    ) -> PipelineRecordFormat:
        parse_answer = partial(self.parse_prediction, settings=settings)
        return PipelineRecordFormat(self.get_scored_fields(settings), parse_answer)

    # The model

    def collect_labels(
        self, annotations: Sequence[Annotation], settings: PipelineSettings
    ) -> dict[str, list[str]]:
        sentences = list(map(Segmentation.from_annotation, annotations))
        _warn_about_missing_spacing(sentences)
        labels = collect_tokenizer_labels(sentences)
        for field in self.get_target_fields(settings):
            if has_labels(annotations, field.label_keys[0]):
                labels |= field.collect_labels(annotations)
                labels.setdefault(_TRAINED_FIELDS, []).append(field.name)
            else:
                columns = " and ".join(map(str.upper, field.columns))
                log.warning("Skipping %s, which the training data lacks.", columns)
        return labels

    def build_codec(self, settings: PipelineSettings, vocabulary: Vocabulary) -> PipelineCodec:
        input_fields = token_channels.build_input_fields(settings, vocabulary)
        target_fields = self.get_trained_fields(settings, vocabulary)
        return PipelineCodec(input_fields, target_fields, vocabulary, settings)

    def build_network(
        self, settings: PipelineSettings, vocabulary: Vocabulary, codec: Any
    ) -> PipelineModel:
        encoder = SentenceEncoder([field.build_channel() for field in codec.input_fields], settings)
        heads = {
            field.name: field.build_head(encoder.output_size, vocabulary)
            for field in codec.target_fields
        }
        tokenizer = BoundaryNetwork(
            codec.boundary_codec.feature_count, settings.tokenizer_size, settings.tokenizer_dropout
        )
        return PipelineModel(encoder, heads, self.prediction_batch_tokens, tokenizer)

    def build_tokenizer(self, predictor: Any) -> Tokenizer:
        codec = predictor.codec.boundary_codec
        return Segmenter(codec, predictor.network.tokenizer, predictor.use_device)

    # Scoring

    def get_metrics(self, settings: PipelineSettings) -> list[Metric[Annotation]]:
        return build_metrics(attach_roots=settings.attach_roots)

    def get_breakdowns(self, settings: PipelineSettings) -> Mapping[str, Breakdown[Annotation]]:
        metrics = self.get_metrics(settings)
        column_metrics = [metric for metric in metrics if metric.name in _COLUMN_METRICS.values()]
        return {"column": ColumnBreakdown(column_metrics), **super().get_breakdowns(settings)}

    def validates_on_raw_text(
        self, dev: Sequence[Example[Annotation]], settings: PipelineSettings, vocabulary: Vocabulary
    ) -> bool:
        """Prefer LAS on gold words with an encoder, which raw text would run after every epoch."""
        has_trees = "root_relations" in vocabulary.labels and dev[0].target.heads is not None
        return not (settings.encoder and has_trees)

    def compute_metrics(
        self,
        gold: Sequence[Annotation],
        predictions: Sequence[Annotation],
        settings: PipelineSettings,
    ) -> Iterator[SentenceStatistics]:
        settings = _choose_main_metric(settings, gold)
        main_metric = self.select_metrics(settings)[0]
        if not main_metric.applies_to(gold, predictions):
            raise UserError(
                f"{main_metric.name} cannot be measured here: the gold data or the predictions "
                "lack its column, or the words are gold. Choose another with `metric=NAME`."
            )
        return super().compute_metrics(gold, predictions, settings)

    def score_raw_text(
        self,
        predictor: PredictorProtocol[PipelineSettings, Annotation],
        examples: Sequence[Example[Annotation]],
        settings: PipelineSettings,
    ) -> Iterator[SentenceStatistics]:
        gold = [example.target for example in examples]
        text = "".join([*annotation.labels["tokens"] for annotation in gold])
        sentences = list(self.build_tokenizer(predictor).segment_text([text]))
        texts = [Text([normalize("NFC", word) for word in words]) for words, _ in sentences]
        outputs = [
            fill_missing_columns({**prediction.labels, "tokens": sentence.tokens})
            for sentence, prediction in zip(sentences, predictor.predict(texts), strict=True)
        ]
        predictions = align_annotations(gold, outputs, "the gold data", "the output")
        settings = _choose_main_metric(settings, gold, outputs)
        return self.compute_metrics(gold, predictions, settings)

    # Prediction

    def parse_prediction(self, result: Any, text: Text, settings: PipelineSettings) -> Annotation:
        """Read `result` as an `Annotation`, or else as a parser's result."""
        if isinstance(result, Annotation):
            return result
        return ParserTask().parse_prediction(result, text, settings)


def _choose_main_metric(
    settings: PipelineSettings, *annotation_lists: Sequence[Annotation]
) -> PipelineSettings:
    """Replace `metric=auto` by the metric of the first column that all `annotation_lists` have."""
    if settings.metric != "auto":
        return settings
    names = (
        name
        for key, name in _COLUMN_METRICS.items()
        if all(has_labels(annotations, key) for annotations in annotation_lists)
    )
    return settings.model_copy(update={"metric": next(names, "Words")})


def _warn_about_missing_spacing(sentences: Sequence[Segmentation]) -> None:
    tokens = (token for sentence in sentences for token in sentence.tokens if token)
    if all(token[-1].isspace() for token in tokens):
        log.warning(
            "Every training token is followed by a space: neither `# text` nor SpaceAfter=No "
            "shows otherwise. The tokenizer cannot learn to split off punctuation, or to divide "
            "text that has no spaces."
        )

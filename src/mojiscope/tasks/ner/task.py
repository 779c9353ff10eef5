"""Named entity recognition: typed spans of words, written as one tag per word."""

from collections.abc import Mapping, Sequence
from typing import Any

from mojiscope.corpora.column_layout import ColumnChoice
from mojiscope.corpora.columns import ColumnSentence
from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.entity_format import EntityFormat
from mojiscope.corpora.entity_tags import describe_invalid_tag, is_entity_tag
from mojiscope.corpora.examples import Annotation, Example, Text
from mojiscope.data.fields import TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.metric import Metric
from mojiscope.metrics.span_f1 import SpanF1, SpanPrecision, SpanRecall
from mojiscope.tasks import token_channels
from mojiscope.tasks.ner import breakdowns
from mojiscope.tasks.ner.entity_field import EntityField
from mojiscope.tasks.ner.label_scheme import EntityScheme
from mojiscope.tasks.ner.settings import PRESETS, NerSettings
from mojiscope.tasks.token_task import TokenTask
lazy from mojiscope.tasks.ner.codec import EntityCodec


class NerTask(TokenTask[NerSettings]):
    """Predicts entities, as well-formed tags in the scheme of the training data."""

    name = "ner"
    model_noun = "entity recognizer"
    presets = PRESETS
    recipe = 1
    corpus_format = EntityFormat(ColumnChoice())
    output_kind = "entities"
    label_scheme = EntityScheme()

    def get_corpus_format(self, settings: NerSettings) -> EntityFormat:
        return EntityFormat(ColumnChoice(settings.token_column, settings.tag_column))

    def get_target_fields(self, settings: NerSettings) -> list[TargetField]:
        return [EntityField(settings)]

    def get_metrics(self, settings: NerSettings) -> list[Metric[Annotation]]:
        return [SpanF1(), SpanPrecision(), SpanRecall()]

    def get_breakdowns(self, settings: NerSettings) -> Mapping[str, Breakdown[Annotation]]:
        return {"type": breakdowns.TypeBreakdown(), "known": breakdowns.KnownEntityBreakdown()}

    def build_vocabulary(
        self, train: Sequence[Example[Annotation]], settings: NerSettings, seed: int
    ) -> Vocabulary:
        vocabulary = super().build_vocabulary(train, settings, seed)
        labels = vocabulary.labels | {breakdowns.ENTITIES_KEY: breakdowns.list_entities(train)}
        return vocabulary.model_copy(update={"labels": labels})

    def build_codec(self, settings: NerSettings, vocabulary: Vocabulary) -> EntityCodec:
        input_fields = token_channels.build_input_fields(settings, vocabulary)
        return EntityCodec(input_fields, self.get_target_fields(settings), vocabulary)

    def write_annotation(
        self,
        sentence: Sentence,
        annotation: Annotation,
        fields: Sequence[TargetField],
        *,
        with_confidence: bool,
    ) -> None:
        if isinstance(sentence, ColumnSentence):
            confidence = annotation.confidence.get("tags", []) if with_confidence else None
            sentence.append_tags(annotation.labels["tags"], confidence)
        else:
            super().write_annotation(sentence, annotation, fields, with_confidence=with_confidence)

    def format_prediction(self, prediction: Annotation) -> list[str]:
        return prediction.labels["tags"]

    def parse_prediction(self, result: Any, text: Text, settings: NerSettings) -> Annotation:
        annotation = super().parse_prediction(result, text, settings)
        for tag in annotation.labels["tags"]:
            if not is_entity_tag(tag):
                raise UserError(describe_invalid_tag(tag))
        return annotation

"""Tagging: one label per word."""

from mojiscope.corpora.conllu import COLUMNS
from mojiscope.corpora.examples import Annotation
from mojiscope.data.fields import TargetField
from mojiscope.metrics.accuracy import TagAccuracy
from mojiscope.metrics.metric import Metric
from mojiscope.metrics.span_f1 import SpanF1
from mojiscope.tasks.label_scheme import TagScheme
from mojiscope.tasks.tagger.settings import PRESETS, TaggerSettings
from mojiscope.tasks.target_fields import TagField
from mojiscope.tasks.token_records import TokenRecordFormat
from mojiscope.tasks.token_task import TokenTask


class TaggerTask(TokenTask[TaggerSettings]):
    """Predicts UPOS, or another column."""

    name = "tagger"
    presets = PRESETS
    recipe = 1
    head_names = frozendict(tags="head")
    label_scheme = TagScheme()

    def get_target_fields(self, settings: TaggerSettings) -> list[TargetField]:
        return [TagField(settings.column)]

    def get_record_format(self, settings: TaggerSettings, pair: str | None) -> TokenRecordFormat:
        record_format = super().get_record_format(settings, pair)
        if settings.column != "upos":  # a table's column `tags` may hold UPOS
            record_format.prefer_column("tags", settings.column)
        return record_format

    def get_metrics(self, settings: TaggerSettings) -> list[Metric[Annotation]]:
        accuracy = TagAccuracy(settings.column)
        if settings.column in COLUMNS:
            return [accuracy]
        return [accuracy, SpanF1()]  # F1 applies only if the labels are entity tags

    def format_prediction(self, prediction: Annotation) -> list[str]:
        return prediction.labels["tags"]

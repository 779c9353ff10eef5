"""Breakdowns of span scores: by entity type, and by whether training had the entity."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mojiscope.corpora.entity_tags import Span, extract_spans
from mojiscope.corpora.examples import Annotation, Example, Text
from mojiscope.metrics.breakdown import Breakdown, BreakdownData, Splitter, make_group
from mojiscope.metrics.metric import Counts, GroupStatistics, SentenceStatistics
from mojiscope.metrics.span_f1 import SpanMetric

ENTITIES_KEY = "entities"
"""The key in `Vocabulary.labels` of the text of each training entity."""
_CORRECT, _PREDICTED, _GOLD = range(3)  # the columns of `SpanMetric.count_spans`

type SpanGrouping = Callable[[Text, Span], str]


def _get_entity_text(text: Text, span: Span) -> str:
    return " ".join(text.tokens[span.start : span.stop])


def list_entities(examples: Iterable[Example[Annotation]]) -> list[str]:
    """Return the distinct texts of the entities in `examples`, sorted."""
    entities = {
        _get_entity_text(text, span)
        for text, target in examples
        for span in extract_spans(target.labels["tags"])
    }
    return sorted(entities)


class SpanBreakdown(Breakdown[Annotation]):
    """Splits a span metric. A wrong prediction counts in the group of the predicted span."""

    @abstractmethod
    def build_grouping(self, data: BreakdownData[Any]) -> SpanGrouping | None:
        """Return the function that names a span's group, or None if `data` is insufficient."""

    def build_splitter(self, data: BreakdownData[Annotation]) -> Splitter[Annotation]:
        get_group = self.build_grouping(data)

        def split(
            predictions: Sequence[Annotation], statistics: SentenceStatistics
        ) -> list[GroupStatistics]:
            if get_group is None or not issubclass(statistics.formula, SpanMetric):
                return []
            counts_by_group = _count_spans_by_group(data, predictions, get_group)
            return [
                make_group(name, int(counts[:, _GOLD].sum()), "entities", counts, statistics)
                for name, counts in sorted(counts_by_group.items())
            ]

        return split


def _count_spans_by_group(
    data: BreakdownData[Annotation], predictions: Sequence[Annotation], get_group: SpanGrouping
) -> dict[str, Counts]:
    counts: dict[str, Counts] = defaultdict(lambda: np.zeros((len(predictions), 3)))
    sentences = zip(data.texts, data.gold, predictions, strict=True)
    for index, (text, target, prediction) in enumerate(sentences):
        gold_spans = set(extract_spans(target.labels["tags"]))
        for span in gold_spans:
            counts[get_group(text, span)][index, _GOLD] += 1
        for span in extract_spans(prediction.labels["tags"]):
            row = counts[get_group(text, span)][index]
            row[_PREDICTED] += 1
            if span in gold_spans:
                row[_CORRECT] += 1
    return counts


class TypeBreakdown(SpanBreakdown):
    """Groups entities by their type."""

    def build_grouping(self, data: BreakdownData[Any]) -> SpanGrouping:
        return lambda text, span: span.entity_type or "entity"


class KnownEntityBreakdown(SpanBreakdown):
    """An entity is known if the same words are an entity, of any type, in the training data."""

    def build_grouping(self, data: BreakdownData[Any]) -> SpanGrouping | None:
        if ENTITIES_KEY not in data.training_labels:
            return None
        entities = set(data.training_labels[ENTITIES_KEY])
        return lambda text, span: "known" if _get_entity_text(text, span) in entities else "unknown"

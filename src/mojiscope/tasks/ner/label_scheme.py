"""The entity tags of a pretrained token classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mojiscope.corpora.entity_tags import OUTSIDE, Span, convert_tags, format_tag, is_entity_tag
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.metrics.breakdown import Breakdown, BreakdownData
from mojiscope.tasks.label_scheme import CountSubwords, TagScheme, get_subword_band
from mojiscope.tasks.ner.breakdowns import SpanBreakdown, SpanGrouping


class EntityScheme(TagScheme):
    """The class of a tag is its entity type, so a model and a corpus may differ in prefixes."""

    has_prefixes = True
    missing_tag = OUTSIDE
    mapping_advice = " The new name O removes an entity type."

    def accepts_label(self, label: str) -> bool:
        return is_entity_tag(label)

    def get_classes(self, labels: Iterable[str]) -> set[str]:
        return {label[2:] for label in labels if label != OUTSIDE}

    def rename_label(self, label: str, new_names: Mapping[str, str]) -> str:
        label = new_names.get(label, label)
        new_type = new_names.get(label[2:])
        if new_type is None or label == OUTSIDE or not is_entity_tag(label):
            return label
        return OUTSIDE if new_type == OUTSIDE else format_tag(label[0], new_type)

    def rename_target(self, target: Annotation, new_names: Mapping[str, str]) -> Annotation:
        """Convert to BIO first, in which adjacent entities stay separate if their types merge."""
        labels = {"tags": convert_tags(target.labels["tags"], "BIO")}
        return super().rename_target(replace(target, labels=labels), new_names)

    def build_subword_breakdown(self, count_subwords: CountSubwords) -> Breakdown[Annotation]:
        return _SubwordBreakdown(count_subwords)


@dataclass(frozen=True)
class _SubwordBreakdown(SpanBreakdown):
    """Groups an entity by that of its words which takes the most subwords."""

    count_subwords: CountSubwords

    def build_grouping(self, data: BreakdownData[Any]) -> SpanGrouping:
        def get_group(text: Text, span: Span) -> str:
            words = text.tokens[span.start : span.stop]
            _, name = get_subword_band(max(map(self.count_subwords, words)))
            return name

        return get_group

"""The breakdown of a pipeline's influence by column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mojiscope.corpora.examples import Annotation
from mojiscope.metrics.breakdown import Breakdown, BreakdownData, Splitter
from mojiscope.metrics.metric import GroupStatistics, Metric, SentenceStatistics


@dataclass(frozen=True)
class ColumnBreakdown(Breakdown[Annotation]):
    """One group for each of `metrics` whose column both the model and the test set have."""

    metrics: Sequence[Metric[Annotation]]
    is_default = True

    def build_splitter(self, data: BreakdownData[Annotation]) -> Splitter[Annotation]:
        word_count = sum(len(text.tokens) for text in data.texts)

        def split(
            predictions: Sequence[Annotation], _: SentenceStatistics
        ) -> list[GroupStatistics]:
            groups = []
            for metric in self.metrics:
                if metric.applies_to(data.gold, predictions):
                    statistics = metric.compute_statistics(data.gold, predictions)
                    # On gold words each of these is an accuracy, so they share one table.
                    accuracy = replace(statistics, metric="accuracy")
                    groups.append(GroupStatistics(metric.name, word_count, "words", accuracy))
            return groups

        return split

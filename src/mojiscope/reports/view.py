"""The part of a study that its report leads with, and the names under which it is shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, cast

import pandas as pd

from mojiscope.analysis.results import BENEFIT_PROBE, Row
from mojiscope.analysis.study_analysis import StudyAnalysis
from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.corpora.language_families import identify_language
from mojiscope.errors import make_unknown_name_error
from mojiscope.probing.probes import parse_noise_name
from mojiscope.reports import glossary
from mojiscope.reports.names import (
    format_count,
    join_labels,
    join_names,
    list_directions,
    name_corpora,
)

_LEAD_PROBE = "mean"
"""Of the default probes, it follows the benefit most closely."""
_PAPER_PROBE = "unseen"


class Measure(NamedTuple):
    """One probe of one model, over the corpora."""

    name: str
    """Its key in `StudyAnalysis.measures`."""
    task: str
    variant: str
    channel: str
    probe: str
    metric: str
    rows: list[Row]
    """The rows of the summary."""

    @classmethod
    def from_rows(cls, name: str, rows: list[Row]) -> Measure:
        """Build the measure `name` from its `rows` of the summary."""
        row = rows[0]
        return cls(
            name, row["task"], row["variant"], row["channel"], row["probe"], row["metric"], rows
        )

    @property
    def defined_rows(self) -> list[Row]:
        """The `rows` that have an influence, in ascending order of it."""
        rows = (row for row in self.rows if pd.notna(row["influence"]))
        return sorted(rows, key=lambda row: row["influence"])

    @property
    def intervention(self) -> str:
        """A clause that says what the probe does."""
        return glossary.describe_probe(self.probe, self.channel, self.task)


def list_rows(table: pd.DataFrame) -> list[Row]:
    """Return the rows of `table` as dictionaries."""
    return cast("list[Row]", table.to_dict("records"))


def list_distinct[T](values: Iterable[T]) -> list[T]:
    """Return `values` without repetitions, in order."""
    return list(dict.fromkeys(values))


def _count_languages(rows: Iterable[Row]) -> int:
    return len({identify_language(row["language"]) for row in rows})


@dataclass(frozen=True)
class StudyView:
    """`analysis`, restricted to `selected_tasks` and `selected_probes` unless they are empty."""

    analysis: StudyAnalysis
    selected_tasks: Sequence[str] = ()
    selected_probes: Sequence[str] = ()

    def check_selection(self) -> None:
        """Raise a `UserError` if the study lacks a selected task or probe."""
        if not self.selected_tasks and not self.selected_probes:
            return
        summary = self.analysis.summary
        for task in self.selected_tasks:
            if task not in set(summary["task"]):
                raise make_unknown_name_error("task", task, list_distinct(summary["task"]))
        probes = list(filter(None, summary.loc[summary["task"].isin(self.tasks), "probe"]))
        choices = list_distinct([*probes, *(parse_noise_name(probe)[0] for probe in probes)])
        for probe in self.selected_probes:
            if probe not in choices:
                raise make_unknown_name_error("probe", probe, choices)

    @cached_property
    def names(self) -> dict[str, str]:
        """The display name of each corpus."""
        return name_corpora(self.analysis.results)

    @cached_property
    def tasks(self) -> list[str]:
        return list_distinct(self.selected_tasks or self.analysis.summary["task"])

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of the summary for `tasks`, on the study's first split."""
        summary = self.analysis.summary
        rows = list_rows(summary[summary["task"].isin(self.tasks)])
        return [row for row in rows if row["split"] == rows[0]["split"]]

    @property
    def split(self) -> str:
        return str(self.rows[0]["split"])

    @cached_property
    def curves(self) -> list[Row]:
        """The points of the selected noise curves, if the study has noise at several rates."""
        points = list_rows(self.analysis.noise_curves)
        if len({point["rate"] for point in points}) <= 2:
            return []
        return [
            point
            for point in points
            if point["task"] in self.tasks
            and point["split"] == self.split
            and self._is_selected(point["noise"])
        ]

    @cached_property
    def measures(self) -> list[Measure]:
        """The selected measures that are on no curve. Each model's lead probe comes first."""
        curve_probes = {point["probe"] for point in self.curves}
        measures_by_model: dict[tuple[str, ...], list[Measure]] = {}
        for name, table in self.analysis.measures.items():
            measure = Measure.from_rows(name, list_rows(table))
            if measure.channel == TEXT_CHANNEL and measure.probe in curve_probes:
                continue
            if measure.task in self.tasks and measure.rows[0]["split"] == self.split:
                model = measure.task, measure.variant, measure.channel
                measures_by_model.setdefault(model, []).append(measure)
        measures = [*self._order_by_probe(group) for group in measures_by_model.values()]
        baseline = self.analysis.results.manifest.baseline
        measures.sort(key=lambda measure: measure.variant != baseline)
        return sorted(measures, key=lambda measure: self.tasks.index(measure.task))

    def _is_selected(self, probe: str) -> bool:
        names = {probe, parse_noise_name(probe)[0]}
        return not self.selected_probes or not names.isdisjoint(self.selected_probes)

    def _order_by_probe(self, measures: list[Measure]) -> list[Measure]:
        probes = self.select_probes(measure.probe for measure in measures)
        return [measure for probe in probes for measure in measures if measure.probe == probe]

    def select_probes(self, available_probes: Iterable[str]) -> list[str]:
        """Return those of one model's `available_probes` that are shown, the lead probe first.

        By default they are `mean` or else the study's first, then the paper's or else the next,
        then the benefit. A study of one corpus has room for the other probes too.
        """
        probes = list(filter(self._is_selected, list_distinct(available_probes)))
        if self.selected_probes:
            order = {probe: index for index, probe in enumerate(self.selected_probes)}
            return sorted(probes, key=lambda probe: order.get(probe, len(order)))
        probes.sort(key=lambda probe: probe != _LEAD_PROBE)
        probes[1:] = sorted(probes[1:], key=lambda probe: probe != _PAPER_PROBE)
        if self.corpus_count == 1:
            return probes
        return probes[:2] + [probe for probe in probes[2:] if probe == BENEFIT_PROBE]

    @cached_property
    def corpus_count(self) -> int:
        return len({row["corpus"] for row in self.rows})

    @cached_property
    def has_trained_models(self) -> bool:
        """Whether the study trained its models, and did not take them from Hugging Face."""
        return any(record.training for record in self.analysis.results.records.values())

    def has_one_seed(self, rows: Iterable[Row]) -> bool:
        """Return whether each of `rows` is one run of a trained model, and so has no verdict."""
        return self.has_trained_models and all(row["seeds"] == 1 for row in rows)

    def get_change_terms(self, metric: str) -> glossary.ChangeTerms:
        """Return the words for a positive and for a negative influence on `metric`."""
        if metric in self.analysis.results.minimized_metrics:
            return glossary.ChangeTerms(worse="rise", better="fall")
        return glossary.ChangeTerms(worse="fall", better="rise")

    def describe_worsening(self) -> str:
        """Return the verb for a positive influence on any score of the study."""
        return "worsens" if self.analysis.results.minimized_metrics else "falls"

    def label_measure(self, measure: Measure) -> str:
        """Return the probe of `measure`, after the fields in which `measures` differ."""
        return join_labels([self.label_model(measure), measure.probe])

    def title_measure(self, measure: Measure) -> str:
        """Return `label_measure`, which starts with the task even if there is only one."""
        label = self.label_measure(measure)
        return label if label.startswith(measure.task) else join_labels([measure.task, label])

    def label_model(self, measure: Measure) -> str:
        """Return those of the task, variant and channel of `measure` that distinguish it."""
        labels = []
        peers = self.measures
        for field in "task", "variant", "channel":
            value = getattr(measure, field)
            if any(getattr(peer, field) != value for peer in peers):
                labels.append(value)
            peers = [peer for peer in peers if getattr(peer, field) == value]
        return join_labels(labels)

    def describe_model(self, task: str, variant: str) -> str:
        """Return a noun phrase for the model of `task`, with `variant` if there are several."""
        noun = glossary.get_model_noun(task)
        has_variants = len({row["variant"] for row in self.rows}) > 1
        if has_variants or not self.has_trained_models:
            return f"the {noun} “{variant}”"
        return f"the {noun}"

    def describe_corpus(self, corpus: str) -> str:
        """Return a phrase for `corpus`, such as `in Danish`."""
        name = self.names[corpus]
        if name == corpus:
            return f"on “{corpus}”"
        is_parallel = corpus in list_directions(self.analysis.results)
        return f"in translation from {name}" if is_parallel else f"in {name}"

    def count_corpora(self, corpora: Iterable[str]) -> str:
        """Return the number of distinct `corpora`, as languages if no two share a language."""
        corpora = set(corpora)
        language_count = _count_languages(row for row in self.rows if row["corpus"] in corpora)
        if language_count == len(corpora) and not any(map(glossary.is_translation, self.tasks)):
            return format_count(len(corpora), "language")
        return "1 corpus" if len(corpora) == 1 else f"{len(corpora)} corpora"

    def describe_seeds(self) -> str:
        """Return the number of seeds, or its range."""
        counts = sorted({row["seeds"] for row in self.rows})
        largest = format_count(counts[-1], "seed")
        return largest if len(counts) == 1 else f"{counts[0]} to {largest}"

    def describe_coverage(self) -> str:
        """Return the sources of variance that an interval for one corpus covers."""
        if any(row["seeds"] > 1 for row in self.rows):
            return f"{self.describe_seeds()} and the test sentences"
        return "the test sentences"

    def list_scope(self) -> list[str]:
        """Return short phrases for the data, the models and the seeds of the study."""
        if not self.rows:
            return []
        names = list_distinct(self.names[row["corpus"]] for row in self.rows)
        directions_by_corpus = list_directions(self.analysis.results)
        if directions := list_distinct(chain.from_iterable(directions_by_corpus.values())):
            data = join_names(directions, 3)
        elif len(names) <= 3:
            data = join_names(names)
        else:
            data = format_count(_count_languages(self.rows), "language")
        nouns = join_names(list(map(glossary.get_model_noun, self.tasks)))
        return [data, nouns, self.describe_seeds() if self.has_trained_models else "pretrained"]

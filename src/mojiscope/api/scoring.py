"""Scores of models and of system output files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from mojiscope.api.in_memory import CorpusSource, create_data_files
from mojiscope.api.result import Result, ResultList, replace_non_finite
from mojiscope.api.scored_files import ScoredFiles
from mojiscope.api.settings import resolve_settings
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.errors import UserError
from mojiscope.metrics.metric import SentenceStatistics, resample_scores
from mojiscope.reports.formatted_table import FormattedTable, format_p_value
from mojiscope.settings.base import Settings
from mojiscope.settings.overrides import combine_overrides
from mojiscope.stats.bootstrap import Interval, compute_percentile_interval
from mojiscope.stats.seeds import RunSample, estimate_difference, estimate_mean
from mojiscope.tasks.registry import get_task
from mojiscope.tasks.task import Task

type _RunStatistics = list[SentenceStatistics]
"""Each metric of one output, the main one first."""


@dataclass(frozen=True)
class Evaluation(Result):
    """One system on one test set."""

    metric: str
    score: float
    interval: Interval
    """95%, over the test set, and over the runs if there are several."""
    scores: dict[str, float]
    signature: str
    signatures: dict[str, str]
    sentences: int
    overlap: int | None = None
    """How many of the sentences were also in the training data, where that is known."""
    system: str | None = None
    p_value: float | None = None
    """Two-sided, of `difference`."""
    difference: float | None = None
    """`score` minus that of the first system."""
    difference_interval: Interval | None = None
    """95%. It excludes 0 exactly when `p_value` is below 0.05."""
    run_count: int = 1
    """The number of outputs that `score` and `scores` are averaged over."""
    resampled: str = ""
    """What the intervals resample, such as `500 test sentences`."""

    @classmethod
    def from_statistics(
        cls,
        statistics: Sequence[SentenceStatistics],
        model_signature: str = "",
        overlap: int | None = None,
    ) -> Evaluation:
        """Summarize `statistics`, which has one entry per metric, the main one first."""
        main = statistics[0]
        (sample,) = resample_scores([main])
        return cls(
            metric=main.metric,
            score=main.score,
            interval=compute_percentile_interval(sample.resampled[0], sample.units),
            scores={entry.metric: entry.score for entry in statistics},
            signature="|".join(filter(None, [main.signature, model_signature])),
            signatures={entry.metric: entry.signature for entry in statistics},
            sentences=len(main.counts),
            overlap=overlap,
            resampled=sample.units.describe(),
        )

    def get_tables(self) -> list[FormattedTable]:
        rows = (
            [name, score, self.interval if name == self.metric else None, self.signatures[name]]
            for name, score in self.scores.items()
        )
        model_signature = self.signature.removeprefix(self.signatures[self.metric]).lstrip("|")
        note = f"The interval covers the {self.resampled} only. {model_signature}"
        header = ["metric", "score", "95% interval", "signature"]
        return [FormattedTable.from_values("", header, rows, note)]


def _choose_scoring_settings(
    task: Task[Any, Any], changes: dict[str, Any], read_options: ReadOptions, tokenize: str | None
) -> Settings:
    """Apply `changes` and `tokenize`, and refuse each option that scoring `task` would ignore."""
    scoring_keys = task.presets["default"].SCORING
    if "tokenize" not in scoring_keys:  # only a task on parallel text has a tokenizer
        keywords = {"pair": read_options.pair, "spaced": read_options.spaced, "tokenize": tokenize}
        for name, value in keywords.items():
            if value:
                raise UserError(
                    f"`{name}=` is for translators, and has no effect on a {task.name}."
                )
    changes = combine_overrides(changes)
    if tokenize is not None:
        changes = combine_overrides(changes, {"tokenize": tokenize})
    settings = resolve_settings(task, changes)
    for key in changes:
        if key not in scoring_keys:
            raise UserError(
                f"The setting {key} does not affect a {task.name}'s score. "
                f"These do: {', '.join(scoring_keys)}."
            )
    return settings


def _check_standard_input(gold: str | Path, systems: Sequence[str | Path]) -> None:
    """Refuse to read standard input twice. The `gold` file is read once for each of `systems`."""
    sources = [source for system in systems for source in (gold, system)]
    if sum(str(source) in ("-", "/dev/stdin") for source in sources) > 1:
        raise UserError(
            "Standard input can be read only once: as one system, or as the gold file of one "
            "system. Give the others as files."
        )


def score(
    task: str,
    gold: CorpusSource,
    *systems: Any,
    settings: dict[str, Any] | None = None,
    pair: str | None = None,
    encoding: str = "utf-8",
    system_encoding: str | None = None,
    spaced: bool = False,
    tokenize: str | None = None,
) -> ResultList[Evaluation]:
    """Score each of `systems` against `gold`, and test it against the first system.

    A system is an output file, or a directory with one output file for each training seed.
    In memory, it is the list that `predict` returns, or a dictionary with one for each seed.
    `encoding` is that of `gold`; the systems' files are UTF-8 unless `system_encoding` is given.
    `tokenize` names BLEU's tokenizer, which by default follows the target language.
    """
    if not systems:
        raise UserError("score needs at least one system's file after the gold file.")
    resolved_task = get_task(task)
    gold_options = ReadOptions(encoding, pair, spaced)
    system_options = replace(
        gold_options, encoding=system_encoding or "utf-8", encoding_option="`system_encoding=`"
    )
    resolved_settings = _choose_scoring_settings(
        resolved_task, settings or {}, gold_options, tokenize
    )

    def score_output(gold_path: str | Path, output: str | Path) -> _RunStatistics:
        targets, predictions = resolved_task.read_aligned_outputs(
            gold_path, output, (gold_options, system_options), resolved_settings
        )
        return list(resolved_task.compute_metrics(targets, predictions, resolved_settings))

    names = [
        str(system) if isinstance(system, str | Path) else f"system {number}"
        for number, system in enumerate(systems, 1)
    ]
    with create_data_files() as files:
        scored_files = ScoredFiles(files, resolved_task, resolved_settings, gold, gold_options)
        gold_path = scored_files.gold_path
        system_outputs = list(map(scored_files.list_outputs, systems, names, strict=True))
        _check_standard_input(gold_path, [*outputs for outputs in system_outputs])
        system_runs = [
            [score_output(gold_path, path) for path in paths] for paths in system_outputs
        ]
    evaluations = _compare_systems(names, system_runs)
    table = _build_comparison_table(evaluations)
    return ResultList(evaluations, table, replace_non_finite(list(map(asdict, evaluations))))


def _compare_systems(
    systems: Sequence[str | Path], system_runs: list[list[_RunStatistics]]
) -> list[Evaluation]:
    """Evaluate each of `systems`, and test its main metric against that of the first."""
    main_statistics = [[run[0] for run in runs] for runs in system_runs]
    if len({len(run.counts) for runs in main_statistics for run in runs}) > 1:
        raise UserError("The systems' files have different numbers of lines.")
    samples = resample_scores(*main_statistics)
    evaluations: list[Evaluation] = []
    for system, runs, sample in zip(systems, system_runs, samples, strict=True):
        evaluation = replace(_average_runs(runs, sample), system=str(system))
        if evaluations:
            estimate = estimate_difference(sample, samples[0])
            evaluation = replace(
                evaluation,
                difference=estimate.value,
                difference_interval=estimate.interval,
                p_value=estimate.p_value,
            )
        evaluations.append(evaluation)
    return evaluations


def _average_runs(runs: list[_RunStatistics], sample: RunSample) -> Evaluation:
    """Average the metrics that all `runs` of a system have. `sample` has their main scores."""
    evaluation = Evaluation.from_statistics(runs[0])
    if len(runs) == 1:
        return evaluation
    run_scores = [{entry.metric: entry.score for entry in run} for run in runs]
    shared_metrics = [name for name in evaluation.scores if all(name in run for run in run_scores)]
    mean_scores = {name: fmean(run[name] for run in run_scores) for name in shared_metrics}
    return replace(
        evaluation,
        score=mean_scores[evaluation.metric],
        interval=estimate_mean(sample).interval,
        scores=mean_scores,
        run_count=len(runs),
    )


def _build_comparison_table(evaluations: list[Evaluation]) -> FormattedTable:
    main_metric, *other_metrics = dict.fromkeys(*evaluation.scores for evaluation in evaluations)
    has_several_runs = any(evaluation.run_count > 1 for evaluation in evaluations)
    header = ["system", main_metric, "95% interval"]
    if has_several_runs:
        header.append("runs")
    if len(evaluations) > 1:
        header += ["difference", "95% interval", "p"]
    rows = []
    for evaluation in evaluations:
        row: list[object] = [evaluation.system, evaluation.score, evaluation.interval]
        if has_several_runs:
            row.append(evaluation.run_count)
        if len(evaluations) > 1:
            difference = None if evaluation.difference is None else f"{evaluation.difference:+z.2f}"
            row += [difference, evaluation.difference_interval, format_p_value(evaluation.p_value)]
        rows.append([*row, *map(evaluation.scores.get, other_metrics)])
    signatures = "  ".join(evaluations[0].signatures.values())
    note = f"{_describe_coverage(evaluations)} {signatures}"
    return FormattedTable.from_values("", [*header, *other_metrics], rows, note)


def _describe_coverage(evaluations: list[Evaluation]) -> str:
    """Describe the sources of variance that the intervals of `evaluations` cover."""
    single_runs = [
        str(evaluation.system) for evaluation in evaluations if evaluation.run_count == 1
    ]
    text = f"Intervals cover the {evaluations[0].resampled}"
    if not single_runs:
        text += " and the runs."
    elif len(single_runs) < len(evaluations):
        text += f" and the runs, but not another run of {', '.join(single_runs)}."
    else:
        text += " only, and not training with another seed."
    if len(evaluations) > 1:
        text += " Differences are from the first system, and p is not corrected for multiple tests."
    return text

"""The influence of a channel on one model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

lazy import pandas as pd

from mojiscope.analysis.noise_curves import (
    CURVE_COLUMNS,
    NoiseMeasurement,
    NoisePoint,
    compute_curves,
)
from mojiscope.api.in_memory import CorpusSource, create_data_files, read_split
from mojiscope.api.loading import is_transformers_model, load
from mojiscope.api.model import Model
from mojiscope.api.result import Result
from mojiscope.api.settings import resolve_settings
from mojiscope.arguments import ensure_list
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import TEXT_CHANNEL, Example
from mojiscope.data.vocabulary import build_text_vocabulary
from mojiscope.errors import UserError
from mojiscope.pretrained.classifier_source import HUB_PREFIX
from mojiscope.probing.adapters import FunctionAdapter, ModuleHookAdapter
from mojiscope.probing.breakdown import compare_breakdowns
from mojiscope.probing.influence import ProbeResult
from mojiscope.probing.probes import (
    DEFAULT_DRAW_COUNT,
    TEXT_DEFAULT_PROBES,
    Probe,
    Rewrite,
    check_probe_compatibility,
    resolve_probe,
    resolve_probes,
    select_channel,
)
from mojiscope.probing.runner import ProbeRunner, ProbeTarget
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.noise_table import TEXT_CAUTION, build_noise_table
from mojiscope.settings.overrides import combine_overrides
from mojiscope.tasks.registry import get_task
from mojiscope.tasks.task import Task


@dataclass(frozen=True)
class Influence(Result):
    """A model's baseline score, and the result of each probe of one channel."""

    metric: str
    score: float
    channel: str
    probes: dict[str, ProbeResult]
    signature: str
    interval_covers: str = "test sentences only"
    noise: dict[str, list[NoisePoint]] = field(default_factory=dict)
    """The curve of each kind of noise among `probes`. Noise rewrites `text`, not `channel`."""

    @property
    def curves(self) -> pd.DataFrame:
        """The points of `noise`: one row for each kind of noise and each rate, from 0."""
        rows = [
            {"metric": self.metric, "noise": name, **asdict(point)}
            for name, points in self.noise.items()
            for point in points
        ]
        return pd.DataFrame(rows, columns=CURVE_COLUMNS)

    def _get_channel(self, probe_name: str) -> str:
        noise_probes = {point.probe for points in self.noise.values() for point in points}
        return TEXT_CHANNEL if probe_name in noise_probes else self.channel

    def get_tables(self) -> list[FormattedTable]:
        header = ["probe", self.metric, "probed", "influence", "95% interval"]
        rows_by_channel: dict[str, list[list[Any]]] = {}
        for name, result in self.probes.items():
            rows = rows_by_channel.setdefault(self._get_channel(name), [])
            rows.append([name, self.score, result.score, result.influence, result.interval])
        note = (
            "The interval covers test sentences only, not training with another seed. A "
            "study covers both."
        )
        tables = []
        for channel, rows in rows_by_channel.items():
            channel_note = f"{note} {TEXT_CAUTION}" if channel == TEXT_CHANNEL else note
            title = f"Influence of {channel}"
            tables.append(FormattedTable.from_values(title, header, rows, channel_note))
        if self.noise:
            tables.append(build_noise_table(self.curves))
        first_result = next(iter(self.probes.values()))
        breakdowns = [*self._build_breakdown_tables(name) for name in first_result.breakdowns]
        return [*tables, *breakdowns]

    def _build_breakdown_tables(self, breakdown: str) -> list[FormattedTable]:
        """Return a table for each metric of `breakdown`."""
        rows_by_header: dict[tuple[str, str], list[list[Any]]] = {}
        for name, result in self.probes.items():
            for group in result.breakdowns[breakdown]:
                figures = group.score, group.probed_score, group.influence, group.contribution
                rows = rows_by_header.setdefault((group.unit, group.metric), [])
                rows.append([name, group.name, group.size, *figures])
        tables = []
        for (unit, metric), rows in rows_by_header.items():
            header = ["probe", breakdown, unit, metric, "probed", "influence", "contribution"]
            tables.append(FormattedTable.from_values(f"By {breakdown}", header, rows))
        return tables

    def to_frame(self) -> pd.DataFrame:
        """Return one row per probe."""
        label_columns = ["channel", "probe", "metric"]
        figure_columns = ["score", "probed_score", "influence", "low", "high"]
        rows = []
        for name, result in self.probes.items():
            figures = self.score, result.score, result.influence, *result.interval
            rows.append([self._get_channel(name), name, self.metric, *figures])
        return pd.DataFrame(rows, columns=label_columns + figure_columns)


@dataclass(frozen=True)
class _Experiment:
    """A model or a user's function, with the examples to probe it on."""

    target: ProbeTarget
    task: Task[Any, Any]
    examples: list[Example[Any]]
    signature: str


def influence(
    model: Model | str | Path | Callable[..., Any],
    corpus: CorpusSource,
    *,
    split: str = "test",
    channel: str | None = None,
    probes: Sequence[str | Rewrite] | str | None = None,
    by: Sequence[str] | str = (),
    draws: int = DEFAULT_DRAW_COUNT,
    seed: int = 0,
    task: str | None = None,
    train: CorpusSource | None = None,
    module: Any = None,
    column: str | None = None,
    pair: str | None = None,
    encoding: str = "utf-8",
    spaced: bool = False,
    tokenize: str | None = None,
    **load_options: Any,
) -> Influence:
    """Probe one `channel` of `model`, on one `split` of `corpus`.

    `model` is a `Model`, what `load` takes, or with `task`, any function `fn(words, spellings)`.
    With `module`, the character submodule of a PyTorch model, it is `fn(sentences)`. `train` names
    a function's training data, and defaults to `corpus`. `by` names breakdowns, and `tokenize`
    BLEU's tokenizer. `load_options` are the keywords of `load`; a function takes `settings` only.
    """
    read_options = ReadOptions(encoding, pair, spaced)
    requested_probes = resolve_probes(ensure_list(probes or ()))
    if draws < 1:
        raise UserError(f"`draws=` must be at least 1, not {draws}.")
    if is_transformers_model(model) or str(model).startswith(HUB_PREFIX):
        load_options["task"] = task
        if column:
            load_options["column"] = column
    if is_transformers_model(model) or isinstance(model, str | Path):
        model = load(model, **load_options)
        load_options = {}
    if isinstance(model, Model):
        _reject_load_options(load_options)
        _reject_function_options(model, task=task, column=column, train=train, module=module)
        experiment = _prepare_model(model.with_tokenizer(tokenize), corpus, split, read_options)
    else:
        settings = load_options.pop("settings", None) or {}
        _reject_load_options(load_options)
        keywords = {"column": column, "tokenize": tokenize}
        given_keywords = {key: value for key, value in keywords.items() if value}
        overrides = combine_overrides(settings, given_keywords)
        experiment = _prepare_function(
            model, task, module, overrides, corpus, split, train, read_options
        )
    channel, selected_probes = _select_probes(experiment, channel, requested_probes)
    breakdowns = experiment.target.breakdowns
    breakdown_names = ensure_list(by) or [
        name for name in breakdowns if breakdowns[name].is_default
    ]
    return _run_probes(experiment, channel, selected_probes, breakdown_names, draws, seed)


def _select_probes(
    experiment: _Experiment, channel: str | None, probes: list[Probe]
) -> tuple[str, list[Probe]]:
    """Return `channel` and `probes`, or the task's defaults, and check that they are compatible."""
    target = experiment.target
    default_channels, default_probe_names = experiment.task.get_default_probes(target.channels)
    if target.channels.get(TEXT_CHANNEL) == "text":
        default_channels = [TEXT_CHANNEL]
        default_probe_names = list(TEXT_DEFAULT_PROBES)
    if probes and all(probe.rate is not None for probe in probes):
        channel = channel or TEXT_CHANNEL
        check_probe_compatibility(target.channels, channel, probes[0])
    channel = channel or next(iter(default_channels), "chars")
    if not probes:
        default_probes = map(resolve_probe, default_probe_names)
        probes = [probe for probe in default_probes if probe.rewrite or target.has_vectors]
    for probe in probes:
        check_probe_compatibility(target.channels, select_channel(probe, channel), probe)
    return channel, probes


def _run_probes(
    experiment: _Experiment,
    channel: str,
    probes: list[Probe],
    breakdown_names: list[str],
    draw_count: int,
    seed: int,
) -> Influence:
    runner = ProbeRunner(experiment.target, experiment.examples, breakdown_names)
    baseline = runner.baseline
    for name in breakdown_names:
        if name not in baseline.breakdowns:
            raise UserError(f"The breakdown {name} does not apply to the metric {baseline.metric}.")
    results = {}
    measurements = []
    for probe in probes:
        probed = runner.run_probe(select_channel(probe, channel), probe, draw_count, seed)
        if probe.rate is not None:
            changed_words = runner.noise_sampler.compute_changed_percentage(probe)
            measurements.append(NoiseMeasurement(probe.name, changed_words, [probed]))
        breakdowns = compare_breakdowns(baseline, probed)
        results[probe.name] = ProbeResult.from_statistics(baseline, probed, breakdowns)
    signature = f"{baseline.signature}|{experiment.signature}"
    curves = compute_curves([baseline], measurements)
    return Influence(baseline.metric, baseline.score, channel, results, signature, noise=curves)


def _reject_load_options(load_options: dict[str, Any]) -> None:
    if load_options:
        names = ", ".join(sorted(load_options))
        raise UserError(f"{names}: only a model's directory takes the keywords of load.")


def _reject_function_options(model: Model, **options: Any) -> None:
    """Refuse the `options` that describe a user's function, unless `model` has the same value."""
    model_values = {"task": model.task, "column": getattr(model.settings, "column", None)}
    for name, value in options.items():
        if value is not None and not (name in model_values and value == model_values[name]):
            raise UserError(
                f"`{name}=` describes your own function, and does not apply to this {model.task}. "
                "Leave it out."
            )


def _prepare_model(
    model: Model, corpus: CorpusSource, split: str, read_options: ReadOptions
) -> _Experiment:
    predictor = model.predictor
    examples = model.read_test_examples(corpus, split, read_options)
    return _Experiment(predictor, predictor.task, examples, model.signature)


def _prepare_function(
    function: Callable[..., Any],
    task_name: str | None,
    module: Any,
    overrides: dict[str, Any],
    corpus: CorpusSource,
    split: str,
    train: CorpusSource | None,
    read_options: ReadOptions,
) -> _Experiment:
    """Adapt a user's `function`, with the vocabulary of `train`, or else of `corpus`."""
    if task_name is None or not callable(function):
        raise UserError(
            'To probe your own model, give a function and its task, as in task="tagger".'
        )
    task = get_task(task_name)
    settings = resolve_settings(task, overrides)
    with create_data_files() as files:
        path = files.write_corpus(corpus, task.get_record_format(settings, read_options.pair))
        test_corpus = task.open_corpus(path, read_options)
        examples = task.read_examples(test_corpus, split, settings, training=False)
        train_examples = examples
        if train is None and "train" in test_corpus.splits:
            train_examples = task.read_examples(test_corpus, "train", settings, training=False)
    if train is not None:
        train_examples = read_split(task, train, "train", settings, read_options)
    vocabulary = build_text_vocabulary([text for text, _ in train_examples], settings, 0)
    if module is None:
        adapter = FunctionAdapter(function, task, settings, vocabulary)
    else:
        adapter = ModuleHookAdapter(function, task, settings, vocabulary, module)
    return _Experiment(adapter, task, examples, "model:function")

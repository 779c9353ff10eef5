"""Inspection of corpora, without a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mojiscope.api.result import ResultList
from mojiscope.errors import UserError
from mojiscope.logging import log
from mojiscope.reports.formatted_table import FormattedTable
lazy from mojiscope.api.in_memory import CorpusSource, create_data_files, read_split
lazy from mojiscope.api.settings import resolve_settings
lazy from mojiscope.corpora.collection import open_corpora
lazy from mojiscope.corpora.corpus import ReadOptions
lazy from mojiscope.corpora.description import Description
lazy from mojiscope.corpora.downloads import (
    expand_corpus_name,
    fetch_corpus,
    find_named_pair,
    get_licence,
)
lazy from mojiscope.corpora.examples import get_cluster
lazy from mojiscope.corpora.in_memory import Record
lazy from mojiscope.corpora.parallel_description import describe_parallel
lazy from mojiscope.tasks.registry import TASKS, get_default_task_name, get_task
lazy from mojiscope.tasks.task import Task

_DESCRIPTION_HEADERS = {
    "corpus": "corpus",
    "sentences": "sentences",
    "words": "words",
    "mean_word_length": "mean word length",
    "syntactic_word_length": "syntactic",
    "grapheme_length": "graphemes",
    "decomposed_length": "decomposed",
    "type_token_ratio": "TTR",
    "character_entropy": "entropy",
    "morphological_richness": "forms/lemma",
    "features_per_word": "features",
    "script": "script",
}
_DESCRIPTION_NOTE = (
    "Mean word length is the paper's. The other three leave out multiword tokens and "
    "all punctuation. TTR (types per token) and forms/lemma are expected values in 1,000 words. "
    "Entropy is in bits a character, and features are items of FEATS a word."
)


def describe(
    *corpora: CorpusSource,
    task: str | None = None,
    pair: str | None = None,
    encoding: str = "utf-8",
    spaced: bool = False,
    settings: dict[str, Any] | None = None,
) -> ResultList[Description]:
    """Return the size, script, word length, diversity and morphology of each of `corpora`.

    They are read as `task` reads them, with the columns that `settings` choose. Without `task`,
    they are parallel text if `pair` is given, and else the first task that can read them does so.
    Parallel text has one description for each side.
    """
    has_language_pair = bool(pair) or any(map(find_named_pair, corpora))
    resolved_task = get_task(task or get_default_task_name(has_language_pair=has_language_pair))
    options = ReadOptions(encoding, pair, spaced)
    overrides = settings or {}
    read_settings = resolve_settings(resolved_task, overrides if task else {})
    with create_data_files() as files:
        paths = files.write_corpora(corpora, resolved_task.get_record_format(read_settings, pair))
        describe_as = partial(_describe_corpora, paths, options, overrides)
        try:
            descriptions = describe_as(resolved_task)
        except UserError:
            can_retry = not (task or has_language_pair) and "-" not in map(str, paths)
            descriptions = _describe_as_other_task(describe_as, resolved_task) if can_retry else []
            if not descriptions:
                raise
    headers = dict(_DESCRIPTION_HEADERS)
    if resolved_task.reads_parallel_text:
        headers = {"corpus": "corpus", "language": "language"} | headers
    records = [description.model_dump() for description in descriptions]
    keys = [key for key in headers if any(record[key] is not None for record in records)]
    rows = [[record[key] for key in keys] for record in records]
    table = FormattedTable.from_values("", [headers[key] for key in keys], rows, _DESCRIPTION_NOTE)
    return ResultList(descriptions, table, records)


def _describe_corpora(
    sources: Sequence[str | Path],
    options: ReadOptions,
    overrides: dict[str, Any],
    task: Task[Any, Any],
) -> list[Description]:
    settings = resolve_settings(task, overrides)
    descriptions: list[Description] = []
    for corpus in open_corpora(sources, lambda source: task.open_corpus(source, options)):
        if task.reads_parallel_text:
            descriptions += describe_parallel(corpus)
        elif description := task.describe_corpus(corpus, settings):
            descriptions.append(description)
        else:
            raise UserError(f"The task {task.name} gives no statistics of {corpus.name}.")
    return descriptions


def _describe_as_other_task(
    describe_as: Callable[[Task[Any, Any]], list[Description]], failed_task: Task[Any, Any]
) -> list[Description]:
    """Return the result of `describe_as` for the first built-in task that succeeds, or []."""
    for task in TASKS.built_in.values():
        if task is failed_task or task.reads_parallel_text:
            continue
        with suppress(UserError):
            descriptions = describe_as(task)
            log.info("Read with `task=%s`.", task.name)
            return descriptions
    return []


def read(
    task: str,
    corpus: CorpusSource,
    split: str = "train",
    *,
    pair: str | None = None,
    encoding: str = "utf-8",
    settings: dict[str, Any] | None = None,
) -> list[tuple[Any, Any]]:
    """Return `split` as (sentence, gold target), each in the form that `Model.predict` uses.

    `settings` changes how it is read, as `column` and `attach_roots` do.
    """
    resolved_task = get_task(task)
    resolved_settings = resolve_settings(resolved_task, settings or {})
    options = ReadOptions(encoding, pair)
    examples = read_split(resolved_task, corpus, split, resolved_settings, options)
    format_target = resolved_task.format_prediction
    return [
        Record.create(
            text.tokens if text.raw is None else text.raw,
            format_target(target),
            get_cluster(target),
        )
        for text, target in examples
    ]


def fetch(*names: str) -> ResultList[Path]:
    """Download the corpora `names`, such as `ud:2.0/hu`, and return their cache directories."""
    directories = {}
    for requested_name in names:
        for name in expand_corpus_name(requested_name):
            directories[name] = fetch_corpus(name)
    records = [
        {"name": name, "licence": get_licence(name, directory), "folder": str(directory)}
        for name, directory in directories.items()
    ]
    header = ["name", "licence", "folder"]
    table = FormattedTable.from_values("", header, map(dict.values, records))
    return ResultList(directories.values(), table, records)

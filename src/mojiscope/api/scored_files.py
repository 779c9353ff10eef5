"""The gold file and the output files that `score` reads, from paths or from data in memory."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from mojiscope.api.in_memory import CorpusSource, DataFiles, parse_records, read_split
from mojiscope.api.system_outputs import list_outputs
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.in_memory import Record, list_items
from mojiscope.errors import UserError
from mojiscope.settings.base import Settings
from mojiscope.tasks.record_format import RecordFormat
from mojiscope.tasks.task import Task

_ADVICE = "Give a path, the list that predict returns, or a dictionary of such lists by seed."


class ScoredFiles:
    """Locates `gold` and the systems of `task`. Data in memory is written with `files`."""

    def __init__(
        self,
        files: DataFiles,
        task: Task[Any, Any],
        settings: Settings,
        gold: CorpusSource,
        options: ReadOptions,
    ) -> None:
        self._files = files
        self._task = task
        self._settings = settings
        self._options = options
        self._record_format = task.get_record_format(settings, options.pair)
        self.gold_path = self._write_gold(gold)

    def _write_gold(self, gold: CorpusSource) -> str | Path:
        """Return the path of `gold`: a corpus, or a list of labels or references."""
        if isinstance(gold, str | Path | Mapping):
            return self._files.write_corpus(gold, self._record_format, "gold data")
        description = "the gold data"
        items = _list_answers(gold, description)
        if self._record_format.has_scalar_answers and all(map(_is_scalar, items)):
            return self._write_scalars(items, description)
        records = parse_records(items, self._record_format, description)
        return self._write_records(records, self._record_format, description)

    def list_outputs(self, system: Any, name: str) -> list[str | Path]:
        """Return the output file of each run of `system`, which errors call `name`."""
        if isinstance(system, str | Path):
            return list_outputs(system, self.gold_path)
        if _has_runs(system):
            return [self._write_output(system[seed], f"run {seed} of {name}") for seed in system]
        return [self._write_output(system, name)]

    def _write_output(self, output: Any, description: str) -> Path:
        answers = _list_answers(output, description)
        output_format = self._record_format.get_output_format()
        if all(map(_has_sentence, answers)):
            records = parse_records(answers, output_format, description)
            return self._write_records(records, output_format, description)
        if output_format.has_scalar_answers:
            return self._write_scalars(answers, description)
        if len(answers) != len(self._gold_sentences):
            raise UserError(
                f"There are {len(self._gold_sentences):,} gold sentences, and "
                f"{len(answers):,} answers in {description}. {_ADVICE}"
            )
        records = list(map(Record.create, self._gold_sentences, answers, strict=True))
        return self._write_records(records, output_format, description)

    def _write_records(
        self, records: list[Record], record_format: RecordFormat[Any], description: str
    ) -> Path:
        if record_format.has_scalar_answers and not record_format.has_scored_sentences:
            return self._write_scalars([answer for _, answer in records], description)
        return self._files.write_records(records, record_format, description)

    def _write_scalars(self, answers: list[Any], description: str) -> Path:
        for number, answer in enumerate(answers, 1):
            if not _is_scalar(answer):
                raise UserError(
                    f"In {description}, answer {number:,} is {answer!r:.60}, and not a string or "
                    f"a number. {_ADVICE}"
                )
        return self._files.write_lines(answers, description)

    @cached_property
    def _gold_sentences(self) -> list[Any]:
        examples = read_split(self._task, self.gold_path, "test", self._settings, self._options)
        return [text.tokens for text, _ in examples]


def _has_runs(system: Any) -> bool:
    """Return whether `system` is a dictionary by seed. In one of columns, a key has no number."""
    if not isinstance(system, Mapping) or not system:
        return False
    return all(any(map(str.isdigit, str(key))) for key in system)


def _list_answers(data: Any, description: str) -> list[Any]:
    try:
        return list_items(data)
    except UserError as error:
        raise UserError(f"Cannot read {description}: {error} {_ADVICE}") from None


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _has_sentence(item: Any) -> bool:
    """Return whether `item` is a table's row or a pair with its words, and not a bare answer."""
    match item:
        case {"heads": _, "relations": _} if len(item) == 2:
            return False
        case Record() | dict() | [[str(), *_], _]:
            return True
    return False

"""The registry of tasks."""

from typing import Any

from mojiscope.errors import UserError
from mojiscope.registry import Registry
from mojiscope.tasks.classifier.task import ClassifierTask
from mojiscope.tasks.ner.task import NerTask
from mojiscope.tasks.parser.task import ParserTask
from mojiscope.tasks.pipeline.task import PipelineTask
from mojiscope.tasks.tagger.task import TaggerTask
from mojiscope.tasks.task import Task
from mojiscope.tasks.translator.task import TranslatorTask


def _adapt_task(name: str, value: Any) -> Task[Any, Any]:
    """Instantiate the `Task` class `value`, under the `name` of its entry point."""
    if not (isinstance(value, type) and issubclass(value, Task)):
        raise TypeError("expected a subclass of mojiscope.tasks.task.Task")
    task: Task[Any, Any] = value()
    task.name = name
    return task


_BUILT_IN_TASKS: list[Task[Any, Any]] = [
    TaggerTask(),
    ParserTask(),
    TranslatorTask(),
    NerTask(),
    ClassifierTask(),
    PipelineTask(),
]
TASKS = Registry("task", {task.name: task for task in _BUILT_IN_TASKS}, _adapt_task)


def get_task(name: str) -> Task[Any, Any]:
    """Return the task `name`, or raise a `UserError` that lists the tasks."""
    if not isinstance(name, str):
        raise UserError('The task is a name and the first argument, as in train("tagger", data).')
    return TASKS.resolve(name)


def get_default_task_name(*, has_language_pair: bool) -> str:
    """Return the task of a study that specifies none, given whether it `has_language_pair`."""
    return TranslatorTask.name if has_language_pair else TaggerTask.name

"""Help texts that list the entries of the registries, computed only when they are shown."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from mojiscope.errors import UserError
from mojiscope.logging import log
lazy from mojiscope.chars.registry import FEATURES
lazy from mojiscope.metrics.registry import METRICS
lazy from mojiscope.probing.probes import PROBES
lazy from mojiscope.tasks.registry import TASKS
lazy from mojiscope.tasks.task import Task


def _format_choices(names: Iterable[str]) -> str:
    return f"One of: {', '.join(names)}."


def _load_tasks() -> Iterator[Task[Any, Any]]:
    """Yield each registered task, and log those that cannot be loaded."""
    for name in TASKS:
        try:
            yield TASKS[name]
        except UserError as error:
            log.warning("%s", error)


def _describe_presets() -> str:
    entries = [f"{task.name}: {', '.join(task.presets)}" for task in _load_tasks()]
    return f"For {'; '.join(entries)}."


def _describe_metrics() -> str:
    names = []
    for task in _load_tasks():
        names += [metric.name for metric in task.get_metrics(task.presets["default"])]
    names += [name for name in METRICS if name not in METRICS.built_in]
    return f"The setting metric takes: {', '.join(dict.fromkeys(names))}."


def _describe_breakdowns() -> str:
    names = [*task.get_breakdowns(task.presets["default"]) for task in _load_tasks()]
    return _format_choices(dict.fromkeys(names))


_HELP_SUFFIXES: dict[str, Callable[[], str]] = {
    "task": lambda: _format_choices(TASKS),
    "tasks": lambda: _format_choices(TASKS),
    "preset": _describe_presets,
    "probes": lambda: _format_choices(PROBES),
    "features": lambda: _format_choices(FEATURES),
    "by": _describe_breakdowns,
    "assignments": _describe_metrics,
}
"""For the name of a command's parameter, the function that lists its choices."""


class RegistryHelpCommand(TyperCommand):
    """A command that appends the registered choices to the help of its parameters."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            describe_choices = _HELP_SUFFIXES.get(parameter.name or "")
            if describe_choices and isinstance(parameter, TyperArgument | TyperOption):
                parameter.help = f"{parameter.help} {describe_choices()}"
        super().format_help(ctx, formatter)

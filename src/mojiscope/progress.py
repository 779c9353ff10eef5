"""Progress bars, on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from mojiscope.logging import log

type ProgressCallback = Callable[[float, str], None]
"""Takes the fraction of the work that is done, and a short status."""


@contextmanager
def show_progress(label: str) -> Iterator[ProgressCallback]:
    """Draw a bar named `label` with the remaining time, and yield its update function.

    It is drawn only on a terminal, and not while logging is suppressed.
    """
    console = Console(stderr=True)
    if not (console.is_terminal and log.isEnabledFor(logging.WARNING)):
        yield lambda fraction, status: None
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeRemainingColumn(compact=True),
        "left",
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=3600,
    ) as progress:
        task_id = progress.add_task(label, total=1, status="")
        yield lambda fraction, status: progress.update(task_id, completed=fraction, status=status)

"""The `mojiscope` command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer
from typer.core import TyperGroup

from mojiscope.cli import correlation, data, models, studies
from mojiscope.cli.flags import FlagRewriter
from mojiscope.cli.help import RegistryHelpCommand
from mojiscope.cli.output import configure_logging
from mojiscope.errors import Failure, UserError
from mojiscope.logging import log
from mojiscope.version import __version__

app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
_COMMANDS_BY_PANEL: dict[str, dict[str, Callable[..., None]]] = {
    "Studies": {
        "demo": studies.run_demo,
        "study": studies.run_study,
        "report": studies.write_report,
        "seeds": studies.estimate_seeds,
        "correlate": correlation.correlate_columns,
    },
    "One model": {
        "train": models.train_model,
        "predict": models.predict_file,
        "evaluate": models.evaluate_model,
        "influence": models.measure_influence,
        "explain": models.explain_sentence,
        "attention": models.plot_attention,
    },
    "Data": {
        "score": data.score_systems,
        "describe": data.describe_corpora,
        "fetch": data.fetch_corpora,
        "features": data.print_features,
        "settings": data.print_settings,
    },
}
for panel, commands in _COMMANDS_BY_PANEL.items():
    for name, function in commands.items():
        app.command(name=name, cls=RegistryHelpCommand, rich_help_panel=panel)(function)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"mojiscope {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure what characters contribute to neural taggers, parsers and translators."""


class _SignalInterrupt(BaseException):
    """SIGINT or SIGTERM. Typer would convert a KeyboardInterrupt into its own exit status."""


def _handle_signal(signal_number: int, frame: object) -> None:
    signal.signal(signal_number, signal.SIG_DFL)  # a second signal does not wait for cleanup
    raise _SignalInterrupt


def run(arguments: list[str] | None = None) -> int:
    """Run the command in `arguments`. Return 0, 2 for a `UserError`, or 1 for another failure."""
    if arguments is None:
        arguments = sys.argv[1:]
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    rewriter = FlagRewriter(group, command_name=next(iter(arguments), ""))
    configure_logging(rewriter)
    try:
        group(arguments, prog_name="mojiscope", obj=rewriter)
    except SystemExit as system_exit:
        return int(system_exit.code or 0)
    except UserError as error:
        log.error("Error: %s", error)
        return 2
    except (Failure, OSError, MemoryError) as error:
        log.error("Failed: %s", str(error) or "out of memory.")
    except _SignalInterrupt:
        log.error("Stopped. A study continues when it is run again, and train with --resume.")
    return 1


def _exit_without_teardown(exit_status: int) -> None:
    """End the process with `exit_status`. Unloading PyTorch would take about half a second."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        stream.flush()
    os._exit(exit_status)


def main() -> None:
    """Configure the process, and run the command in `sys.argv`."""
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, _handle_signal)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    gc.set_threshold(1_000_000)  # imports and corpora make many objects, and few cycles
    exit_status = 1
    # Handlers run in reverse order, so those of the libraries that `run` imports come first.
    atexit.register(lambda: _exit_without_teardown(exit_status))
    exit_status = run()
    sys.exit(exit_status)

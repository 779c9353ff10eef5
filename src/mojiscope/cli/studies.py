"""The commands that run or analyse studies."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import mojiscope
from mojiscope.cli import options
from mojiscope.cli.flags import FlagRewriter
from mojiscope.cli.output import get_line_width, print_result, print_text, print_wrapped
from mojiscope.errors import Failure
lazy from mojiscope.api.demo import Demo
lazy from mojiscope.api.study import Study
lazy from mojiscope.io.writing import write_text
lazy from mojiscope.reports.formatted_table import escape_control_characters

_SAMPLING_PANEL = "Sampling the data"
_STATISTICS_PANEL = "Statistics"
_REAL_STUDY_COMMAND = "mojiscope study ud:2.0/hu ud:2.0/vi ud:2.0/ta ud:2.0/lv --out first-study"


def _print_study(context: Context, result: Study | Demo, study: Study, as_json: bool) -> None:
    """Print `result`, which has `study`. Raise a `Failure` if any of the study's runs failed."""
    if as_json:
        print_result(result, as_json)
    else:
        print_text(_get_rewriter(context).rewrite(result.format_summary(get_line_width())))
        write_text(None, [f"\nReport: {escape_control_characters(str(study.report))}\n"])
    if study.failures:
        label, cause = next(iter(study.failures.items()))
        raise Failure(
            f"{len(study.failures)} of the runs failed, and the report lists them. {label}: {cause}"
        )


def _get_rewriter(context: Context) -> FlagRewriter:
    rewriter: FlagRewriter = context.obj
    return rewriter


def run_study(
    context: Context,
    corpora: Annotated[
        list[str],
        Argument(
            metavar="CORPUS... | STUDY.toml",
            help="Corpora, directories of them, or a study file.",
            show_default=False,
        ),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The study's directory. Finished runs in it are reused.")
    ],
    tasks: Annotated[
        list[str] | None,
        Option("--task", help="A task to train.", show_default="tagger"),
    ] = None,
    seeds: Annotated[int | None, Option(help="Run seeds 1 to N.", show_default="3")] = None,
    preset: options.Preset = None,
    assignments: options.Set = None,
    probes: options.Probes = None,
    draws: Annotated[
        int | None, Option(help="Draws to average a random probe over.", show_default="3")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            help="hf:NAME or hf:DIRECTORY, to probe in place of training.",
            rich_help_panel=options.HUB_PANEL,
        ),
    ] = None,
    labels: options.Labels = None,
    channels: Annotated[
        list[str] | None, Option("--channel", help="A channel to probe.", show_default="chars")
    ] = None,
    benefit: Annotated[
        bool, Option("--benefit", help="Also train each run without the channel.")
    ] = False,
    splits: Annotated[
        list[str] | None, Option("--split", help="A split to score.", show_default="test")
    ] = None,
    tokenize: options.Tokenize = None,
    drop_earlier: Annotated[
        bool,
        Option("--drop-earlier", help="Exclude the runs that only earlier requests included."),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything, and list the runs.")
    ] = False,
    train_words: Annotated[
        int | None,
        Option(
            help="Sample this many training words for each seed.", rich_help_panel=_SAMPLING_PANEL
        ),
    ] = None,
    train_split: Annotated[
        str | None,
        Option(
            help="The split to train on; any takes dev too where needed.",
            rich_help_panel=_SAMPLING_PANEL,
        ),
    ] = None,
    folds: Annotated[
        int | None,
        Option(help="Cross-validate in this many folds.", rich_help_panel=_SAMPLING_PANEL),
    ] = None,
    min_words: Annotated[
        int | None,
        Option(
            help="Take each language's largest treebank, if it has at least this many words.",
            rich_help_panel=_SAMPLING_PANEL,
        ),
    ] = None,
    target_half_width: Annotated[
        float | None,
        Option(
            help="Add seeds until the 95% intervals have this half-width.",
            rich_help_panel=_STATISTICS_PANEL,
        ),
    ] = None,
    max_seeds: Annotated[
        int | None,
        Option(
            help="Stop adding seeds at this many.",
            show_default="20",
            rich_help_panel=_STATISTICS_PANEL,
        ),
    ] = None,
    equivalence_margin: Annotated[
        float | None,
        Option(
            help="The largest effect, in points, that is negligible.",
            rich_help_panel=_STATISTICS_PANEL,
        ),
    ] = None,
    pair: options.Pair = None,
    encoding: Annotated[
        str | None,
        Option(
            help="The encoding of corpus files with no byte-order mark.",
            show_default="utf-8",
            rich_help_panel=options.READING_PANEL,
        ),
    ] = None,
    spaced: options.Spaced = False,
    workers: Annotated[
        int | None,
        Option(
            help="Concurrent runs.",
            show_default="all cores",
            rich_help_panel=options.HARDWARE_PANEL,
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A Dask scheduler.", rich_help_panel=options.HARDWARE_PANEL),
    ] = None,
    shard: Annotated[
        str | None,
        Option(
            metavar="I/N", help="Run one part of the grid.", rich_help_panel=options.HARDWARE_PANEL
        ),
    ] = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Train and probe on many corpora and seeds, and write a report."""
    request: dict[str, Any] = {
        "tasks": tasks,
        "seeds": seeds,
        "preset": preset,
        "settings": options.parse_assignments(assignments) or None,
        "probes": probes,
        "draws": draws,
        "models": models,
        "labels": options.parse_assignments(labels, "--label") or None,
        "channels": channels,
        "benefit": benefit or None,
        "splits": splits,
        "train_words": train_words,
        "train_split": train_split,
        "folds": folds,
        "min_words": min_words,
        "target_half_width": target_half_width,
        "max_seeds": max_seeds,
        "equivalence_margin": equivalence_margin,
        "pair": pair,
        "encoding": encoding,
        "spaced": spaced or None,
        "tokenize": tokenize,
        "shard": shard,
        "drop_earlier": drop_earlier,
    }
    if dry_run:
        plan = mojiscope.plan(corpora, out, **request)
        if as_json:
            print_result(plan, as_json)
        else:
            print_text(_get_rewriter(context).rewrite(str(plan)))
        return
    study = mojiscope.study(
        corpora, out, workers=workers, cluster=cluster, threads=threads, device=device, **request
    )
    _print_study(context, study, study, as_json)


def write_report(
    context: Context,
    directory: Annotated[
        Path, Argument(metavar="DIR", help="A study's directory.", show_default=False)
    ],
    width: Annotated[
        str | None,
        Option(
            metavar="column|page",
            help="The width of the figures for a paper.",
            show_default="column for one panel",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None, Option("--task", help="A task to show.", show_default="all")
    ] = None,
    probes: Annotated[
        list[str] | None,
        Option("--probe", help="A probe to show.", show_default="mean, unseen and benefit"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a study's table and report again, from its records."""
    study = mojiscope.report(directory, width=width, tasks=tasks or (), probes=probes or ())
    _print_study(context, study, study, as_json)


def estimate_seeds(
    directory: Annotated[
        Path, Argument(metavar="DIR", help="A study's directory.", show_default=False)
    ],
    half_width: Annotated[float, Option(help="Of the 95% intervals, in points.")],
    as_json: options.Json = False,
) -> None:
    """Estimate the seeds and the CPU time that a precision needs."""
    print_result(mojiscope.estimate_seeds(directory, half_width), as_json)


def run_demo(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="The output directory.")] = Path(
        "mojiscope-demo"
    ),
    threads: options.Threads = None,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Run a small study offline, on generated languages."""
    result = mojiscope.demo(out, threads=threads, device=device)
    _print_study(context, result, result.study, as_json)
    if not as_json:
        print_wrapped(
            "These languages are generated, so the figures say nothing about real ones. For "
            "real treebanks:"
        )
        print_text(f"\n    {_REAL_STUDY_COMMAND}\n")

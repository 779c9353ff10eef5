"""The commands that need no model."""

from typing import Annotated

from typer import Argument, Option

import mojiscope
from mojiscope.cli import options
from mojiscope.cli.output import print_result
from mojiscope.errors import make_unknown_name_error
lazy from mojiscope.api.features import FeatureReader
lazy from mojiscope.api.settings import list_settings
lazy from mojiscope.io.line_ends import remove_line_breaks
lazy from mojiscope.io.text import read_lines
lazy from mojiscope.io.writing import write_text

_FEATURE_FORMATS = ("table", "opennmt")


def score_systems(
    task: options.Task,
    gold: Annotated[str, Argument(metavar="GOLD", help="The gold file.", show_default=False)],
    systems: Annotated[
        list[str],
        Argument(
            metavar="SYSTEM...",
            help="An output file, or a directory with one for each seed.",
            show_default=False,
        ),
    ],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change the scoring, as in column=xpos."),
    ] = None,
    pair: options.Pair = None,
    encoding: options.Encoding = "utf-8",
    system_encoding: Annotated[
        str | None,
        Option(help="The encoding of each SYSTEM; --encoding is GOLD's.", show_default="utf-8"),
    ] = None,
    spaced: options.Spaced = False,
    tokenize: options.Tokenize = None,
    as_json: options.Json = False,
) -> None:
    """Score any systems' output, and test each against the first."""
    evaluations = mojiscope.score(
        task,
        gold,
        *systems,
        settings=options.parse_assignments(assignments),
        pair=pair,
        encoding=encoding,
        system_encoding=system_encoding,
        spaced=spaced,
        tokenize=tokenize,
    )
    print_result(evaluations, as_json)


def describe_corpora(
    corpora: Annotated[
        list[str],
        Argument(metavar="CORPUS...", help="Corpora, or directories of them.", show_default=False),
    ],
    task: Annotated[
        str | None,
        Option(help="Read them as this task does.", show_default="the first that can"),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Choose columns, as in token_column=2."),
    ] = None,
    pair: options.Pair = None,
    encoding: options.Encoding = "utf-8",
    spaced: options.Spaced = False,
    as_json: options.Json = False,
) -> None:
    """Show each corpus's size, script, word length, diversity and morphology."""
    result = mojiscope.describe(
        *corpora,
        task=task,
        pair=pair,
        encoding=encoding,
        spaced=spaced,
        settings=options.parse_assignments(assignments),
    )
    print_result(result, as_json)


def fetch_corpora(
    names: Annotated[
        list[str],
        Argument(
            metavar="NAME...",
            help="ud:2.0/hu, ud:2.16/Hungarian-Szeged, ud:2.0, uner:da_ddt, sib200:jpn_Jpan or "
            "opus:ALT/ja-zh.",
            show_default=False,
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """Download corpora into the cache."""
    print_result(mojiscope.fetch(*names), as_json)


def print_features(
    text: Annotated[
        str,
        Argument(metavar="TEXT", help="Characters, or - for standard input.", show_default=False),
    ],
    features: Annotated[
        list[str] | None,
        Option(
            "--feature", help="A feature file, or a name.", show_default="the built-in features"
        ),
    ] = None,
    format: Annotated[str, Option(help="table, or opennmt for 溝￨水.")] = "table",
    encoding: Annotated[str, Option(help="The encoding of standard input.")] = "utf-8",
    features_encoding: Annotated[
        str | None, Option(help="The encoding of feature files.", show_default="utf-8")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show each character's radical and stroke counts."""
    if format not in _FEATURE_FORMATS:
        raise make_unknown_name_error("format", format, _FEATURE_FORMATS)
    if text == "-":
        lines = read_lines("-", encoding, stream=True)
        features_encoding = features_encoding or "utf-8"
    else:
        lines = map(remove_line_breaks, text.split("\n"))
        features_encoding = features_encoding or encoding  # no other file is read
    if format == "table" or as_json:
        rows = mojiscope.features(
            "".join(lines), features or (), features_encoding=features_encoding
        )
        print_result(rows, as_json)
    else:
        reader = FeatureReader(features or (), features_encoding)
        write_text(None, (reader.format_opennmt(line) + "\n" for line in lines))


def print_settings(task: options.Task, as_json: options.Json = False) -> None:
    """List a task's settings, with each preset's values."""
    print_result(list_settings(task), as_json)

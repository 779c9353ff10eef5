"""The `correlate` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mojiscope
from mojiscope.cli import options
from mojiscope.cli.output import print_result
from mojiscope.errors import UserError
lazy from mojiscope.io.tables import normalize_key


def correlate_columns(
    table: Annotated[
        str, Argument(metavar="TABLE", help="TSV or CSV, with a header.", show_default=False)
    ],
    x: Annotated[str, Option("--x", metavar="COLUMN")],
    y: Annotated[str, Option("--y", metavar="COLUMN")],
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep only these rows.")
    ] = None,
    controls: Annotated[
        list[str] | None, Option("--control", metavar="COLUMN", help="Control for this column.")
    ] = None,
    unit: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Average the rows of each value of this column, or `row` to average nothing.",
            show_default="the languages",
        ),
    ] = None,
    rho: Annotated[float, Option(help="The null hypothesis. The paper's is 0.5.")] = 0,
    families: Annotated[
        Path | None, Option(help="More languages, with columns code and branch.")
    ] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Correlate two columns across languages, with sensitivity checks."""
    result = mojiscope.correlate(
        table,
        x,
        y,
        where=_parse_filters(where or []),
        controls=controls or (),
        unit=unit,
        rho=rho,
        families=families,
        encoding=encoding,
    )
    print_result(result, as_json)


def _parse_filters(arguments: list[str]) -> dict[str, str]:
    """Parse the `--where` `arguments`, and refuse two different values for one column."""
    filters: dict[str, str] = {}
    for argument in arguments:
        ((column, value),) = options.parse_assignments([argument], "--where").items()
        first_value = filters.setdefault(normalize_key(column), value)
        if normalize_key(first_value) != normalize_key(value):
            raise UserError(
                f"--where names the column {column} twice, and no row has both {first_value} "
                f"and {value}."
            )
    return filters

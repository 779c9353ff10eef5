"""Correlating two columns of any table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mojiscope.analysis.points import ExcludedRow, Points, extract_points
from mojiscope.analysis.trends import Trend, compute_trend
from mojiscope.analysis.units import ROW_UNIT
from mojiscope.api.in_memory import create_data_files
from mojiscope.api.result import Result
from mojiscope.arguments import ensure_list
from mojiscope.corpora.language_families import read_branches
from mojiscope.errors import UserError, make_unknown_name_error
from mojiscope.io.tables import Table
from mojiscope.reports import trends
from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.stats.correlation import Correlation


@dataclass(frozen=True)
class CorrelationResult(Correlation, Result):
    """A correlation, with the same by script and without each language and branch in `trend`."""

    title: str
    trend: Trend
    unit_column: str | None
    """The column whose values are the points. None if each row is a point."""
    row_count: int
    """The number of rows that were averaged into the `n` points."""
    left_out: list[ExcludedRow]

    def get_tables(self) -> list[FormattedTable]:
        tables = [
            trends.build_trend_table(self.trend, self.title),
            trends.build_paper_table(self.trend),
        ]
        if self.left_out:
            rows = ([str(row.line), row.name, row.reason] for row in self.left_out)
            tables.append(FormattedTable.from_values("Left out", ["line", "name", "reason"], rows))
        return tables

    def __str__(self) -> str:
        sentences = [
            trends.describe_conclusion(self, unit=self.trend.unit),
            trends.describe_branches(self.trend),
            trends.describe_sensitivity(self.trend),
            trends.describe_paper_test(self.trend),
        ]
        if self.row_count > self.n:
            sentences.append(
                f"{self.row_count} rows were averaged by {self.unit_column} into {self.n} points."
            )
        return "\n".join(
            [super().__str__(), *map(escape_control_characters, filter(None, sentences)), ""]
        )

    def to_json(self) -> dict[str, Any]:
        trend = self.trend
        trend_fields = asdict(trend)
        return {
            **trend_fields.pop("overall"),
            "verdict": self.verdict,
            "verdict_depends_on_languages": trend.find_reversals(trend.without_language),
            "verdict_depends_on_branches": trend.find_reversals(trend.without_branch),
            "depends_on_languages": trend.find_paper_reversals(trend.without_language),
            "depends_on_branches": trend.find_paper_reversals(trend.without_branch),
            **trend_fields,
            "unit_column": self.unit_column,
            "row_count": self.row_count,
            "left_out": list(map(asdict, self.left_out)),
        }


def correlate(
    table: Any,
    x: str,
    y: str,
    *,
    where: Mapping[str, object] | None = None,
    controls: Sequence[str] | str = (),
    unit: str | None = None,
    rho: float = 0,
    families: Any = None,
    encoding: str = "utf-8",
) -> CorrelationResult:
    """Correlate the columns `x` and `y` of `table`, and test r against `rho`.

    Rows with one value in the column `unit` are averaged into one point first. By default that
    is the column of languages or corpora. With `unit="row"`, each row is a point.
    """
    if not -1 < rho < 1:
        raise UserError(f"`rho={rho}` must lie between -1 and 1.")
    controls = ensure_list(controls)
    where = where or {}
    columns = [x, y, *controls]
    with create_data_files() as files:
        table_path = files.write_table(table, "table")
        rows = Table.read(table_path, [*columns, *where], encoding, keep_summary_rows=True)
        rows = replace(rows, name=files.replace_paths(rows.name))
        branch_overrides = {}
        if families is not None:
            branch_overrides = read_branches(
                Path(files.write_table(families, "families")), encoding
            )
    if unit is not None and unit != ROW_UNIT and unit not in rows:
        choices = [*filter(None, rows.header), ROW_UNIT]
        raise make_unknown_name_error(f"`unit=` for {rows.name}:", unit, choices)
    points = extract_points(rows, columns, where, unit, branch_overrides)
    x_key, y_key, *control_keys = points.values.columns.drop("script")
    trend = compute_trend(
        points.values, x_key, y_key, rho, control_keys, points.branches, points.unit
    )
    if not trend:
        raise UserError(
            f"{rows.name}: a correlation needs at least {4 + len(controls)} points that differ in "
            f"both {x} and {y}, and there are {len(points.values)}.{_describe_lost_rows(points)}"
        )
    title = f"{x} against {y}"
    if controls:
        title += f", given {', '.join(controls)}"
    return CorrelationResult(
        **vars(trend.overall),
        title=title,
        trend=trend,
        unit_column=points.unit_column,
        row_count=points.row_count,
        left_out=points.excluded,
    )


def _describe_lost_rows(points: Points) -> str:
    """Explain why the table has more rows than `points`. Each sentence starts with a space."""
    description = ""
    if points.unit_column:
        description += f" The rows of one {points.unit_column} make one point."
    if points.excluded:
        first = points.excluded[0]
        description += (
            f" Rows left out: {len(points.excluded)}, first line {first.line} ({first.reason})."
        )
    return description

"""A study's report as one self-contained HTML page."""

from collections.abc import Mapping, Sequence

import tomlkit

from mojiscope.reports.figures import MAX_PANEL_COUNT, render_screen_panel
from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.reports.methods import Methods
from mojiscope.reports.plots.panel import Panel
from mojiscope.reports.report import Report
from mojiscope.reports.tables.runs import build_sentence_tables
from mojiscope.reports.templates import render_template
from mojiscope.studies.records import RunRecord

_DEFAULT_TITLE = "What characters contribute"


def render_page(
    report: Report,
    figures: Mapping[str, Sequence[Panel]],
    tables: Mapping[str, FormattedTable],
    methods: Methods | None,
) -> str:
    """Render `report` with its `figures` and `tables`, both by name, and its `methods`."""
    view = report.view
    manifest = view.analysis.results.manifest
    records = view.analysis.results.records.values()
    environments = {_describe_environment(record) for record in records}
    signatures = {
        result.baseline.signature for record in records for result in record.tests.values()
    }
    screen_figures = {
        name: list(map(render_screen_panel, panels[:MAX_PANEL_COUNT]))
        for name, panels in figures.items()
    }
    return render_template(
        "report.html",
        title=escape_control_characters(manifest.spec.get("title") or _DEFAULT_TITLE),
        report=report,
        figures=screen_figures,
        panel_counts={name: len(panels) for name, panels in figures.items()},
        tables=tables,
        sentence_tables=build_sentence_tables(view),
        methods=methods,
        specs=list(map(tomlkit.dumps, [*manifest.earlier_specs, manifest.spec])),
        run_count=len(records),
        cpu_minutes=sum(record.training_seconds for record in records) / 60,
        environments=sorted(environments),
        signatures=sorted(signatures),
    )


def _describe_environment(record: RunRecord) -> str:
    run = record.environment
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return f"{run.device}, {run.precision}, threads {run.threads}; {versions}"

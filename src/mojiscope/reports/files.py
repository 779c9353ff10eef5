"""The files of a study's report: the page, `results.tsv`, and the parts of a paper."""

from collections.abc import Mapping, Sequence

from mojiscope.analysis.results import StudyResults
from mojiscope.io.tables import write_tsv
from mojiscope.io.writing import write_text
from mojiscope.logging import log
from mojiscope.reports import latex
from mojiscope.reports.figures import build_learning_panels, render_paper_figure
from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.reports.manifest import write_generated_files
from mojiscope.reports.methods import build_methods
from mojiscope.reports.page import render_page
from mojiscope.reports.plots.panel import Panel
from mojiscope.reports.plots.style import use_plot_style
from mojiscope.reports.report import Report
from mojiscope.reports.tables import TABLE_BUILDERS

_LEARNING_CURVES = "learning-curves"
_LEARNING_CAPTION = "The dev score after each epoch, one line a run. The mark is the epoch kept."


def write_report(report: Report) -> None:
    """Write the files of `report` into the directory of its study."""
    results = report.view.analysis.results
    _write_results_table(results)
    tables = _collect_tables(report)
    figures = {section.name: section.panels for section in report.sections}
    figures[_LEARNING_CURVES] = build_learning_panels(report.view)
    figures = {name: panels for name, panels in figures.items() if panels}
    captions = {section.name: section.caption for section in report.sections}
    captions[_LEARNING_CURVES] = _LEARNING_CAPTION
    methods = build_methods(report) if report.view.rows else None

    files = _format_tables(tables)
    if methods:
        files["paper/methods.tex"] = methods.latex.encode()
        files["paper/references.bib"] = methods.bibtex.encode()
    # The representation of a panel has all of its text.
    with use_plot_style([repr(figures)]) as missing_characters:
        if missing_characters:
            log.warning(
                "No installed font has %s, so the PDF and PNG figures lack them.",
                "".join(sorted(missing_characters)),
            )
        for name, panels in figures.items():
            files |= _render_figure(name, panels, captions[name], report.paper_width)
        page = render_page(report, figures, tables, methods)
    write_generated_files(results.directory.path, files)
    write_text(results.directory.path / "report.html", [page])


def _write_results_table(results: StudyResults) -> None:
    header = list(map(escape_control_characters, results.table.columns))
    rows = (
        [escape_control_characters(value) if isinstance(value, str) else value for value in row]
        for row in results.table.itertuples(index=False)
    )
    write_tsv(results.directory.path / "results.tsv", header, rows)


def _collect_tables(report: Report) -> dict[str, FormattedTable]:
    """Return the tables of `report` that have rows, by name."""
    tables = {section.name: section.table for section in report.sections}
    tables |= {name: build_table(report.view) for name, build_table in TABLE_BUILDERS.items()}
    tables = {name: table.drop_constant_columns() for name, table in tables.items()}
    tables["claims"] = report.build_claim_table()
    return {name: table for name, table in tables.items() if table.rows}


def _format_tables(tables: Mapping[str, FormattedTable]) -> dict[str, bytes]:
    files = {}
    for name, table in tables.items():
        files[f"tables/{name}.md"] = table.to_markdown().encode()
        files[f"tables/{name}.tex"] = latex.format_table(table, name).encode()
    return files


def _render_figure(
    name: str, panels: Sequence[Panel], caption: str, width: str | None
) -> dict[str, bytes]:
    """Return the files of the figure `name`: its images, and a LaTeX float with `caption`."""
    figure = render_paper_figure(panels, width)
    if figure.panel_count < len(panels):
        caption += f" These are the first {figure.panel_count} of {len(panels)} panels."
    caption = escape_control_characters(caption)
    latex_float = latex.format_figure(name, caption, spans_columns=figure.width == "page")
    return {
        f"figures/{name}.pdf": figure.pdf,
        f"figures/{name}.png": figure.png,
        f"figures/{name}.tex": latex_float.encode(),
    }

"""Fixtures for reports on synthetic records."""

import pytest
from study_records import write_study

import mojiscope
from mojiscope.reports import figures


@pytest.fixture
def report_runs(tmp_path):
    """A function that reports on its `runs`, in a study with the keys `spec`."""
    return lambda *runs, **spec: mojiscope.report(write_study(tmp_path, runs, **spec))


@pytest.fixture
def read_table(tmp_path):
    """A function that returns the rows of the report's table `name`, as dictionaries."""

    def read_rows(name):
        lines = (tmp_path / f"tables/{name}.md").read_text().splitlines()
        header, _, *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("|"))
        return [dict(zip(header, row, strict=True)) for row in rows]

    return read_rows


@pytest.fixture
def rendered_figures(monkeypatch):
    """Render the figures of reports, which the other tests skip."""
    monkeypatch.setattr("mojiscope.reports.files.render_paper_figure", figures.render_paper_figure)
    monkeypatch.setattr("mojiscope.reports.page.render_screen_panel", figures.render_screen_panel)

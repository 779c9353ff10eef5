"""The report's page and files, and the escaping of names in them."""

import base64
import re
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from study_records import Run, write_study

from mojiscope.reports.formatted_table import FormattedTable

CORPUS_NAMES = ["<script>alert(1)<", "=1+1", "a_b&c", "$x^{$"]


@pytest.fixture
def study(report_runs):
    runs = [
        Run(name, length=3 + index, probed=probed)
        for index, (name, probed) in enumerate(zip(CORPUS_NAMES, [7, 5, 6, 1], strict=True))
    ]
    return report_runs(*runs)


def test_report_escapes_corpus_names(study):
    directory = study.report.parent
    assert "<script>alert" not in study.report.read_text()
    assert "<script>alert" not in (directory / "tables/influence.md").read_text()
    assert "\n'=1+1\t" in (directory / "results.tsv").read_text()
    latex = (directory / "tables/influence.tex").read_text()
    assert r"a\_b\&c &" in latex
    assert r"\$x\textasciicircum{}\{\$ &" in latex
    assert "\x1b" not in FormattedTable.from_values("", ["name"], [["\x1b[2J"]]).to_text()
    figure_names = {path.name for path in directory.glob("figures/influence.*")}
    assert figure_names == {"influence.pdf", "influence.png", "influence.tex"}


@pytest.mark.usefixtures("rendered_figures")
def test_page_works_offline(study):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    messages = []
    requests = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True, viewport={"width": 400, "height": 800})
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda message: messages.append(str(message)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(study.report.as_uri())
        image_widths = page.eval_on_selector_all(
            "img", "images => images.map(image => image.naturalWidth)"
        )
        page.locator("#answer .mark").last.hover()
        tooltips = page.locator(".mark + span:visible").all_text_contents()
        page.eval_on_selector_all("details", "parts => parts.forEach(part => part.open = true)")
        page_width = page.evaluate("document.documentElement.scrollWidth")
        table = page.locator("#influence table")
        table.locator("th").last.click()
        names = table.locator("td:first-child").all_text_contents()
    assert not messages
    assert [url for url in requests if not url.startswith("data:")] == [study.report.as_uri()]
    assert len(image_widths) == 2
    assert all(image_widths)
    assert len(tooltips) == 1
    assert tooltips[0].startswith("$x^{$, tagger, unseen\ninfluence 87.5")
    assert page_width == 400
    assert names == [CORPUS_NAMES[index] for index in (0, 2, 1, 3)]


@pytest.mark.usefixtures("rendered_figures")
def test_report_control_characters(cli, tmp_path):
    name = "a\x1b[2J\x9b\u202e\nb"
    runs = [Run(name), Run(name, variant=name, correct=9)]
    result = cli("report", write_study(tmp_path, runs, title=name))
    page = (tmp_path / "report.html").read_text()
    figures = [base64.b64decode(svg).decode() for svg in re.findall('base64,([^"]+)', page)]
    files = [tmp_path / "results.tsv", *tmp_path.glob("*/*.md"), *tmp_path.glob("*/*.tex")]
    assert len(figures) == 3
    for text in [result.out, result.err, page, *figures, *(path.read_text() for path in files)]:
        assert not re.search("[\x1b\x9b\u202e]", text)
    for text in [result.out, page, *figures[:2], files[0].read_text()]:
        assert r"a\x1b[2J\x9b\u202e\nb" in text
    for figure in figures:
        ElementTree.fromstring(figure)


def test_report_json_control_characters(cli, report_runs, tmp_path):
    report_runs(Run("a\x9b"))
    result = cli("report", tmp_path, "--json")
    assert "\x9b" not in result.out
    assert result.json["summary"][0]["corpus"] == "a\x9b"

"""The tables, the figures and the methods for a paper."""

import re

import pytest
from study_records import Run, make_seeds

import mojiscope
from mojiscope.reports.formatted_table import FormattedTable
from mojiscope.reports.latex import format_table
from mojiscope.reports.precision import format_estimate


@pytest.mark.parametrize(
    ("value", "half_width", "expected"),
    [
        (51.234, 14, "51 (37 to 65)"),
        (51.234, 1.4, "51.2 (49.8 to 52.6)"),
        (0.0712, 0.37, "0.07 (−0.30 to 0.44)"),
        (-0.001, 3, "0.0 (−3.0 to 3.0)"),
        (5, float("inf"), "5.0 (uninformative)"),
    ],
)
def test_format_estimate_follows_precision(value, half_width, expected):
    assert format_estimate(value, (value - half_width, value + half_width)) == expected


def test_table_drops_constant_columns():
    rows = [["[a-1]", "tagger", -1.5], ["b", "tagger", 2.0]]
    table = FormattedTable.from_values("T", ["name", "task", "x"], rows, groups=["", "g", "g"])
    latex = format_table(table.drop_constant_columns(), "mine")
    assert "name & x \\\\\n\\midrule\n{[}a-1] & $-$1.50 \\\\\nb & 2.00" in latex
    assert r"\cmidrule(l){2-2}" in latex
    assert r"\caption{T. In every row, g, task is tagger.}\label{tab:mine}" in latex


def test_long_table_continues():
    latex = format_table(FormattedTable.from_values("T", ["x"], zip(range(60))), "long")
    assert (latex.count(r"\begin{table}"), latex.count(r"\label")) == (2, 1)
    assert re.findall(r"^(\d+) ", latex, re.MULTILINE) == list(map(str, range(60)))


def test_language_table_has_row_for_each_language(report_runs, read_table):
    report_runs(Run("ud:2.0/hu", "hu"), Run("a", "fi", probed=2), Run("b", "fin"), Run("mine"))
    names = [row["language"] for row in read_table("influence")]
    assert names == ["Finnish (a)", "Finnish (b)", "Hungarian", "mine"]
    assert {row["language"] for row in read_table("measures")} == set(names)


def test_methods_cite_their_references(report_runs, tmp_path):
    runs = [*make_seeds(Run("ud:2.0/hu", "hu", variant=name)) for name in ("default", "a_[@b]")]
    report_runs(*runs, equivalence_margin=0.5, train_words=9000)
    latex = (tmp_path / "paper/methods.tex").read_text()
    keys = re.findall(r"^@\w+\{(.*),", (tmp_path / "paper/references.bib").read_text(), re.M)
    assert keys == re.findall(r"\\cite\{(.*?)\}", latex)
    assert {"nivre-etal-2020-universal", "schuirmann-1987", "kurosawa-yanaka-2024"} <= set(keys)
    assert "post-2018-call" not in keys
    for phrase in "for Hungarian", "3 seeds", "9,000 words", r"$\pm$0.5":
        assert phrase in latex


@pytest.mark.usefixtures("rendered_figures")
def test_figure_has_width_and_truetype_fonts(report_runs, tmp_path):
    report_runs(Run("a"))
    mojiscope.report(tmp_path, width="page")
    pdf = (tmp_path / "figures/influence.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 450 " in pdf
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert r"\begin{figure*}" in (tmp_path / "figures/influence.tex").read_text()

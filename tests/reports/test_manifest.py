"""A report replaces or deletes only the files that it generated."""

from study_records import Run


def test_report_user_files(report_runs, tmp_path):
    report_runs(Run("a"), Run("a", variant="other"))
    names = ["tables/influence.tex", "tables/agreement.md", "figures/variants.png"]
    for name in names:
        (tmp_path / name).write_text("mine")
    report_runs(Run("renamed"))
    assert [(tmp_path / name).read_text() for name in names] == ["mine"] * 3
    assert "renamed" in (tmp_path / "tables/influence.md").read_text()
    assert not (tmp_path / "tables/variants.md").exists()
    assert not (tmp_path / "figures/variants.pdf").exists()


def test_report_without_manifest(report_runs, tmp_path):
    report_runs(Run("a"), Run("a", variant="other"))
    (tmp_path / ".report-files.json").unlink(missing_ok=True)
    (tmp_path / "tables/agreement.tex").write_text("mine")
    report_runs(Run("renamed"))
    assert (tmp_path / "tables/agreement.tex").read_text() == "mine"
    assert "renamed" in (tmp_path / "tables/influence.tex").read_text()
    assert not list(tmp_path.glob("tables/variants.*"))

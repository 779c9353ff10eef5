"""Copy a finished study's table and lead figure into docs/results/NAME, and write its page.

mojiscope study studies/NAME.toml --out results/NAME
python scripts/publish_study.py results/NAME
"""

import shutil
import sys
from pathlib import Path

from mojiscope.analysis.results import StudyResults
from mojiscope.analysis.study_analysis import StudyAnalysis
from mojiscope.reports.files import write_report
from mojiscope.reports.formatted_table import escape_markdown
from mojiscope.reports.report import Report
from mojiscope.reports.view import StudyView
from mojiscope.studies.directory import StudyDirectory

RESULTS_DIRECTORY = Path(__file__).parents[1] / "docs/results"
DETAIL_TABLES = ["comparisons", "all-slopes", "correlations", "agreement", "seeds"]


def render_page(study_path: Path, report: Report) -> str:
    """Return the Markdown page of `report`, whose files are in `study_path`."""
    results = report.view.analysis.results
    name = study_path.name
    title = escape_markdown(results.manifest.spec["title"])
    cpu_hours = sum(record.training_seconds for record in results.records.values()) / 3600
    lead_section = report.sections[0]
    table_names = ["claims", *(section.name for section in report.sections), *DETAIL_TABLES]
    table_paths = [study_path / "tables" / f"{table_name}.md" for table_name in table_names]
    notes = [*(caution.text for caution in report.cautions), *report.list_notes()]
    blocks = [
        f"# {title}",
        escape_markdown(" ".join(report.answer)),
        f"![{title}]({lead_section.name}.png)",
        f"*{escape_markdown(lead_section.caption)}*",
        f"```sh\nmojiscope study studies/{name}.toml --out results/{name}\n```",
        f"{len(results.records)} runs, in {cpu_hours:.2f} CPU hours of training. "
        "[`results.tsv`](results.tsv) has each of them.\n"
        "[Findings](../../findings.md) reads the results, and gives the data and the machine.\n"
        "`scripts/publish_study.py` wrote this page from the study's directory.",
        "## Tables",
        *(path.read_text(encoding="utf-8").strip() for path in table_paths if path.exists()),
    ]
    if notes:
        blocks.append("## Cautions and checks")
        blocks.append("\n".join(f"- {escape_markdown(note)}" for note in notes))
    return "\n\n".join(blocks) + "\n"


def main() -> None:
    study_path = Path(sys.argv[1])
    study_directory = StudyDirectory(study_path)
    results = StudyResults(study_directory, study_directory.require_manifest())
    if unfinished_runs := results.list_unfinished_runs():
        sys.exit(f"{len(unfinished_runs)} runs are missing. Run the study again first.")
    report = Report(StudyView(StudyAnalysis(results)), paper_width="page")
    write_report(report)
    output_directory = RESULTS_DIRECTORY / study_path.name
    output_directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(study_path / "results.tsv", output_directory)
    shutil.copy(study_path / "figures" / f"{report.sections[0].name}.png", output_directory)
    (output_directory / "README.md").write_text(render_page(study_path, report), encoding="utf-8")


if __name__ == "__main__":
    main()

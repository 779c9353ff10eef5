"""Studies: planning one, running it, and reporting on it."""

import html
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

lazy import pandas as pd

from mojiscope.api.in_memory import CorpusSource
from mojiscope.api.result import Result, ResultList, replace_non_finite
from mojiscope.api.study_spec import open_spec
from mojiscope.arguments import ensure_list
from mojiscope.errors import UserError, get_choice
from mojiscope.inference.device import DeviceConfig
from mojiscope.io.text import expand_user_path
from mojiscope.io.writing import lock_directory
from mojiscope.logging import log
from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.config import ExecutorConfig
from mojiscope.studies.job import Job
from mojiscope.studies.locking import register_request
from mojiscope.studies.merging import merge_plan
from mojiscope.studies.notices import get_states, log_changes
from mojiscope.studies.plan import Plan, make_plan
from mojiscope.studies.runner import run_jobs
lazy from mojiscope.analysis.results import StudyResults
lazy from mojiscope.analysis.sample_size import SeedRequirement, compute_requirements
lazy from mojiscope.analysis.slopes import Slope
lazy from mojiscope.analysis.stopping import iterate_rounds
lazy from mojiscope.analysis.study_analysis import StudyAnalysis
lazy from mojiscope.reports.figures import PAPER_WIDTHS
lazy from mojiscope.reports.files import write_report
lazy from mojiscope.reports.report import Report
lazy from mojiscope.reports.sample_size import build_requirement_table
lazy from mojiscope.reports.summary import format_summary
lazy from mojiscope.reports.view import StudyView


@dataclass(frozen=True, repr=False)
class Study(Result):
    """The current results in a study's directory."""

    _report: Report
    failures: dict[str, str]
    """The runs that failed in this call, each with its cause."""

    @property
    def _analysis(self) -> StudyAnalysis:
        return self._report.view.analysis

    @property
    def report(self) -> Path:
        return self._analysis.results.directory.path / "report.html"

    @property
    def answer(self) -> str:
        """What the study found, in at most three sentences."""
        return escape_control_characters(" ".join(self._report.answer))

    @property
    def findings(self) -> list[str]:
        """The cautions, the answer to each question of the study, and the sensitivity checks."""
        return self._report.list_findings()

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each corpus and measure, over the seeds."""
        return self._analysis.summary

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each corpus, model, kind of noise and rate, with the score and its interval."""
        return self._analysis.noise_curves

    @property
    def breakdowns(self) -> pd.DataFrame:
        """A row for each corpus, measure and group of a breakdown, over the seeds."""
        return self._analysis.breakdowns

    @property
    def group_differences(self) -> pd.DataFrame:
        """A row for each variant and group of a breakdown, compared with the baseline."""
        return self._analysis.group_differences

    @property
    def slopes(self) -> list[Slope]:
        """The slope of each measure within corpora, where variants lie on a scale."""
        return self._analysis.slopes

    def to_frame(self) -> pd.DataFrame:
        """Return the rows of `results.tsv`."""
        return self._analysis.results.table

    def get_tables(self) -> list[FormattedTable]:
        return [self._report.build_claim_table()]

    def format_summary(self, width: int = 100) -> str:
        """Return the answer, the claims and the cautions, in one screen of `width` columns."""
        return format_summary(self._report, width)

    def __str__(self) -> str:
        return self.format_summary()

    def _repr_html_(self) -> str:
        paragraphs = [self.answer, *(caution.text for caution in self._report.cautions)]
        return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs) + super()._repr_html_()

    def to_json(self) -> dict[str, Any]:
        summary = json.loads(self.summary.to_json(orient="records", double_precision=15))
        return {
            "report": str(self.report),
            "answer": self.answer,
            "findings": self.findings,
            "summary": summary,
            "curves": json.loads(self.curves.to_json(orient="records", double_precision=15)),
            "slopes": [slope.to_json() for slope in self.slopes],
            "failures": self.failures,
        }


def _split_into_rounds(
    full_plan: Plan, directory: StudyDirectory, executor: ExecutorConfig
) -> Iterator[Plan]:
    """Return the successive parts of `full_plan` to run: all of it, without `target_half_width`."""
    if full_plan.spec.target_half_width is None:
        return iter([full_plan])
    if executor.shard:
        raise UserError(
            "target_half_width needs every run to choose the next, so it cannot go with `shard=`. "
            "Use `cluster=`, or a fixed number of seeds."
        )
    return iterate_rounds(full_plan, directory)


def plan(
    corpora: CorpusSource,
    out: str | Path,
    *,
    shard: str | None = None,
    drop_earlier: bool = False,
    **options: Any,
) -> ResultList[dict[str, Any]]:
    """Check a study, and list its runs, longest first, each with its state in `out`."""
    directory = StudyDirectory(expand_user_path(out))
    executor = ExecutorConfig(DeviceConfig(), shard=shard)
    with open_spec(corpora, options) as spec:
        full_plan = make_plan(spec, directory)
    study_plan = next(_split_into_rounds(full_plan, directory, executor))
    merged_plan = merge_plan(study_plan, directory, drop_earlier=drop_earlier)
    jobs = executor.select_shard(study_plan.jobs)
    states = get_states(jobs, directory)
    log_changes(study_plan, merged_plan, states, directory)
    rows = [
        {"label": job.label, "run": job.run_name, "state": states[job.run_name]} for job in jobs
    ]
    done_count = [row["state"] for row in rows].count("done")
    summary = f"{done_count} of {len(rows)} runs are done."
    note = " ".join([summary, *merged_plan.manifest.describe_earlier_cells()])
    table = FormattedTable.from_values("", ["run", "name", "state"], map(dict.values, rows), note)
    return ResultList(rows, table, rows)


def study(
    corpora: CorpusSource,
    out: str | Path,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
    drop_earlier: bool = False,
    **options: Any,
) -> Study:
    """Run what is missing of a study in `out`, and write its table and its report there.

    `corpora` is a study file, or the corpora themselves. Other keywords are the keys of a study
    file, such as `tasks=["parser"]`, `seeds=5` or `settings={"epochs": 10}`, or `tokenize`.
    `drop_earlier` excludes the runs that only earlier requests in `out` included.
    """
    directory = StudyDirectory(expand_user_path(out))
    executor = ExecutorConfig(DeviceConfig(device, threads), workers, cluster, shard)
    with open_spec(corpora, options) as spec:
        return _run_study(
            make_plan(spec, directory), directory, executor, drop_earlier=drop_earlier
        )


def _run_study(
    full_plan: Plan, directory: StudyDirectory, executor: ExecutorConfig, *, drop_earlier: bool
) -> Study:
    rounds = _split_into_rounds(full_plan, directory, executor)
    directory.check_no_conflicting_files()
    failures: dict[str, str] = {}
    with register_request(directory.path, full_plan.hash_request()):
        for study_plan in rounds:
            pending_jobs = _start_round(study_plan, directory, executor, drop_earlier=drop_earlier)
            if jobs := [job for job in pending_jobs if job.label not in failures]:
                failures |= run_jobs(jobs, directory, executor)
        return _analyze_and_report(directory, failures)


def _start_round(
    study_plan: Plan, directory: StudyDirectory, executor: ExecutorConfig, *, drop_earlier: bool
) -> list[Job]:
    """Merge `study_plan` into the manifest in `directory`, and return its unfinished jobs."""
    jobs = executor.select_shard(study_plan.jobs)
    states = get_states(jobs, directory)
    pending_jobs = [job for job in jobs if states[job.run_name] != "done"]
    with lock_directory(directory.path, wait=True):
        merged_plan = merge_plan(study_plan, directory, drop_earlier=drop_earlier)
        directory.ignore_private_files(create=bool(pending_jobs))
        directory.write_manifest(merged_plan.manifest)
    log_changes(study_plan, merged_plan, states, directory)
    for job in jobs:
        if states[job.run_name] == "done":
            directory.get_failure_path(job.run_name).unlink(missing_ok=True)
    log.info("%d runs, of which %d are already done.", len(jobs), len(jobs) - len(pending_jobs))
    return pending_jobs


def estimate_seeds(folder: str | Path, half_width: float) -> ResultList[SeedRequirement]:
    """Estimate the seeds and CPU time that the study in `folder` needs for 95% `half_width`.

    It applies to the differences between variants, or else to influence. Nothing is trained.
    """
    if not 0 < half_width < math.inf:
        raise UserError(f"`half_width={half_width}` must be a positive number.")
    directory = StudyDirectory(expand_user_path(folder))
    results = StudyResults(directory, directory.require_manifest())
    estimates = StudyAnalysis(results).primary_estimates
    if not estimates:
        raise UserError(
            f"{directory.path} has no finished comparison of variants, and no influence."
        )
    requirements = compute_requirements(results, estimates, half_width)
    records = replace_non_finite(list(map(asdict, requirements)))
    return ResultList(requirements, build_requirement_table(requirements), records)


def report(
    folder: str | Path,
    *,
    width: str | None = None,
    tasks: str | Sequence[str] = (),
    probes: str | Sequence[str] = (),
) -> Study:
    """Rewrite the table and the report of the study in `folder`, from its records alone.

    `width` is that of the figures for a paper: `column` or `page`. `tasks` and `probes` select
    what the answer, the figures and the main tables show.
    """
    if width is not None:
        get_choice("width", width, PAPER_WIDTHS)
    directory = StudyDirectory(expand_user_path(folder))
    directory.require_manifest()
    return _analyze_and_report(directory, {}, width, ensure_list(tasks), ensure_list(probes))


def _analyze_and_report(
    directory: StudyDirectory,
    failures: dict[str, str],
    width: str | None = None,
    tasks: Sequence[str] = (),
    probes: Sequence[str] = (),
) -> Study:
    with lock_directory(directory.path, wait=True):
        analysis = StudyAnalysis(StudyResults(directory, directory.require_manifest()))
        view = StudyView(analysis, tasks, probes)
        view.check_selection()
        study_report = Report(view, width)
        directory.ignore_private_files()
        write_report(study_report)
    return Study(study_report, failures)

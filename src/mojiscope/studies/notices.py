"""Warnings about the effects of a request on a saved study, logged before any job starts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from mojiscope.logging import log
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.job import Job
from mojiscope.studies.merging import MergeResult
from mojiscope.studies.plan import Plan

type JobState = Literal["done", "to probe", "to train"]


def get_states(jobs: Sequence[Job], study_directory: StudyDirectory) -> dict[str, JobState]:
    """Return the state of each of `jobs` in `study_directory`, by run name."""
    return {job.run_name: _get_state(job, study_directory) for job in jobs}


def _get_state(job: Job, study_directory: StudyDirectory) -> JobState:
    if job.is_done(study_directory.read_record(job.run_name)):
        return "done"
    if job.hub_request or study_directory.has_model(job.run_name):
        return "to probe"
    return "to train"


def log_changes(
    plan: Plan,
    merge_result: MergeResult,
    states: Mapping[str, JobState],
    study_directory: StudyDirectory,
) -> None:
    """Log the corpora and runs that `merge_result` replaces, and the jobs that `plan` repeats."""
    for old_name, new_name in merge_result.renamed_corpora.items():
        log.warning("%s has the same data as the earlier %s, and replaces it.", new_name, old_name)
    _log_outdated_groups(merge_result)
    _log_repeated_jobs(plan, merge_result, states, study_directory)


def _log_outdated_groups(merge_result: MergeResult) -> None:
    groups_by_cause: dict[str, list[str]] = defaultdict(list)
    for group, cause in merge_result.outdated_groups.items():
        groups_by_cause[cause].append(" ".join(group))
    for cause, groups in groups_by_cause.items():
        log.warning(
            "The results leave out the earlier runs of %s, because %s. Their records are kept. To "
            "compare settings, name them as variants in a study file.",
            "; ".join(groups),
            cause,
        )


def _log_repeated_jobs(
    plan: Plan,
    merge_result: MergeResult,
    states: Mapping[str, JobState],
    study_directory: StudyDirectory,
) -> None:
    groups_by_action_and_cause: dict[tuple[str, str], list[str]] = defaultdict(list)
    for planned in plan.cells:
        group = planned.cell.group
        for job in planned.jobs:
            state = states.get(job.run_name, "done")  # `states` omits the jobs of other shards
            if state == "done":
                continue
            cause = merge_result.outdated_groups.get(group)
            if cause is None:
                cause = _describe_missing_files(job, state, study_directory)
            if cause:
                action = "train" if state == "to train" else "score"
                groups_by_action_and_cause[action, cause].append(" ".join(group))
    for (action, cause), groups in groups_by_action_and_cause.items():
        log.warning(
            "This request will %s again %s (runs: %d), because %s.",
            action,
            "; ".join(dict.fromkeys(groups)),
            len(groups),
            cause,
        )


def _describe_missing_files(job: Job, state: JobState, study_directory: StudyDirectory) -> str:
    """Return why a previously finished `job` must be repeated; empty for new work."""
    if not study_directory.get_record_path(job.run_name).exists():
        return ""
    if study_directory.read_record(job.run_name) is None:
        return "the record in runs/ is damaged"
    if state == "to train":
        return "a new measurement needs the model, which is not in models/"
    return ""

"""Scheduling a study's jobs on an executor, and collecting their results."""

import traceback
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait

from mojiscope.io.writing import lock_directory, write_text
from mojiscope.logging import log
from mojiscope.progress import show_progress
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.config import ExecutorConfig
from mojiscope.studies.executors.factory import create_executor
from mojiscope.studies.executors.interface import JobFuture, RetryRequest, describe_error
from mojiscope.studies.job import Job

_POLL_SECONDS = 1


def run_jobs(
    jobs: list[Job], study_directory: StudyDirectory, config: ExecutorConfig
) -> dict[str, str]:
    """Run `jobs` in order, and return the cause of each failure by job label.

    A failed job does not stop the others.
    """
    pending = deque(jobs)
    running: dict[JobFuture, Job] = {}
    failures: dict[str, str] = {}
    total_cost = sum(job.relative_cost for job in jobs)
    finished_cost = 0.0
    finished_count = 0
    executor = create_executor(config, study_directory, len(jobs))
    with executor, show_progress("Study") as report_progress:
        while pending or running:
            while pending and len(running) < executor.get_capacity():
                job = pending.popleft()
                running[executor.submit(job)] = job
            done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
            # A cancelled future raises, so the completed ones are collected first.
            for future in sorted(done, key=Future.cancelled):
                job = running.pop(future)
                if isinstance(future.exception(), RetryRequest):
                    pending.append(job)  # last, in case it is the job that breaks workers
                    continue
                finished_cost += job.relative_cost
                finished_count += 1
                if cause := _collect_result(job, future, study_directory):
                    failures[job.label] = cause
                log.info("[%d/%d] %s: %s", finished_count, len(jobs), job.label, cause or "done")
            partial_cost = sum(
                job.relative_cost * study_directory.read_progress(job.run_name)
                for job in running.values()
            )
            fraction = (finished_cost + partial_cost) / total_cost
            report_progress(fraction, f"{finished_count} of {len(jobs)} runs")
    return failures


def _collect_result(job: Job, future: JobFuture, study_directory: StudyDirectory) -> str | None:
    """Save the files that `future` returns. If `job` failed, record and return the cause."""
    failure_path = study_directory.get_failure_path(job.run_name)
    error = future.exception()
    if error is not None:
        cause = " ".join(describe_error(error).split())
        write_text(failure_path, [cause, "\n\n", *traceback.format_exception(error)])
        return cause
    if files := future.result():
        with lock_directory(study_directory.get_model_directory(job.run_name), wait=True):
            study_directory.write_files(files)
    failure_path.unlink(missing_ok=True)
    return None

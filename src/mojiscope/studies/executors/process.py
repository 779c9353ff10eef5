"""The executor that runs jobs in worker processes on this machine."""

import logging
import os
import signal
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import loky
import psutil

from mojiscope.inference.device import DeviceConfig
from mojiscope.logging import log
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.interface import JobExecutor, JobFuture
from mojiscope.studies.job import Job
from mojiscope.studies.worker import run_job

type WorkerPool = Any
"""A `loky.ProcessPoolExecutor`, which has no type annotations."""

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
)
_PARENT_POLL_SECONDS = 0.2


class ProcessExecutor(JobExecutor):
    """Runs up to `worker_count` jobs, each in a pool with one process.

    A shared pool would fail all of its jobs when the system kills one worker for its memory use.
    """

    def __init__(
        self, study_directory: StudyDirectory, device_config: DeviceConfig, worker_count: int
    ) -> None:
        self._study_directory = study_directory
        self._device_config = device_config
        self._worker_count = worker_count
        self._last_futures: dict[WorkerPool, JobFuture] = {}

    def submit(self, job: Job) -> JobFuture:
        pool = self._find_idle_pool() or create_worker_pool()
        future: JobFuture = pool.submit(run_job, job, self._study_directory, self._device_config)
        self._last_futures[pool] = future
        return future

    def get_capacity(self) -> int:
        return self._worker_count

    def shutdown(self) -> None:
        """Stop every worker. An interrupted job resumes from its checkpoint."""
        for pool, future in self._last_futures.items():
            pool.shutdown(wait=True, kill_workers=not future.done())

    def _find_idle_pool(self) -> WorkerPool | None:
        """Return a pool whose last job succeeded. A pool whose job failed may be broken."""
        for pool, future in list(self._last_futures.items()):
            if not future.done():
                continue
            if future.exception() is None:
                return pool
            del self._last_futures[pool]
            pool.shutdown(kill_workers=True)
        return None


def create_worker_pool() -> WorkerPool:
    """Return a pool with one worker process, which exits when this process does."""
    # loky restarts a worker whose memory has grown between jobs. That needs no user action.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    return loky.ProcessPoolExecutor(
        max_workers=1,
        initializer=initialize_worker,
        initargs=(os.getpid(),),
        env=SINGLE_THREAD_ENVIRONMENT,
    )


def initialize_worker(parent_pid: int) -> None:
    """Make this process log only errors, and exit when `parent_pid` does."""
    log.setLevel(logging.ERROR)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles interrupts
    threading.Thread(target=_exit_when_parent_exits, args=(parent_pid,), daemon=True).start()


def _exit_when_parent_exits(parent_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)

"""The worker process of `CUDAExecutor`: one thread and one CUDA stream for each job."""

import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection

lazy import torch

from mojiscope.errors import Failure
from mojiscope.inference.device import DeviceConfig
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.interface import describe_error
from mojiscope.studies.executors.process import initialize_worker
from mojiscope.studies.executors.streams import use_own_stream
from mojiscope.studies.job import Job
from mojiscope.studies.worker import run_job
lazy from mojiscope.ops.precision import use_full_precision

_TIME_SLICE_SECONDS = 0.005


class DeviceFailure(Failure):
    """The GPU lacked memory or reported an error, which another job may have caused."""


class RoundRobinLock:
    """A lock that its owner passes on, in order of arrival, after each time slice.

    Threads that compete for the GIL switch at every tensor operation, which is much slower.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._queue: deque[tuple[int, threading.Event]] = deque()
        """The owner and then the waiting threads, each with the event that wakes it."""
        self._deadline = 0.0

    def renew(self) -> None:
        """Acquire the lock. An owner whose time slice is over first lets the others run."""
        if self._is_owner():
            if time.monotonic() < self._deadline:
                return
            self.release()
        wake_event = threading.Event()
        with self._mutex:
            self._queue.append((threading.get_ident(), wake_event))
            self._queue[0][1].set()
        wake_event.wait()
        self._deadline = time.monotonic() + _TIME_SLICE_SECONDS

    def release(self) -> None:
        """Pass the lock on, if this thread owns it."""
        if self._is_owner():
            with self._mutex:
                self._queue.popleft()
                if self._queue:
                    self._queue[0][1].set()

    def _is_owner(self) -> bool:
        with self._mutex:
            return bool(self._queue) and self._queue[0][0] == threading.get_ident()


def serve_jobs(
    connection: Connection,
    parent_pid: int,
    study_directory: StudyDirectory,
    device_config: DeviceConfig,
) -> None:
    """Start each `(job_id, job)` from `connection`, and send back `(job_id, error or None)`."""
    initialize_worker(parent_pid)
    device = device_config.resolve_device()
    send_lock = threading.Lock()
    training_lock = RoundRobinLock()

    def renew_training_lock(fraction: float, status: str) -> None:
        training_lock.renew()

    def run_and_report(job_id: int, job: Job) -> None:
        failure = None
        try:
            with use_own_stream(device_config):
                run_job(job, study_directory, device_config, renew_training_lock)
        except Exception as error:
            failure = _convert_error(error)
        training_lock.release()
        with send_lock:
            connection.send((job_id, failure))

    # The precision flag is global, so no thread may restore the default while others run.
    with use_full_precision(device), suppress(EOFError):
        while True:
            threading.Thread(target=run_and_report, args=connection.recv(), daemon=True).start()


def _convert_error(error: Exception) -> Failure:
    """Return `error` in a form that can always be pickled, with its traceback as a note."""
    is_device_error = isinstance(error, torch.OutOfMemoryError | torch.AcceleratorError)
    failure_type = DeviceFailure if is_device_error or "CUBLAS_STATUS" in str(error) else Failure
    failure = failure_type(describe_error(error))
    failure.add_note("".join(traceback.format_exception(error)))
    return failure

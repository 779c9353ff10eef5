"""The executor that keeps many runs on one GPU.

A run is a thread with its own stream. Kernels of one process overlap on the device, and several
processes share the work of the host: batching, scoring and probes.
"""

import math
import os
import threading
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

from loky.backend import get_context
from loky.backend.reduction import dumps

from mojiscope.inference.device import DeviceConfig
from mojiscope.logging import log
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.cuda_worker import DeviceFailure, serve_jobs
from mojiscope.studies.executors.interface import JobExecutor, JobFuture, RetryRequest
from mojiscope.studies.executors.process import SINGLE_THREAD_ENVIRONMENT
from mojiscope.studies.executors.streams import MAX_STREAMS
from mojiscope.studies.job import Job

# CUDA reads this at start-up. With its default of 8 hardware queues, streams block each other.
_ENVIRONMENT = SINGLE_THREAD_ENVIRONMENT | {"CUDA_DEVICE_MAX_CONNECTIONS": "32"}


class _Worker:
    """A process that runs `serve_jobs`, and the futures of its unfinished jobs."""

    def __init__(self, study_directory: StudyDirectory, device_config: DeviceConfig) -> None:
        context = get_context("loky")
        self._connection, worker_connection = context.Pipe()
        arguments = worker_connection, os.getpid(), study_directory, device_config
        self._process = context.Process(target=serve_jobs, args=arguments, env=_ENVIRONMENT)
        self._process.start()
        worker_connection.close()
        self._lock = threading.Lock()
        self.futures: dict[int, Future[None]] = {}
        self.is_alive = True
        self._reader = threading.Thread(target=self._read_results, daemon=True)
        self._reader.start()

    def submit(self, job: Job) -> Future[None]:
        """Start `job` in a new thread of the process."""
        future: Future[None] = Future()
        with self._lock:
            if not self.is_alive:
                future.set_exception(BrokenExecutor())
                return future
            self.futures[id(future)] = future
        with suppress(ConnectionError):  # `_read_results` reports a dead process
            self._connection.send_bytes(dumps((id(future), job)))
        return future

    def stop(self) -> None:
        """End the process, and fail its unfinished jobs."""
        self._process.terminate()
        self._reader.join()
        self._connection.close()

    def _read_results(self) -> None:
        fatal_error: Exception = BrokenExecutor()
        with suppress(Exception):  # whatever breaks the connection must also fail the futures
            while True:
                job_id, error = self._connection.recv()
                if isinstance(error, DeviceFailure):  # the process's CUDA context may be unusable
                    fatal_error = error
                    break
                future = self.futures.pop(job_id)
                if error is None:
                    future.set_result(None)
                else:
                    future.set_exception(error)
        self._process.terminate()
        self._process.join()
        with self._lock:
            self.is_alive = False
        for future in self.futures.values():
            future.set_exception(fatal_error)


class CUDAExecutor(JobExecutor):
    """Runs up to `capacity` jobs, divided among `process_count` processes.

    When the GPU lacks memory or a process dies, that process's jobs are retried from their
    checkpoints, with half as many jobs at a time. Only a job that runs alone fails for that cause.
    """

    def __init__(
        self,
        study_directory: StudyDirectory,
        device_config: DeviceConfig,
        *,
        capacity: int,
        process_count: int,
    ) -> None:
        self._study_directory = study_directory
        self._device_config = device_config
        self._capacity = min(capacity, process_count * MAX_STREAMS)
        self._runs_per_worker = math.ceil(self._capacity / process_count)
        self._workers: list[_Worker] = []

    def submit(self, job: Job) -> JobFuture:
        future: JobFuture = Future()
        initial_capacity = self._capacity

        def forward_result(worker_future: Future[None]) -> None:
            error = worker_future.exception()
            if error is None:
                future.set_result(None)
            elif isinstance(error, BrokenExecutor | DeviceFailure) and initial_capacity > 1:
                self._reduce_capacity(initial_capacity // 2, error)
                future.set_exception(RetryRequest())
            else:
                future.set_exception(error)

        self._select_worker().submit(job).add_done_callback(forward_result)
        return future

    def get_capacity(self) -> int:
        return self._capacity

    def shutdown(self) -> None:
        """Stop every worker. An interrupted job resumes from its checkpoint."""
        self._capacity = 1  # so that stopping a worker logs no reduction
        for worker in self._workers:
            worker.stop()

    def _reduce_capacity(self, capacity: int, error: Exception) -> None:
        if capacity < self._capacity:
            self._capacity = capacity
            cause = "it was killed" if isinstance(error, BrokenExecutor) else str(error)
            log.warning("A GPU worker failed (%s). Runs at a time: %d.", cause.strip(), capacity)

    def _select_worker(self) -> _Worker:
        """Return the least busy worker, after starting or stopping workers to fit the capacity."""
        worker_count = math.ceil(self._capacity / self._runs_per_worker)
        self._workers = [worker for worker in self._workers if worker.is_alive]
        for worker in self._workers[worker_count:]:
            if not worker.futures:  # an idle process still holds GPU memory
                worker.stop()
        if len(self._workers) < worker_count:
            self._workers.append(_Worker(self._study_directory, self._device_config))
        return min(self._workers[:worker_count], key=lambda worker: len(worker.futures))

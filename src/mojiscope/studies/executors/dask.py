"""The executor that runs jobs on a Dask cluster."""

import logging
from concurrent.futures import CancelledError
from contextlib import ExitStack
from types import TracebackType

import distributed

from mojiscope.errors import Failure, UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.interface import JobExecutor, JobFuture
from mojiscope.studies.executors.remote_job import RemoteJob
from mojiscope.studies.job import Job

_CONNECT_TIMEOUT_SECONDS = 20


class DaskExecutor(JobExecutor):
    """Sends each job, with its input files, to the scheduler at `address`."""

    def __init__(
        self, study_directory: StudyDirectory, device_config: DeviceConfig, address: str
    ) -> None:
        self._study_directory = study_directory
        self._device_config = device_config
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler responds at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._exit_stack = ExitStack()
        # Dask logs a traceback for each attempt to reconnect.
        self._exit_stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        self._exit_stack.enter_context(self._client)

    def submit(self, job: Job) -> JobFuture:
        remote_job = RemoteJob.from_job(job, self._study_directory)
        future: JobFuture = self._executor.submit(RemoteJob.run, remote_job, self._device_config)
        return future

    def get_capacity(self) -> int:
        if self._client.status != "running":  # a request would block until the timeout
            raise CancelledError
        thread_count: int = sum(self._client.nthreads().values())
        return thread_count + 1  # a queued job makes an adaptive cluster scale up

    def shutdown(self) -> None:
        self._exit_stack.close()

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Shut down, and raise a `Failure` if a lost connection caused `error`."""
        is_disconnected = isinstance(error, Exception) and self._is_connection_error(error)
        self.shutdown()
        if is_disconnected:
            raise Failure(
                f"The connection to the Dask scheduler at {self._address} was lost, so run the "
                "same command again to resume the study."
            ) from None

    def _is_connection_error(self, error: Exception) -> bool:
        if isinstance(error, CancelledError | distributed.comm.core.CommClosedError):
            return True
        return bool(self._client.status != "running")

"""The interface between the scheduler and a backend."""

from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor, Future
from types import TracebackType
from typing import Self

from mojiscope.errors import Failure, UserError
from mojiscope.studies.directory import FileContents
from mojiscope.studies.job import Job

type JobFuture = Future[FileContents | None]
"""Its result is the files to save, or None if the worker wrote to the study's directory."""


class RetryRequest(Exception):
    """The exception of a job that was aborted with others, and should be submitted again."""


def describe_error(error: BaseException) -> str:
    """Return the cause of a job's `error`, for the user."""
    if isinstance(error, BrokenExecutor):
        return (
            "Its worker was killed, perhaps for lack of memory. Run the study again to resume it."
        )
    if isinstance(error, UserError | Failure):
        return str(error)
    return f"{type(error).__name__}: {error}"


class JobExecutor(ABC):
    """Runs jobs asynchronously. As a context manager, it shuts down on exit."""

    @abstractmethod
    def submit(self, job: Job) -> JobFuture:
        """Start `job`. If its worker dies, the future's exception is a `BrokenExecutor`."""

    @abstractmethod
    def get_capacity(self) -> int:
        """Return the maximum number of unfinished jobs. It is at least 1, and may vary."""

    @abstractmethod
    def shutdown(self) -> None:
        """Release all workers, and abort any unfinished job."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.shutdown()

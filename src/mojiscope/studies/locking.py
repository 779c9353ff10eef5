"""Mutual exclusion between different requests in one study directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

lazy from filelock import FileLock, Timeout

from mojiscope.errors import UserError
from mojiscope.io.writing import lock_directory
from mojiscope.studies.gitignore import ignore_directory


@contextmanager
def register_request(directory: Path, request_hash: str) -> Iterator[None]:
    """Hold a lock on `directory` that is shared with processes of the same `request_hash`.

    Each process locks its own file, whose name starts with `request_hash`.
    """
    locks_directory = directory / ".requests"
    lock_path = locks_directory / f"{request_hash}-{uuid4().hex}.lock"
    lock = FileLock(lock_path)
    with lock_directory(directory, wait=True):
        ignore_directory(locks_directory)
        for other_path in locks_directory.glob("*.lock"):
            if not _is_locked(other_path):
                other_path.unlink(missing_ok=True)
            elif not other_path.name.startswith(request_hash):
                raise UserError(
                    f"A different study is running in {directory}, and holds {other_path}. Wait "
                    "for it to finish, or choose another `out=`."
                )
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        lock_path.unlink(missing_ok=True)


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True

"""Atomic file writes, and directory locks between processes."""

import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from xopen import xopen
lazy from filelock import BaseFileLock, FileLock, Timeout, lock_descriptor

from mojiscope.errors import UserError
from mojiscope.io.text import expand_user_path
from mojiscope.logging import log

_PARTIAL_PREFIX = ".partial-"
_PARTIAL_NAME = re.compile(rf"{re.escape(_PARTIAL_PREFIX)}[0-9]+-.+")
_STALE_SECONDS = 24 * 3600
"""Without flock, a partial file that is unmodified for this long has no live writer."""
_LOCK_NOTICE_SECONDS = 10
_SOFT_LOCK_TIMEOUT_SECONDS = 600


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    path = expand_user_path(path)
    if path.is_dir():
        raise UserError(f"{path} is a directory, not a file.")
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        yield path
        return
    path = path.resolve()
    create_directory(path.parent)
    with _create_partial_file(path) as partial_path:
        yield partial_path
        with partial_path.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial_path)
        partial_path.replace(path)


@contextmanager
def _create_partial_file(path: Path) -> Iterator[Path]:
    """Yield a new file in the directory of `path`, locked to show that its writer is alive."""
    while True:
        partial_path = path.with_name(f"{_PARTIAL_PREFIX}{secrets.randbits(40)}-{path.name}")
        try:
            file = partial_path.open("xb")
        except PermissionError:
            raise UserError(f"{path} cannot be written: permission denied.") from None
        with file:
            try:
                with suppress(OSError):  # the file system has no flock
                    lock_descriptor(file.fileno())
                if partial_path.exists():  # else it was removed as stale before it was locked
                    yield partial_path
                    return
            finally:
                partial_path.unlink(missing_ok=True)


def _remove_stale_partial_files(directory: Path) -> None:
    for path in directory.glob(f"{_PARTIAL_PREFIX}*"):
        if _PARTIAL_NAME.fullmatch(path.name) and path.is_file():
            # Its writer may rename it meanwhile, or it may belong to another user.
            with suppress(FileNotFoundError, PermissionError), path.open("rb+") as file:
                if _is_stale(file):
                    path.unlink()


def _is_stale(file: BinaryIO) -> bool:
    try:
        return lock_descriptor(file.fileno(), blocking=False)
    except OSError:
        return time.time() - os.fstat(file.fileno()).st_mtime > _STALE_SECONDS


def is_standard_output(path: Path) -> bool:
    """Return whether `path` names standard output, which the shell may have opened to append."""
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the contents of `path` with `content`, atomically."""
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(content)


def write_text(path: Path | None, chunks: Iterable[str]) -> None:
    """Write `chunks` as UTF-8 to `path`, compressed according to its suffix.

    If `path` is None or names standard output, write there.
    """
    if path is None or is_standard_output(path):
        sys.stdout.buffer.writelines(chunk.encode() for chunk in chunks)
        sys.stdout.buffer.flush()
        return
    with write_atomically(path) as partial_path, xopen(partial_path, "wb", threads=0) as file:
        file.writelines(chunk.encode() for chunk in chunks)


def create_directory(directory: Path) -> None:
    """Create `directory` and its parents, if they are missing."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except FileExistsError, NotADirectoryError:
        cause = "it or one of its parents is a file"
        raise UserError(f"Cannot create directory {directory}: {cause}.") from None
    except PermissionError:
        raise UserError(f"Cannot create directory {directory}: permission denied.") from None


@contextmanager
def lock_directory(directory: Path, *, wait: bool = False) -> Iterator[None]:
    """Lock `directory` against other writers, and remove the partial files of killed ones.

    If another process holds the lock, raise `UserError`, or with `wait` block until it is free.
    """
    create_directory(directory)
    lock = FileLock(directory / ".lock")
    if wait:
        _wait_for_lock(lock)
    elif error := _try_lock(lock, timeout=0):
        raise UserError(f"Another process is writing {directory}. {_describe_timeout(error)}")
    try:
        _remove_stale_partial_files(directory)
        yield
    finally:
        lock.release()


def _try_lock(lock: BaseFileLock, timeout: float) -> Timeout | None:
    """Acquire `lock` within `timeout` seconds, or return the error."""
    try:
        lock.acquire(timeout=timeout)
    except Timeout as error:
        return error
    return None


def _wait_for_lock(lock: BaseFileLock) -> None:
    """Block until `lock` is acquired. Only a soft lock of another host can time out."""
    error = _try_lock(lock, _LOCK_NOTICE_SECONDS)
    if error is None:
        return
    log.warning("%s Waiting for it.", _describe_timeout(error))
    while error := _try_lock(lock, _SOFT_LOCK_TIMEOUT_SECONDS):
        if _has_remote_holder(error):
            raise UserError(_describe_timeout(error))


def _has_remote_holder(error: Timeout) -> bool:
    """Return whether `error` is from a soft lock of another host, whose holder may have died."""
    # filelock adds the holder to the message only when it cannot check that the holder is alive.
    return str(error) != str(Timeout(error.lock_file))


def _describe_timeout(error: Timeout) -> str:
    if _has_remote_holder(error):
        return f"{error} If that process has ended, delete {error.lock_file}."
    return str(error)

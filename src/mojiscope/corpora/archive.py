"""Downloading a corpus's files, and extracting those of a treebank from its archive."""

import gzip
import re
import shutil
import tarfile
import time
import zlib
from contextlib import suppress
from pathlib import Path

lazy import requests
lazy import urllib3

from mojiscope import limits
from mojiscope.errors import DownloadError, UserError
from mojiscope.logging import log
from mojiscope.progress import show_progress

_EXTRACTED_MEMBER = re.compile(
    r"[^/]+/([A-Za-z0-9][\w-]*\.conllu|LICENSE\.txt|README\.(?:md|txt))", re.ASCII
)
_TRANSIENT_STATUS_CODES = (408, 429, 500, 502, 503, 504)


def get_mirror_variable(name: str) -> str:
    """Return the environment variable that sets the location of the corpus `name`."""
    return f"MOJISCOPE_{name.partition(':')[0].upper()}"


def download_file(name: str, url: str, path: Path, max_bytes: int | None = None) -> None:
    """Download `url`, a file of the corpus `name`, to `path`. `max_bytes` replaces the size limit.

    Transient failures are retried. The `Retry` is applied here because one that is mounted on a
    session does not cover a connection that drops in the middle of the response body.
    """
    # `other` counts failures without an HTTP status. It is low so that an offline host fails fast.
    retry = urllib3.Retry(total=6, other=3, backoff_factor=1)
    while True:
        try:
            _stream_to_file(name, url, path, max_bytes or limits.MAX_FILE_BYTES)
        except requests.RequestException as error:
            retry = _wait_for_retry(retry, error, name, url)
        else:
            return


def _stream_to_file(name: str, url: str, path: Path, max_bytes: int) -> None:
    with (
        show_progress(name) as report_progress,
        requests.get(url, stream=True, timeout=60) as response,
        path.open("wb") as file,
    ):
        response.raise_for_status()
        total_bytes = response.raw.length_remaining
        if total_bytes and total_bytes > max_bytes:
            raise _make_size_error(url, max_bytes)
        for chunk in response.iter_content(2**16):
            file.write(chunk)
            byte_count = file.tell()
            if byte_count > max_bytes:
                raise _make_size_error(url, max_bytes)
            fraction = min(1, byte_count / total_bytes) if total_bytes else 0
            report_progress(fraction, f"{byte_count / 1e6:.1f} MB")


def _wait_for_retry(
    retry: urllib3.Retry, error: requests.RequestException, name: str, url: str
) -> urllib3.Retry:
    """Sleep and return the incremented `retry`, or raise if `error` is permanent or the last."""
    response = None if error.response is None else error.response.raw
    if response is not None and response.status == 404:
        raise UserError(f"There is no corpus {name}: {url} was not found (404).") from None
    cause = type(error).__name__ if response is None else f"HTTP {response.status}"
    failure = DownloadError(
        f"{name} could not be downloaded from {url} ({cause}). Try again, or set "
        f"{get_mirror_variable(name)} to a local directory or a mirror."
    )
    if not _is_transient(error):
        raise failure from None
    try:
        retry = retry.increment("GET", url, response, error if response is None else None)
    except urllib3.exceptions.MaxRetryError:
        raise failure from None
    delay = retry.get_backoff_time()
    if response is not None:
        with suppress(urllib3.exceptions.InvalidHeader):
            delay = retry.get_retry_after(response) or delay
    log.warning("Downloading %s failed (%s). Retrying in %.0f s.", name, cause, delay)
    time.sleep(delay)
    return retry


def _is_transient(error: requests.RequestException) -> bool:
    if error.response is not None:
        return error.response.status_code in _TRANSIENT_STATUS_CODES
    return isinstance(
        error,
        requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError,
    )


def unpack_archive(archive_path: Path, directory: Path, url: str) -> None:
    """Copy the top-level treebank files of `archive_path`, which came from `url`, to `directory`.

    Links and paths in the archive are never followed.
    """
    try:
        with gzip.open(archive_path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.offset_data + member.size > limits.MAX_FILE_BYTES:
                    raise _make_size_error(url, limits.MAX_FILE_BYTES)
                _extract_member(archive, member, directory)
            stream.read(2**20)  # Reach the end of the stream, where gzip verifies its checksum.
    except gzip.BadGzipFile, tarfile.TarError, EOFError, zlib.error:
        raise DownloadError(
            f"{url} is not a valid archive: it is truncated, or it is a web page."
        ) from None


def _extract_member(archive: tarfile.TarFile, member: tarfile.TarInfo, directory: Path) -> None:
    """Copy `member` of `archive` to `directory` if it is a treebank file that is not yet there."""
    match = _EXTRACTED_MEMBER.fullmatch(member.name)
    if not match or not member.isfile():
        return
    path = directory / match[1]
    content = archive.extractfile(member)
    if content and not path.exists():
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)


def _make_size_error(url: str, max_bytes: int) -> DownloadError:
    return DownloadError(f"{url} exceeds the size limit of {max_bytes:,} bytes.")

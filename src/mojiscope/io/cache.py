"""The cache directory, and memoized hashes of files."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

lazy import platformdirs

from mojiscope.errors import UserError


def get_cache_directory() -> Path:
    """Return $MOJISCOPE_CACHE, or else the platform's user cache directory."""
    return Path(os.environ.get("MOJISCOPE_CACHE") or platformdirs.user_cache_path("mojiscope"))


def hash_file(path: Path) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of `path`. An unmodified file is read once."""
    if path.is_dir():
        raise UserError(f"{path} is a directory, not a file.")
    if not path.is_file():
        raise UserError(f"{path} does not exist.")
    status = path.stat()
    return _hash_contents(path.resolve(), (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=256)
def _hash_contents(path: Path, file_status: tuple[int, int, int]) -> str:
    """Hash the file at `path`. `file_status` only invalidates the memoized result."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]

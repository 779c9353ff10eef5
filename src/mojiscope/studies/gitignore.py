"""Exclusion from version control of files that contain corpus text or paths."""

from collections.abc import Sequence
from pathlib import Path

from mojiscope.io.writing import write_bytes

_COMMENT = "# mojiscope: these can hold corpus text or paths."


def ignore_directory(directory: Path) -> None:
    """Create `directory` with a `.gitignore` that covers all of its contents."""
    add_ignore_patterns(directory, ["*"])


def add_ignore_patterns(directory: Path, patterns: Sequence[str]) -> None:
    """Append those `patterns` that the `.gitignore` in `directory` lacks."""
    path = directory / ".gitignore"
    content = path.read_bytes() if path.is_file() else b""
    existing = set(content.decode(errors="replace").splitlines())
    missing = [
        pattern
        for pattern in patterns
        if pattern not in existing and pattern.lstrip("/") not in existing
    ]
    if not missing:
        return
    if content and not content.endswith(b"\n"):
        content += b"\n"
    write_bytes(path, content + "\n".join([_COMMENT, *missing, ""]).encode())

"""Tracking of the generated files in a study's directory, so that users' files are kept."""

import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mojiscope.io.schema import hash_bytes
from mojiscope.io.writing import write_bytes
from mojiscope.logging import log

_MANIFEST_FILE = ".report-files.json"
_MANIFEST_SCHEMA = TypeAdapter(dict[str, list[str]])
"""The hashes that each file has if a report wrote it, by path relative to the study."""
_RELEASED_TABLE_NAMES = (
    *("influence", "correlations", "omissions", "published", "agreement"),
    *("variants", "data", "settings", "left-out"),
)
_RELEASED_TABLE_PATTERN = re.compile(rb"% Needs \\usepackage\{booktabs\}|\*\*.*\*\*\n\n\| ")
_RELEASED_FIGURE_PATTERN = re.compile(r"figures/(influence|variants|learning-curves)\.(pdf|png)")


def write_generated_files(directory: Path, contents: Mapping[str, bytes]) -> None:
    """Write `contents`, by path relative to `directory`, and delete other reports' files.

    A file that no report wrote, or that was edited since, is neither replaced nor deleted.
    """
    pending_manifest = _select_writable_files(directory, contents)
    # Save both the old and the new hashes first, so that an interrupted write can be repeated.
    _write_manifest(directory, pending_manifest)
    final_manifest = {}
    for name in pending_manifest:
        content = contents.get(name)
        if content is None:
            (directory / name).unlink()
        else:
            write_bytes(directory / name, content)
            final_manifest[name] = [hash_bytes(content)]
    _write_manifest(directory, final_manifest)


def _select_writable_files(directory: Path, contents: Mapping[str, bytes]) -> dict[str, list[str]]:
    """Return the new and the current hash of each file that may be written or deleted."""
    previous_manifest = _read_manifest(directory)
    manifest = {}
    existing_paths = [*directory.glob("tables/*"), *directory.glob("figures/*")]
    existing_names = [path.relative_to(directory).as_posix() for path in existing_paths]
    for name in dict.fromkeys([*contents, *existing_names]):
        content = contents.get(name)
        path = directory / name
        hashes = [] if content is None else [hash_bytes(content)]
        if path.is_file():
            existing_content = path.read_bytes()
            if not _is_generated(name, existing_content, content, previous_manifest):
                if content is not None:
                    log.warning(
                        "%s was not written by a report, or was edited, so it is not updated. "
                        "Rename it to get the report's version.",
                        path,
                    )
                continue
            hashes.append(hash_bytes(existing_content))
        if hashes:
            manifest[name] = hashes
    return manifest


def _is_generated(
    name: str,
    existing_content: bytes,
    content: bytes | None,
    manifest: Mapping[str, list[str]] | None,
) -> bool:
    """Return whether a report wrote `existing_content`, the current content of the file `name`.

    `content` is its replacement, and `manifest` is that of the previous report, if any.
    """
    if existing_content == content:
        return True
    if manifest is not None:
        return hash_bytes(existing_content) in manifest.get(name, [])
    # Release 0.1.0 kept no manifest. Its tables are recognizable, and its figures are those
    # that the study still has.
    if name.startswith("tables/"):
        is_released_name = Path(name).stem in _RELEASED_TABLE_NAMES
        return is_released_name and bool(_RELEASED_TABLE_PATTERN.match(existing_content))
    return content is not None and bool(_RELEASED_FIGURE_PATTERN.fullmatch(name))


def _read_manifest(directory: Path) -> dict[str, list[str]] | None:
    try:
        return _MANIFEST_SCHEMA.validate_json((directory / _MANIFEST_FILE).read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def _write_manifest(directory: Path, manifest: dict[str, list[str]]) -> None:
    write_bytes(directory / _MANIFEST_FILE, _MANIFEST_SCHEMA.dump_json(manifest, indent=1) + b"\n")

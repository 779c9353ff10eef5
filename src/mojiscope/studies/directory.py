"""The layout of a study's directory.

`study.json` maps each grid cell to a run, and `runs/` has a record of each finished run. These two
determine the results. `models/` is a cache that avoids retraining when a probe is added.
"""

from dataclasses import dataclass
from pathlib import Path

from mojiscope.errors import NewerFormatError, UserError
from mojiscope.inference.manifest import MANIFEST_FILE
from mojiscope.io.schema import Schema
from mojiscope.io.writing import write_bytes, write_text
from mojiscope.studies.gitignore import add_ignore_patterns, ignore_directory
from mojiscope.studies.manifest import StudyManifest
from mojiscope.studies.records import RunRecord

type FileContents = dict[str, bytes]
"""By POSIX path relative to a study's directory."""

_STUDY_MANIFEST_FILE = "study.json"
_REPORT_PATHS = "results.tsv", "report.html", "figures", "tables"
_IGNORE_PATTERNS = "/report.html", "/tables/left-out.*", "/.lock"
_PRIVATE_DIRECTORIES = "models", "failures"


@dataclass(frozen=True)
class StudyDirectory:
    """Locates, reads and writes the files of one study."""

    path: Path

    def get_model_directory(self, run_name: str) -> Path:
        return self.path / "models" / run_name

    def get_record_path(self, run_name: str) -> Path:
        return self.path / "runs" / f"{run_name}.json"

    def get_failure_path(self, run_name: str) -> Path:
        return self.path / "failures" / f"{run_name}.txt"

    def get_progress_path(self, run_name: str) -> Path:
        """Return the file that holds the completed percentage while `run_name` trains."""
        return self.get_model_directory(run_name) / "progress.txt"

    def get_predictions_path(self, run_name: str, test_fingerprint: str) -> Path:
        """Return the path of a run's predictions. They hold corpus text, so it is in `models/`."""
        return self.get_model_directory(run_name) / f"outputs-{test_fingerprint}.json"

    def has_model(self, run_name: str) -> bool:
        return (self.get_model_directory(run_name) / MANIFEST_FILE).exists()

    def has_run(self, run_name: str) -> bool:
        """Return whether a record or a model is saved under `run_name`."""
        return self.get_record_path(run_name).exists() or self.has_model(run_name)

    def read_record(self, run_name: str) -> RunRecord | None:
        """Read the record of `run_name`. Return None if it is missing or damaged."""
        try:
            record = _read_document(RunRecord, self.get_record_path(run_name))
            if record:
                record.check_counts()
        except NewerFormatError:
            raise
        except UserError:
            return None
        return record

    def read_progress(self, run_name: str) -> float:
        """Return the completed fraction of the training of `run_name`, or 0 if it is unknown."""
        try:
            return int(self.get_progress_path(run_name).read_text(encoding="utf-8")) / 100
        except OSError, ValueError:
            return 0

    def read_run_files(self, run_name: str) -> FileContents:
        """Read the files of `run_name` in a safe write order: weights, manifest, then record."""
        model_paths = self.get_model_directory(run_name).glob("[!.]*")
        paths = sorted(model_paths, key=lambda path: path.name == MANIFEST_FILE)
        paths.append(self.get_record_path(run_name))
        return {
            path.relative_to(self.path).as_posix(): path.read_bytes()
            for path in paths
            if path.is_file()
        }

    def write_files(self, files: FileContents) -> None:
        """Write `files` in order, each atomically."""
        for relative_path, content in files.items():
            write_bytes(self.path / relative_path, content)

    def read_manifest(self) -> StudyManifest | None:
        """Read the manifest. Return None if the directory has no study."""
        return _read_document(StudyManifest, self.path / _STUDY_MANIFEST_FILE)

    def require_manifest(self) -> StudyManifest:
        """Read the manifest. Raise a `UserError` if the directory has no study."""
        if manifest := self.read_manifest():
            return manifest
        cause = f"it has no {_STUDY_MANIFEST_FILE}" if self.path.exists() else "it does not exist"
        raise UserError(f"{self.path} is not a study's directory: {cause}.")

    def write_manifest(self, manifest: StudyManifest) -> None:
        """Replace the saved manifest with `manifest`. The caller must hold the directory's lock."""
        write_text(self.path / _STUDY_MANIFEST_FILE, [manifest.model_dump_json(indent=1), "\n"])

    def check_no_conflicting_files(self) -> None:
        """Raise a `UserError` if the report of a new study would overwrite existing files."""
        if (self.path / _STUDY_MANIFEST_FILE).is_file():
            return
        for name in _REPORT_PATHS:
            path = self.path / name
            if path.exists():
                raise UserError(f"A study would replace {path}. Choose another `out=`.")

    def ignore_private_files(self, *, create: bool = False) -> None:
        """Make git ignore what can hold corpus text. `create` also makes missing directories."""
        add_ignore_patterns(self.path, _IGNORE_PATTERNS)
        for name in _PRIVATE_DIRECTORIES:
            if create or (self.path / name).is_dir():
                ignore_directory(self.path / name)


def _read_document[S: Schema](schema: type[S], path: Path) -> S | None:
    if not path.is_file():
        return None
    return schema.from_json(path.read_bytes(), path)

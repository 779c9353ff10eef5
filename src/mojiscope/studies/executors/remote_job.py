"""A job that carries its files, for a worker without a shared file system."""

import logging
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from mojiscope.inference.device import DeviceConfig
from mojiscope.logging import log
from mojiscope.studies.directory import FileContents, StudyDirectory
from mojiscope.studies.executors.streams import use_own_stream
from mojiscope.studies.job import Job
from mojiscope.studies.worker import run_job


@dataclass(frozen=True)
class RemoteJob:
    """A job with relative paths, and the contents of the files at those paths."""

    job: Job
    files: FileContents

    @classmethod
    def from_job(cls, job: Job, study_directory: StudyDirectory) -> Self:
        """Bundle `job` with its input files and its existing files in `study_directory`."""
        files = study_directory.read_run_files(job.run_name)

        def add_input_file(path: Path) -> Path:
            relative_path = f"inputs/{len(files)}/{path.name}"
            files[relative_path] = path.read_bytes()
            return Path(relative_path)

        return cls(job.map_paths(add_input_file), files)

    def run(self, device_config: DeviceConfig) -> FileContents:
        """Run the job in a temporary directory, and return the run's new and changed files."""
        log.setLevel(logging.ERROR)
        with TemporaryDirectory(prefix="mojiscope-") as temporary_directory:
            root = Path(temporary_directory)
            study_directory = StudyDirectory(root)
            study_directory.write_files(self.files)
            with use_own_stream(device_config):
                run_job(self.job.map_paths(root.joinpath), study_directory, device_config)
            run_files = study_directory.read_run_files(self.job.run_name)
        return {
            path: content for path, content in run_files.items() if self.files.get(path) != content
        }

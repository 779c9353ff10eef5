"""Checks that a directory can take a new model."""

from pathlib import Path

from mojiscope.errors import UserError
from mojiscope.inference.manifest import CHECKPOINT_FILE, MANIFEST_FILE, read_manifest


def read_run_name(directory: Path) -> str | None:
    """Return the run name of the model in `directory`, or None. Refuse a foreign `model.json`."""
    if not (directory / MANIFEST_FILE).exists():
        return None
    try:
        return read_manifest(directory).training.run
    except UserError:
        raise UserError(
            f"{directory / MANIFEST_FILE} is not a mojiscope model's file that this release can "
            "read. Choose another directory, or use `overwrite=True` to replace it."
        ) from None


def check_no_existing_model(directory: Path) -> None:
    """Raise a `UserError` if `directory` contains a model or a checkpoint."""
    run_name = read_run_name(directory)
    if (directory / CHECKPOINT_FILE).exists():
        raise UserError(
            f"{directory} holds an unfinished run. "
            "Use `resume=True`, or `overwrite=True` to start again."
        )
    if run_name:
        raise UserError(f"{directory} already holds a model. To replace it, use `overwrite=True`.")

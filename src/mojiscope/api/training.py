"""Training one model."""

from pathlib import Path
from typing import Any

from mojiscope.api.in_memory import CorpusSource, create_data_files
from mojiscope.api.model import Model
from mojiscope.api.model_directory import check_no_existing_model, read_run_name
from mojiscope.api.settings import resolve_settings
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.manifest import CHECKPOINT_FILE, MANIFEST_FILE, read_manifest
from mojiscope.inference.serialization import TrainedModel, load_model
from mojiscope.io.text import expand_user_path
from mojiscope.io.writing import lock_directory
from mojiscope.logging import log
from mojiscope.progress import show_progress
from mojiscope.settings.overrides import combine_overrides
from mojiscope.tasks.registry import get_task
from mojiscope.training.run_identity import RunSpec
lazy from mojiscope.training.trainer import Trainer, train_and_save


def train(
    task: str,
    corpus: CorpusSource,
    *,
    out: str | Path | None = None,
    preset: str | None = None,
    seed: int = 1,
    config: str | Path | None = None,
    settings: dict[str, Any] | None = None,
    pair: str | None = None,
    encoding: str = "utf-8",
    spaced: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    **changes: Any,
) -> Model:
    """Train a model for `task` on `corpus`, and keep the epoch that is best on dev.

    Any setting can be a keyword, as in `epochs=5`, or an entry of `settings`. With `out`, the
    model is saved there, and so are checkpoints, from which `resume` continues exactly.
    """
    resolved_task = get_task(task)
    device_config = DeviceConfig(device, threads)
    overrides = combine_overrides(settings or {}, changes)
    resolved_settings = resolve_settings(resolved_task, overrides, preset, config)
    resolved_task.pin_resources(resolved_settings)  # reports a missing file before any corpus I/O
    directory = expand_user_path(out) if out else None
    if directory and not (resume or overwrite):
        check_no_existing_model(directory)
    if resume and not directory:
        raise UserError("`resume=True` needs `out=`, the directory with the checkpoint.")
    with create_data_files() as files:
        path = files.write_corpus(corpus, resolved_task.get_record_format(resolved_settings, pair))
        opened_corpus = resolved_task.open_corpus(path, ReadOptions(encoding, pair, spaced))
        loader = SplitLoader(resolved_task, opened_corpus, resolved_settings)
        training_data = loader.get_training_data(SamplingConfig(), seed)
    run = RunSpec(resolved_task, resolved_settings, seed, loader.corpus, *training_data)
    if directory is None:
        with show_progress(f"Training the {task}") as report_progress:
            return Model(Trainer(run, device_config).train(report_progress))
    with lock_directory(directory):
        return Model(
            _train_in_directory(directory, run, device_config, resume=resume, overwrite=overwrite)
        )


def _train_in_directory(
    directory: Path, run: RunSpec, device_config: DeviceConfig, *, resume: bool, overwrite: bool
) -> TrainedModel:
    """Train `run` in the locked `directory`, or with `resume` load it if it is finished."""
    if not overwrite:
        read_run_name(directory)  # resuming must not replace a foreign model.json either
    has_checkpoint = (directory / CHECKPOINT_FILE).exists()
    if resume and (directory / MANIFEST_FILE).exists() and not has_checkpoint:
        if read_manifest(directory).training.run == run.name:
            log.info("%s is already finished.", directory)
            return load_model(directory, device_config)
        if not overwrite:
            raise UserError(
                f"{directory} cannot be resumed: its finished model has other data, settings or "
                "seed. To replace it, use `overwrite=True`."
            )
    if not (resume or overwrite):
        check_no_existing_model(directory)  # another process may have written a model since
    with show_progress(f"Training the {run.task.name}") as report_progress:
        return train_and_save(directory, run, device_config, report_progress, resume=resume)

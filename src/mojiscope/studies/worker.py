"""Execution of one job: train the model if necessary, measure it, and write its record."""

import json
from pathlib import Path
from typing import Any

from mojiscope.data.splits import Examples
from mojiscope.errors import Failure, NewerFormatError, UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.manifest import MANIFEST_FILE
from mojiscope.inference.serialization import TrainedModel, load_model
from mojiscope.io.writing import lock_directory, write_text
from mojiscope.probing.probes import resolve_probe
from mojiscope.probing.runner import ProbeRunner
from mojiscope.progress import ProgressCallback
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.job import Job, ProbeRequest
from mojiscope.studies.loader_cache import acquire_loader
from mojiscope.studies.records import RunRecord, SerializedStatistics, TestSetResult
from mojiscope.training.run_identity import fingerprint_test_set
lazy from mojiscope.inference.hub_predictor import HubPredictor
lazy from mojiscope.inference.predictor import Predictor
lazy from mojiscope.studies.hub_worker import load_hub_model
lazy from mojiscope.training.trainer import train_and_save

type AnyPredictor = Predictor[Any, Any] | HubPredictor[Any, Any]


def run_job(
    job: Job,
    study_directory: StudyDirectory,
    device_config: DeviceConfig,
    report_progress: ProgressCallback | None = None,
) -> None:
    """Complete the record of `job` in `study_directory`. Threads may call this concurrently.

    It blocks while another process holds the run's lock, and then does only the remaining work.
    `report_progress` is called after each training step.
    """
    with lock_directory(study_directory.get_model_directory(job.run_name), wait=True):
        previous_record = study_directory.read_record(job.run_name)
        if job.is_done(previous_record):
            return
        predictor: AnyPredictor
        if job.hub_request:
            predictor, record = load_hub_model(job, job.hub_request, device_config)
        else:
            model = _load_saved_model(job, study_directory, device_config)
            if model is None:
                model = _train_model(job, study_directory, device_config, report_progress)
            predictor = model.predictor
            record = RunRecord(
                format=RunRecord.get_current_format(),
                task=job.task_name,
                settings=predictor.settings.model_dump(mode="json"),
                training=model.training,
                tests={},
            )
        # A model that was retrained on another machine can differ from the one that was measured.
        if previous_record and _list_dev_scores(previous_record) == _list_dev_scores(record):
            record.tests.update(previous_record.tests)
        _measure_test_sets(job, predictor, record.tests, previous_record, study_directory)
        write_text(study_directory.get_record_path(job.run_name), [record.model_dump_json(), "\n"])


def _load_saved_model(
    job: Job, study_directory: StudyDirectory, device_config: DeviceConfig
) -> TrainedModel | None:
    """Return the model of `job`, or None if it is missing or damaged."""
    if not study_directory.has_model(job.run_name):
        return None
    model_directory = study_directory.get_model_directory(job.run_name)
    scoring_overrides = job.settings.model_dump(include=set(job.settings.NEVER_HASHED))
    try:
        return load_model(model_directory, device_config, scoring_overrides)
    except NewerFormatError:
        raise
    except UserError:
        (model_directory / MANIFEST_FILE).unlink()
        return None


def _train_model(
    job: Job,
    study_directory: StudyDirectory,
    device_config: DeviceConfig,
    report_progress: ProgressCallback | None,
) -> TrainedModel:
    with acquire_loader(job) as loader:
        run = loader.build_run(job.settings, job.sampling, job.seed)
    if job.run_name not in run.compatible_names:
        raise _make_changed_data_error(job)
    progress_path = study_directory.get_progress_path(job.run_name)
    written_percent = 0

    def record_progress(fraction: float, status: str) -> None:
        nonlocal written_percent
        percent = int(100 * fraction)
        if percent > written_percent:
            written_percent = percent
            progress_path.write_text(str(percent), encoding="utf-8")
        if report_progress:
            report_progress(fraction, status)

    model_directory = study_directory.get_model_directory(job.run_name)
    try:
        return train_and_save(
            model_directory, run, device_config, record_progress, discard_damaged=True
        )
    finally:
        progress_path.unlink(missing_ok=True)


def _make_changed_data_error(job: Job) -> Failure:
    return Failure(
        f"The files of {job.corpus.name} changed after the study began, or this worker has "
        "another release of mojiscope."
    )


def _measure_test_sets(
    job: Job,
    predictor: AnyPredictor,
    results: dict[str, TestSetResult],
    previous_record: RunRecord | None,
    study_directory: StudyDirectory,
) -> None:
    """Add to `results`, by fingerprint, what it lacks of `job` and of `previous_record`."""
    for split, fingerprint in job.test_fingerprints.items():
        with acquire_loader(job) as loader:
            examples, actual_fingerprint = loader.load_test_set(split, job.sampling)
        if isinstance(predictor, HubPredictor):
            examples = predictor.label_mapping.map_examples(examples, job.corpus.name)
            actual_fingerprint = fingerprint_test_set(predictor.task, job.settings, examples)
        if actual_fingerprint != fingerprint:
            raise _make_changed_data_error(job)
        breakdowns = predictor.breakdowns
        recorded_names = [name for name, breakdown in breakdowns.items() if breakdown.is_recorded]
        probe_runner = ProbeRunner(predictor, examples, recorded_names)
        if fingerprint not in results:
            predictions_path = study_directory.get_predictions_path(job.run_name, fingerprint)
            results[fingerprint] = _evaluate_model(
                predictor, examples, probe_runner, predictions_path
            )
        probes = _list_recorded_probes(previous_record, fingerprint) + job.probes
        results[fingerprint] = _add_probe_results(results[fingerprint], job, probe_runner, probes)


def _list_dev_scores(record: RunRecord) -> list[float]:
    return [epoch.dev for epoch in record.training.history] if record.training else []


def _list_recorded_probes(record: RunRecord | None, fingerprint: str) -> list[ProbeRequest]:
    """Return the probes in `record` on the test set `fingerprint`, except `NAME@VERSION` keys."""
    if record is None or fingerprint not in record.tests:
        return []
    return [
        (channel, probe_key)
        for channel, probe_keys in record.tests[fingerprint].probed.items()
        for probe_key in probe_keys
        if "@" not in probe_key
    ]


def _evaluate_model(
    predictor: AnyPredictor,
    examples: Examples,
    probe_runner: ProbeRunner,
    predictions_path: Path,
) -> TestSetResult:
    """Return the result on `examples` without probes, and save the predictions if the task asks."""
    task = predictor.task
    if task.saves_predictions:
        rows = [
            (text.tokens, task.format_prediction(target), task.format_prediction(prediction))
            for (text, target), prediction in zip(examples, probe_runner.predictions, strict=True)
        ]
        write_text(predictions_path, [json.dumps(rows, ensure_ascii=False)])
    all_statistics = predictor.evaluate(examples, probe_runner.predictions)
    scores = {statistics.metric: statistics.score for statistics in all_statistics}
    if task.has_tokenizer and isinstance(predictor, Predictor):
        for statistics in task.score_raw_text(predictor, examples, predictor.settings):
            scores[f"raw_{statistics.metric}"] = statistics.score
    unknown_rate = None
    overlap_count = None
    spelling_length = None
    if isinstance(predictor, Predictor):  # a Hugging Face model's training text is unknown
        unknown_rate = predictor.word_counts.compute_unknown_rate(probe_runner.texts)
        spelling_length = predictor.compute_spelling_length(probe_runner.texts)
        overlap_count = predictor.vocabulary.count_overlap(probe_runner.texts)
    return TestSetResult(
        baseline=SerializedStatistics.from_statistics(probe_runner.baseline),
        scores=scores,
        unknown_rate=unknown_rate,
        overlap=overlap_count,
        spelling_length=spelling_length,
        probed={},
    )


def _add_probe_results(
    result: TestSetResult, job: Job, probe_runner: ProbeRunner, probes: list[ProbeRequest]
) -> TestSetResult:
    """Return a copy of `result` with the statistics of those `probes` that it lacks."""
    by_channel = {channel: dict(by_probe) for channel, by_probe in result.probed.items()}
    changed_words = dict(result.changed_words)
    for channel, probe_name in probes:
        by_probe = by_channel.setdefault(channel, {})
        probe_key = job.get_probe_key(probe_name)
        if probe_key in by_probe:
            continue
        probe = resolve_probe(probe_name)
        statistics = probe_runner.run_probe(channel, probe, job.draw_count)
        by_probe[probe_key] = SerializedStatistics.from_statistics(statistics)
        if probe.rate is not None:
            changed_words[probe_key] = probe_runner.noise_sampler.compute_changed_percentage(probe)
    return result.model_copy(update={"probed": by_channel, "changed_words": changed_words})

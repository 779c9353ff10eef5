"""Loading the Hugging Face model of a job."""

import platform
from importlib.metadata import version
from typing import Any

from mojiscope.errors import Failure
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.hub_predictor import HubPredictor
from mojiscope.pretrained.classifier_source import ClassifierSource
from mojiscope.studies.job import HubRequest, Job
from mojiscope.studies.records import HubRun, RunRecord
from mojiscope.tasks.registry import get_task
from mojiscope.version import __version__


def load_hub_model(
    job: Job, request: HubRequest, device_config: DeviceConfig
) -> tuple[HubPredictor[Any, Any], RunRecord]:
    """Return the model that `request` of `job` names, and its record without any test set."""
    source = ClassifierSource.resolve(request.location)
    if source.identity.files != request.identity.files:
        raise Failure(f"The files of {request.identity.name} changed after the study began.")
    task = get_task(job.task_name)
    predictor = HubPredictor.load(source, task, job.settings, request.new_labels, device_config)
    versions = {"mojiscope": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    hub_run = HubRun(
        identity=request.identity,
        labels=request.new_labels,
        device=predictor.device.type,
        threads=predictor.thread_count,
        precision=predictor.precision,
        versions=versions,
    )
    record = RunRecord(
        format=RunRecord.get_current_format(),
        task=job.task_name,
        settings=job.settings.model_dump(mode="json", include=set(job.settings.SCORING)),
        training=None,
        hub=hub_run,
        tests={},
    )
    return predictor, record

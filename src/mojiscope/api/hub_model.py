"""A Hugging Face classifier as a `Model`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import torch

from mojiscope.api.in_memory import CorpusSource, create_data_files
from mojiscope.api.model import Model
from mojiscope.api.settings import resolve_settings
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import Example, Text
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.errors import UserError
from mojiscope.inference.device import DeviceConfig
from mojiscope.inference.hub_predictor import HubPredictor
from mojiscope.pretrained.classifier_source import (
    ClassifierHead,
    ClassifierIdentity,
    ClassifierSource,
)
from mojiscope.pretrained.subword_classifier import SubwordClassifier
from mojiscope.settings.base import Settings
from mojiscope.tasks.label_mapping import LabelMapping, check_scoring_settings, infer_task
from mojiscope.tasks.registry import get_task
from mojiscope.tasks.task import Task
from mojiscope.version import __version__


class HubModel(Model):
    """A token or sentence classifier of transformers, which `identity` names."""

    predictor: Any  # a `HubPredictor`

    def __init__(self, predictor: HubPredictor[Any, Any], identity: ClassifierIdentity) -> None:
        self.predictor = predictor
        self.identity = identity
        self._adapted_options = {}

    @property
    def training(self) -> NoReturn:
        raise AttributeError(f"{self.identity.name} was not trained by mojiscope.")

    @property
    def network(self) -> Any:
        """The model of transformers."""
        return self.predictor.classifier.model

    @property
    def signature(self) -> str:
        """The model's name, revision, file hash and label mapping."""
        new_names = sorted(self.predictor.label_mapping.new_names.items())
        fields = {
            "model": f"hf:{self.identity.name}",
            "revision": self.identity.revision,
            "files": self.identity.files,
            "labels": ",".join(f"{name}={new_name}" for name, new_name in new_names),
            "precision": self.predictor.precision,
            "mojiscope": __version__,
        }
        return "|".join(f"{key}:{value}" for key, value in fields.items() if value)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> NoReturn:
        raise UserError("Save a Hugging Face model with the save_pretrained of its network.")

    def read_test_examples(
        self, corpus: CorpusSource, split: str, read_options: ReadOptions
    ) -> list[Example[Any]]:
        """Read `split` of `corpus`, with its labels mapped to those of the model."""
        task = self.predictor.task
        with create_data_files() as files:
            path = files.write_corpus(corpus, task.get_record_format(self.settings, None))
            opened_corpus = task.open_corpus(path, read_options)
            loader = SplitLoader(task, opened_corpus, self.settings)
            examples = loader.get_test_data(split, SamplingConfig())
        label_mapping: LabelMapping[Any] = self.predictor.label_mapping
        return label_mapping.map_examples(examples, opened_corpus.name)

    def _count_overlap(self, texts: list[Text]) -> None:
        """Return None, since the training text is unknown."""


def load_hub_model(
    request: str,
    task_name: str | None,
    new_labels: Mapping[str, str] | None,
    overrides: Mapping[str, Any],
    device_config: DeviceConfig,
) -> HubModel:
    """Load `request`, such as `hf:NAME`. `overrides` are settings of the task `task_name`."""
    source = ClassifierSource.resolve(request)
    task, settings = _resolve_task(task_name, source.head, overrides)
    predictor = HubPredictor.load(source, task, settings, new_labels, device_config)
    return HubModel(predictor, source.identity)


def wrap_loaded_model(
    model: Any,
    tokenizer: Any,
    task_name: str | None,
    new_labels: Mapping[str, str] | None,
    overrides: Mapping[str, Any],
    device_config: DeviceConfig,
) -> HubModel:
    """Use the caller's `model` and `tokenizer` of transformers, on the model's own device.

    `model` can also be a pipeline of transformers, which has both.
    """
    if not isinstance(model, torch.nn.Module):
        tokenizer = tokenizer or model.tokenizer
        model = model.model
    if not hasattr(tokenizer, "unk_token_id"):
        raise UserError(
            "A loaded model needs its tokenizer, as in load(model, tokenizer=tokenizer)."
        )
    if device_config.device != "cpu" and device_config.resolve_device().type != model.device.type:
        raise UserError(f"The model is on {model.device}. Move it first, with model.to(device).")
    class_names = [model_class.__name__ for model_class in type(model).__mro__]
    # The weights may have changed since they were loaded, so nothing pins them.
    name = f"{Path(model.name_or_path).name or class_names[0]} (in memory)"
    head = ClassifierHead.from_config(model.config.to_dict() | {"architectures": class_names}, name)
    task, settings = _resolve_task(task_name, head, overrides)
    label_mapping = LabelMapping(task, name, head, new_labels)
    classifier = SubwordClassifier(model, tokenizer, head)
    predictor = HubPredictor(task, settings, classifier, label_mapping, device_config)
    return HubModel(predictor, ClassifierIdentity(name=name))


def _resolve_task(
    task_name: str | None, head: ClassifierHead, overrides: Mapping[str, Any]
) -> tuple[Task[Any, Any], Settings]:
    """Return the task `task_name`, or else that of `head`, and its settings with `overrides`."""
    task = get_task(task_name) if task_name else infer_task(head)
    check_scoring_settings(task, overrides)
    return task, resolve_settings(task, overrides)

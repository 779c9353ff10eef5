"""`model.json`: a saved model's settings and history, and the hashes of its other files."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from mojiscope.errors import UserError
from mojiscope.io.schema import Hash, Schema, VersionedSchema

MANIFEST_FILE = "model.json"
CHECKPOINT_FILE = "checkpoint.safetensors"


class EpochMetrics(Schema):
    """One point of a learning curve."""

    epoch: int
    batches: int
    loss: float
    """Per training token."""
    dev: float
    seconds: float
    """CPU time since training began."""


class TrainingMetadata(Schema):
    """The data, learning curve and environment of a training run."""

    run: Hash
    seed: int
    recipe: int
    corpus: str
    pair: str | None
    fingerprint: Hash
    """The hash of the training examples."""
    sentences: int
    tokens: int
    dev_metric: str
    best_epoch: int
    history: list[EpochMetrics]
    device: str
    threads: int
    precision: str
    versions: dict[str, str]

    @model_validator(mode="after")
    def _check_best_epoch(self) -> Self:
        if not 1 <= self.best_epoch <= len(self.history):
            raise ValueError("best_epoch is not in the history")
        return self

    @property
    def dev_score(self) -> float:
        """The dev score of the epoch that was kept."""
        return self.history[self.best_epoch - 1].dev


class ModelManifest(VersionedSchema):
    """The contents of `model.json`."""

    task: str
    settings: dict[str, Any]
    training: TrainingMetadata
    weights: Hash
    vocabulary: Hash

    @property
    def weights_file(self) -> str:
        return f"weights-{self.weights}.safetensors"

    @property
    def vocabulary_file(self) -> str:
        return f"vocabulary-{self.vocabulary}.json"


def read_manifest(model_directory: Path) -> ModelManifest:
    """Read the manifest in `model_directory`, without loading the model."""
    if not model_directory.exists():
        raise UserError(f"{model_directory} does not exist.")
    path = model_directory / MANIFEST_FILE
    if path.is_file():
        return ModelManifest.from_json(path.read_bytes(), path)
    cause = f"it has no {MANIFEST_FILE}"
    if (model_directory / CHECKPOINT_FILE).exists():
        cause = "its training is unfinished; train again with `resume=True`"
    raise UserError(f"{model_directory} is not a model directory: {cause}.")

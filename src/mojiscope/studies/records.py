"""The record of a finished run. It contains no corpus text and no path."""

import base64
import lzma
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from mojiscope import limits
from mojiscope.errors import UserError
from mojiscope.inference.manifest import TrainingMetadata
from mojiscope.io.schema import Schema, VersionedSchema
from mojiscope.metrics.metric import GroupStatistics, SentenceStatistics
from mojiscope.metrics.registry import METRICS
from mojiscope.pretrained.classifier_source import ClassifierIdentity
from mojiscope.studies.migrations import migrate_record_from_format_1


def _compress_array(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(lzma.compress(array.astype(dtype).tobytes(), preset=1)).decode()


def _decompress_array(text: str, dtype: str) -> np.ndarray:
    """Invert `_compress_array`. The result is one-dimensional."""
    decompressor = lzma.LZMADecompressor()
    buffer = decompressor.decompress(base64.b64decode(text), limits.MAX_FILE_BYTES)
    if not decompressor.eof:
        raise ValueError("the array is truncated")
    return np.frombuffer(buffer, dtype)


class SerializedStatistics(Schema):
    """Compressed `SentenceStatistics`, which significance tests resample."""

    metric: str
    formula: str
    signature: str
    statistics: Annotated[int, Field(ge=1)]
    """The number of statistics per sentence."""
    counts: str
    """Little-endian float64 (statistics, sentence_count), compressed with LZMA, as Base64."""
    breakdowns: dict[str, list[SerializedGroup]] = {}
    """The groups of each breakdown. A run that was measured before they were kept has none."""
    cluster_ids: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """Little-endian int64 (sentence_count,), encoded as `counts` is. None without clusters."""

    @classmethod
    def from_statistics(cls, statistics: SentenceStatistics) -> SerializedStatistics:
        """Compress `statistics`."""
        cluster_ids = statistics.cluster_ids
        return cls(
            metric=statistics.metric,
            formula=statistics.formula.formula_name,
            signature=statistics.signature,
            statistics=statistics.counts.shape[1],
            counts=_compress_array(statistics.counts.T, "<f8"),
            cluster_ids=None if cluster_ids is None else _compress_array(cluster_ids, "<i8"),
            breakdowns={
                name: list(map(SerializedGroup.from_group, groups))
                for name, groups in statistics.breakdowns.items()
            },
        )

    def load_breakdowns(self) -> dict[str, list[GroupStatistics]]:
        """Decompress `breakdowns`, which `to_statistics` leaves out."""
        return {
            name: [group.to_group() for group in groups] for name, groups in self.breakdowns.items()
        }

    def to_statistics(self) -> SentenceStatistics:
        """Decompress the counts. Raise a `UserError` if they are damaged."""
        try:
            counts = _decompress_array(self.counts, "<f8").reshape(self.statistics, -1).T.copy()
            cluster_ids = None
            if self.cluster_ids is not None:
                cluster_ids = _decompress_array(self.cluster_ids, "<i8").reshape(len(counts))
        except ValueError, lzma.LZMAError:
            raise UserError("A record in runs/ is damaged: its counts cannot be read.") from None
        return SentenceStatistics(
            self.metric,
            METRICS.resolve(self.formula),
            counts,
            self.signature,
            cluster_ids=cluster_ids,
        )


class SerializedGroup(Schema):
    """Compressed `GroupStatistics`."""

    name: str
    size: Annotated[int, Field(ge=0)]
    unit: str
    statistics: SerializedStatistics

    @classmethod
    def from_group(cls, group: GroupStatistics) -> SerializedGroup:
        """Compress `group`."""
        statistics = SerializedStatistics.from_statistics(group.statistics)
        return cls(name=group.name, size=group.size, unit=group.unit, statistics=statistics)

    def to_group(self) -> GroupStatistics:
        """Decompress the counts. Raise a `UserError` if they are damaged."""
        return GroupStatistics(self.name, self.size, self.unit, self.statistics.to_statistics())


class TestSetResult(Schema):
    """The measurements of one model on one test set."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    baseline: SerializedStatistics = Field(validation_alias="plain", serialization_alias="plain")
    """The main metric, without a probe."""
    scores: dict[str, float]
    unknown_rate: float | None
    """None if the training text is unknown, as is `overlap`."""
    unknown_rate_is_case_sensitive: bool = False
    """Whether the rate is that of format 1, which ignored that the word channel folds case."""
    spelling_length: float | None = None
    """The mean number of symbols that the `chars` channel reads for a word, if it spells words."""
    overlap: int | None
    probed: dict[str, dict[str, SerializedStatistics]]
    """By channel, then by probe."""
    changed_words: dict[str, float] = {}
    """For each noise probe, the percentage of all the words that it changed."""


class HubRun(Schema):
    """The Hugging Face model that a run measured, and the environment in which it did."""

    identity: ClassifierIdentity
    labels: dict[str, str]
    """The new name of each renamed label."""
    device: str
    threads: int
    precision: str
    versions: dict[str, str]


class RunRecord(VersionedSchema):
    """The contents of a file in `runs/`."""

    MIGRATIONS = (migrate_record_from_format_1,)

    task: str
    settings: dict[str, Any]
    training: TrainingMetadata | None
    """None for a Hugging Face model, which has `hub` instead."""
    hub: HubRun | None = Field(default=None, exclude_if=lambda hub: hub is None)
    tests: dict[str, TestSetResult]
    """By the fingerprint of the test set, so that changed test data is measured again."""

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if (self.training is None) == (self.hub is None):
            raise ValueError("a record has either training or hub")
        return self

    @property
    def environment(self) -> TrainingMetadata | HubRun:
        """The object with the run's `device`, `threads`, `precision` and `versions`."""
        environment = self.training or self.hub
        assert environment is not None
        return environment

    @property
    def training_seconds(self) -> float:
        """The CPU time of training."""
        return self.training.history[-1].seconds if self.training else 0

    def check_counts(self) -> None:
        """Raise a `UserError` if any compressed counts are damaged."""
        for result in self.tests.values():
            result.baseline.to_statistics()
            for by_probe in result.probed.values():
                for serialized in by_probe.values():
                    serialized.to_statistics()

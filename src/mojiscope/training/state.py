"""The progress of a run, which a checkpoint saves beside its tensors."""

from pydantic import BaseModel, ConfigDict, Field

from mojiscope.inference.manifest import EpochMetrics


class TrainState(BaseModel):
    """The counters of a run. The aliases are the keys in a checkpoint."""

    model_config = ConfigDict(extra="forbid", serialize_by_alias=True)

    epoch: int = 1
    batch_index: int = Field(default=0, alias="batch")
    """The next batch of this epoch."""
    total_batches: int = Field(default=0, alias="batches")
    average_count: int = Field(default=0, alias="averaged")
    """How often the running average of the weights has been updated."""
    epoch_loss: float = Field(default=0, alias="loss")
    epoch_tokens: int = Field(default=0, alias="tokens")
    epoch_nonzero_terms: int = Field(default=0, alias="terms")
    best_signed_score: float | None = Field(default=None, alias="best_merit")
    best_epoch: int = 0
    stall_count: int = Field(default=0, alias="stalls")
    """The epochs that did not improve on dev."""
    dev_metric: str = ""
    cpu_seconds: float = Field(default=0, alias="seconds")
    history: list[EpochMetrics] = []

    def start_next_epoch(self) -> None:
        self.epoch += 1
        self.batch_index = 0
        self.epoch_loss = 0
        self.epoch_tokens = 0
        self.epoch_nonzero_terms = 0

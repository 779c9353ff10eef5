"""The interface between a network and the code that trains and runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn

from mojiscope.data.batch import Batch
from mojiscope.data.encoded_dataset import EncodedDataset
from mojiscope.models.channels.channel import Channel
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.ops.random_state import StepRandomState


class LossTerms(NamedTuple):
    """The unreduced loss of a batch."""

    values: Tensor
    """(term_count,)"""
    sentence_indices: Tensor
    """(term_count,): the sentence of the batch that each term belongs to."""


class Network[S](nn.Module, ABC):
    """A network that sees only tensors. `S` is the type of its settings."""

    supports_graph_capture = False
    """Whether this class's loss accepts a padded batch and never waits for the device."""

    def can_capture_graph(self) -> bool:
        """Return whether this network and all its channels and heads support graph capture."""
        return all(getattr(module, "supports_graph_capture", True) for module in self.modules())

    def compute_loss(self, batch: Batch, random_state: StepRandomState) -> Tensor:
        """Return the scalar training loss: the mean over sentences of their summed terms."""
        return self.compute_loss_terms(batch, random_state).values.sum() / batch.sentence_count

    @abstractmethod
    def compute_loss_terms(self, batch: Batch, random_state: StepRandomState) -> LossTerms:
        """Return the loss of each decision in `batch`, with dropout from `random_state`."""

    @abstractmethod
    def predict(self, batch: Batch, settings: S) -> Any:
        """Return the best label ids for `batch`, in the form that the model's codec decodes."""

    def precompute_channels(
        self, dataset: EncodedDataset, caches: Mapping[str, VectorCache] | None
    ) -> EncodedDataset:
        """Do the work that the batches of `dataset` share, for `predict` on the CPU.

        The result is valid until the weights change. `caches` has a cache for each channel name.
        """
        return dataset

    @abstractmethod
    def get_prediction_batch_tokens(self, settings: S) -> float:
        """Return the number of tokens to put in a batch for prediction."""

    def compute_surprisal(self, batch: Batch) -> list[Tensor]:
        """Return, for each sentence, minus the log-probability of each gold decision."""
        raise NotImplementedError(f"{type(self).__name__} does not score given targets.")

    def get_channel(self, name: str) -> Channel:
        """Return the module that embeds the channel `name`."""
        for module in self.modules():
            if isinstance(module, Channel) and module.name == name:
                return module
        raise LookupError(f"the network has no channel {name}")

    def fit_channels(self, dataset: EncodedDataset) -> None:
        """Set the buffers that depend on the training `dataset`, before the first update."""
        for module in self.modules():
            if isinstance(module, Channel):
                module.fit(dataset)

"""The network of every task that labels words: channels, a BiLSTM, and a head for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from mojiscope.data.batch import Batch
from mojiscope.data.encoded_dataset import EncodedDataset
from mojiscope.layers.init import init_xavier_uniform
from mojiscope.layers.lstm import BiLSTM
from mojiscope.models.channels.channel import TokenChannel
from mojiscope.models.channels.vector_cache import VectorCache
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms, Network
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.settings.token_model import TokenModelSettings
lazy from mojiscope.ops.cpu.distinct_rows import find_distinct_rows


class SentenceEncoder(nn.Module):
    """Concatenates each word's channels, and reads the sentence with any BiLSTM layers."""

    def __init__(self, channels: Sequence[TokenChannel], settings: TokenModelSettings) -> None:
        super().__init__()
        self.settings = settings
        self.channels = nn.ModuleDict({channel.name: channel for channel in channels})
        self.layers = nn.ModuleList()
        self.output_size = sum(channel.output_size for channel in channels)
        for _ in range(settings.layers):
            self.layers.append(BiLSTM(self.output_size, settings.hidden_size))
            self.output_size = 2 * settings.hidden_size
        if settings.init == "dynet":
            self._init_dynet_weights()

    def _init_dynet_weights(self) -> None:
        for name, weight in self.named_parameters():
            is_embedding = name.endswith((".weight", "sparse_weight"))
            if name.endswith("input_weight"):
                weight.data = init_xavier_uniform(*weight.shape).data
            elif is_embedding:
                weight.data.uniform_(-1, 1).mul_((3 / weight.shape[1]) ** 0.5)

    def forward(self, batch: Batch, random_state: StepRandomState) -> Tensor:
        """Return each word's state (token_count, output_size)."""
        vectors = [
            channel(batch.inputs[name], random_state) for name, channel in self.channels.items()
        ]
        states = random_state.add_gaussian_noise(torch.cat(vectors, 1), self.settings.noise)
        input_indices = None
        is_inference = torch.is_inference_mode_enabled() and not random_state.active
        if self.layers and states.is_cpu and is_inference:
            # A repeated word has the same vector, which the first layer then projects only once.
            distinct_rows, input_indices = map(torch.from_numpy, find_distinct_rows(states.numpy()))
            states = states.index_select(0, distinct_rows)
        for layer in self.layers:
            states = random_state.dropout(states, self.settings.dropout)
            states = layer(states, batch.layout, input_indices).outputs
            input_indices = None
        states = random_state.add_gaussian_noise(states, self.settings.noise)
        return random_state.dropout(states, self.settings.output_dropout)


class TokenModel(Network[TokenModelSettings]):
    """An `encoder` with `heads`, whose keys name their weights in a saved model."""

    supports_graph_capture = True

    def __init__(
        self, encoder: SentenceEncoder, heads: Mapping[str, Head], prediction_batch_tokens: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = list(heads.values())
        for name, head in heads.items():
            self.add_module(name, head)
        self._prediction_batch_tokens = prediction_batch_tokens

    def compute_loss_terms(self, batch: Batch, random_state: StepRandomState) -> LossTerms:
        states = self.encoder(batch, random_state)
        head_terms = [
            head.compute_loss_terms(states, batch.layout, batch.targets, random_state)
            for head in self.heads
        ]
        return LossTerms(
            torch.cat([terms.values for terms in head_terms]),
            torch.cat([terms.sentence_indices for terms in head_terms]),
        )

    def predict(self, batch: Batch, settings: TokenModelSettings) -> list[HeadOutput]:
        states = self.encoder(batch, NO_DROPOUT)
        return [head.predict(states, batch.layout) for head in self.heads]

    def precompute_channels(
        self, dataset: EncodedDataset, caches: Mapping[str, VectorCache] | None
    ) -> EncodedDataset:
        inputs = {}
        for name, channel in self.encoder.channels.items():
            cache = None if caches is None else caches[name]
            inputs[name] = cast("TokenChannel", channel).precompute(dataset.inputs[name], cache)
        return replace(dataset, inputs=inputs)

    def get_prediction_batch_tokens(self, settings: TokenModelSettings) -> float:
        return self._prediction_batch_tokens

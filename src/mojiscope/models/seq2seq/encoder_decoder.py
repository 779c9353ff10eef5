"""What every translator's network shares: the output layer, the loss and the search."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope import ops
from mojiscope.data.batch import Batch
from mojiscope.decoding.beam_search import ScoredSequence, beam_search
from mojiscope.decoding.repetition import compute_repetition_limit
from mojiscope.layers.precision import MixedPrecisionModule
from mojiscope.models.channels.characters import CharacterEmbedding
from mojiscope.models.network import LossTerms, Network
from mojiscope.models.seq2seq.codec import CODE_POINTS, TARGET, DecoderTargets
from mojiscope.ops.interface import DecoderOutputs
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.types import Ints
from mojiscope.settings.seq2seq import Seq2SeqSettings

_OUTPUT_BOUND = 0.1 * 3**0.5
"""It gives an untied output layer the standard deviation 0.1 of the LSTM's tied one."""
_MAX_PREDICTION_TOKENS = 2048
_MAX_BEAM_TOKENS = 20_480
"""The most source tokens of a batch, times the beam size."""
# A hypothesis has at most factor * expected_length + margin characters.
_MAX_LENGTH_FACTOR = 2
_MAX_LENGTH_MARGIN = 20

type SearchStep = Callable[[Ints, Ints, Ints], tuple[Tensor, Tensor]]
"""`step(token_ids, sentence_indices, parent_rows) -> (vectors, attention)`, with the arguments of
`AdvanceFunction`. `attention` is (row_count, head_count, max_source_length)."""


class EncoderDecoder(Network[Seq2SeqSettings], MixedPrecisionModule):
    """Reads characters through `source`, and writes one of `target_count` characters a step.

    An architecture implements the three abstract methods. `length_ratio` is the length of the
    training targets over that of their sources.
    """

    supports_graph_capture = True
    target: nn.Parameter
    """(target_count, target_size): the embeddings of the target characters."""

    def __init__(
        self,
        settings: Seq2SeqSettings,
        source: CharacterEmbedding,
        target_count: int,
        length_ratio: float,
    ) -> None:
        super().__init__()
        self.settings = settings
        self._length_ratio = length_ratio
        self.source = source
        self._build_layers(target_count)
        hidden_size = settings.hidden_size
        is_tied = settings.tie_embeddings and settings.target_size == hidden_size
        self.output_weight = None
        if not is_tied:
            # Glorot's scale shrinks with `target_count`, and attention then forms late or never.
            weight = torch.empty(hidden_size, target_count).uniform_(-_OUTPUT_BOUND, _OUTPUT_BOUND)
            self.output_weight = nn.Parameter(weight)
        self.output_bias = nn.Parameter(torch.zeros(target_count))
        if settings.init_range:
            self._init_uniform_weights(settings.init_range)

    @abstractmethod
    def _build_layers(self, target_count: int) -> None:
        """Create the encoder, the decoder, and `target` with `target_count` rows."""

    @abstractmethod
    def _decode_targets(self, batch: Batch, random_state: StepRandomState) -> DecoderOutputs:
        """Return the output layer's input for each target token of `batch`, by teacher forcing."""

    @abstractmethod
    def _start_search(self, batch: Batch) -> SearchStep:
        """Encode `batch`, and return the function that decodes the next position."""

    def init_alignment(self, source_ids: Ints, target_ids: Ints) -> None:
        """Adjust new weights, given that `source_ids` and `target_ids` are the same characters."""

    def _init_uniform_weights(self, init_range: float) -> None:
        for name, weight in self.named_parameters():
            if not name.endswith("norm.weight"):
                bound = 0 if name.endswith("bias") else init_range
                weight.data.uniform_(-bound, bound)

    def _get_output_weight(self) -> Tensor:
        return self.target.T if self.output_weight is None else self.output_weight

    def _compute_token_losses(
        self, batch: Batch, random_state: StepRandomState, label_smoothing: float
    ) -> tuple[Tensor, Tensor]:
        """Return the loss of each target token, and its index in text order."""
        outputs, token_indices = self._decode_targets(batch, random_state)
        logits = ops.linear(
            outputs, self._get_output_weight(), self.output_bias, use_bfloat16=self.use_bfloat16
        )
        target_ids = batch.targets[TARGET].token_ids[token_indices]
        return ops.cross_entropy(logits, target_ids, label_smoothing=label_smoothing), token_indices

    def compute_loss_terms(self, batch: Batch, random_state: StepRandomState) -> LossTerms:
        smoothing = self.settings.label_smoothing
        losses, token_indices = self._compute_token_losses(batch, random_state, smoothing)
        return LossTerms(losses, batch.targets[TARGET].layout.sequence_indices[token_indices])

    def compute_surprisal(self, batch: Batch) -> list[Tensor]:
        losses, token_indices = self._compute_token_losses(batch, NO_DROPOUT, 0)
        lengths = batch.targets[TARGET].layout.lengths.tolist()
        return list(losses[token_indices.argsort()].cpu().split(lengths))

    def get_prediction_batch_tokens(self, settings: Seq2SeqSettings) -> float:
        return min(_MAX_PREDICTION_TOKENS, _MAX_BEAM_TOKENS / settings.beam)

    def predict(
        self, batch: Batch, settings: Seq2SeqSettings, max_lengths: Ints | None = None
    ) -> list[list[ScoredSequence]]:
        """Return each sentence's hypotheses, best first, of at most `max_lengths` characters."""
        step = self._start_search(batch)
        compute_logits = ops.prepack_linear(
            self._get_output_weight(), self.output_bias, use_bfloat16=self.use_bfloat16
        )

        def advance(token_ids: Ints, sentence_indices: Ints, parent_rows: Ints) -> Tensor:
            vectors, _ = step(token_ids, sentence_indices, parent_rows)
            return compute_logits(vectors)

        if max_lengths is None:
            expected_lengths = self._length_ratio * batch.layout.packed.lengths
            max_lengths = (_MAX_LENGTH_FACTOR * expected_lengths).astype(int) + _MAX_LENGTH_MARGIN
        repetition_limits = _compute_repetition_limits(batch) if settings.repetition_guard else None
        return beam_search(
            advance,
            max_lengths=max_lengths,
            beam_size=settings.beam,
            length_penalty=settings.length_penalty,
            repetition_limits=repetition_limits,
        )

    def compute_attention(self, batch: Batch) -> Tensor:
        """Return the heads' mean attention (target_length, source_length) for one pair."""
        step = self._start_search(batch)
        targets: DecoderTargets = batch.targets[TARGET]
        input_ids = targets.distinct_input_ids[targets.input_indices].tolist()
        rows = []
        for input_id in input_ids[:-1]:  # the last step writes END_ID
            _, attention = step(np.array([input_id]), np.array([0]), np.array([0]))
            rows.append(attention.mean(1))
        return torch.cat(rows).float().cpu()


def _compute_repetition_limits(batch: Batch) -> Ints:
    code_points = batch.inputs[CODE_POINTS].cpu().numpy()
    sources = np.split(code_points, batch.layout.packed.starts[1:])
    return np.array([compute_repetition_limit(source) for source in sources])

"""`char_encoder=cnn`: a convolution over a word's characters, with max pooling."""

import torch
from torch import Tensor, nn

from mojiscope.layers.linear import Linear
from mojiscope.models.channels.characters import CharacterEmbedding
from mojiscope.models.channels.spelling import SpellingChannel, SpellingField, SpellingInputs
from mojiscope.ops.random_state import StepRandomState


class CharCNNField(SpellingField):
    """Spells words for a `CharCNNChannel`."""

    def build_channel(self) -> CharCNNChannel:
        settings = self._settings
        return CharCNNChannel(
            CharacterEmbedding("characters", self.codec),
            filter_count=2 * settings.char_hidden_size,
            width=settings.char_window,
            dropout=settings.char_vector_dropout,
        )


class CharCNNChannel(SpellingChannel):
    """The maximum over a word of each of `filter_count` rectified filters of `width` characters.

    A filter is centred on each character in turn, and reads zeros outside the word.
    """

    def __init__(
        self, embedding: CharacterEmbedding, filter_count: int, width: int, dropout: float
    ) -> None:
        super().__init__(filter_count)
        self.embedding = embedding
        self.filters = Linear(width * embedding.output_size, filter_count)
        self._width = width
        self._dropout = dropout

    def encode_types(self, inputs: SpellingInputs, random_state: StepRandomState) -> Tensor:
        table = random_state.dropout(self.embedding(inputs.characters), self._dropout)
        table = nn.functional.pad(table, (0, 0, 1, 0))  # row 0 is outside the word
        window_rows = self._get_window_rows(inputs)
        windows = table.index_select(0, window_rows.flatten()).view(len(window_rows), -1)
        responses = self.filters(windows)  # (character_count, filter_count)
        # Max pooling over each word. The backward pass of `scatter_reduce` is far slower on a CPU.
        positions = torch.arange(len(responses), device=responses.device)
        maxima = nn.functional.embedding_bag(positions, responses, inputs.layout.starts, mode="max")
        return maxima.relu()

    def _get_window_rows(self, inputs: SpellingInputs) -> Tensor:
        """Return (character_count, width): the rows of the padded table around each character."""
        left_count = (self._width - 1) // 2
        padding = (left_count, self._width - 1 - left_count)

        def unfold_windows(values: Tensor) -> Tensor:
            return nn.functional.pad(values, padding, value=-1).unfold(0, self._width, 1)

        word_indices = inputs.layout.sequence_indices
        is_in_word = unfold_windows(word_indices) == word_indices[:, None]
        return torch.where(is_in_word, unfold_windows(inputs.characters.table_indices) + 1, 0)

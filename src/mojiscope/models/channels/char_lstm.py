"""`char_encoder=lstm`: a BiLSTM over a word's characters (Ling et al. 2015)."""

from torch import Tensor

from mojiscope.layers.lstm import BiLSTM, LSTMStates
from mojiscope.models.channels.characters import CharacterEmbedding
from mojiscope.models.channels.spelling import SpellingChannel, SpellingField, SpellingInputs
from mojiscope.ops.random_state import StepRandomState


class CharLSTMField(SpellingField):
    """Spells words for a `CharLSTMChannel`."""

    def build_channel(self) -> CharLSTMChannel:
        embedding = CharacterEmbedding("characters", self.codec)
        settings = self._settings
        return CharLSTMChannel(embedding, settings.char_hidden_size, settings.char_vector_dropout)


class CharLSTMChannel(SpellingChannel):
    """The two final states of a BiLSTM over a word's characters."""

    def __init__(self, embedding: CharacterEmbedding, hidden_size: int, dropout: float) -> None:
        super().__init__(2 * hidden_size)
        self.embedding = embedding
        self.lstm = BiLSTM(embedding.output_size, hidden_size)
        self._dropout = dropout

    def encode_types(self, inputs: SpellingInputs, random_state: StepRandomState) -> Tensor:
        table = random_state.dropout(self.embedding(inputs.characters), self._dropout)
        table_indices = inputs.characters.table_indices
        states: LSTMStates = self.lstm(table, inputs.layout, table_indices, final_only=True)
        return states.final_hidden

"""The settings of an encoder-decoder network."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from mojiscope import limits
from mojiscope.settings.base import Count, LayerCount, NonNegativeFloat, Rate, Settings, Size


class Seq2SeqSettings(Settings):
    """The encoder, the decoder and the search."""

    DECODING: ClassVar[tuple[str, ...]] = (
        "beam",
        "length_penalty",
        "repetition_guard",
        *Settings.DECODING,
    )
    ALWAYS_HASHED: ClassVar[str] = (
        f"{Settings.ALWAYS_HASHED} hidden_size target_size encoder_layers decoder_layers dropout "
        "tie_embeddings label_smoothing init_range max_length beam length_penalty repetition_guard"
    )

    architecture: Literal["lstm", "transformer"] = "lstm"
    """The encoder and the decoder. The preset `transformer` also has suitable sizes and rates."""
    hidden_size: Annotated[Size, Field(multiple_of=2)] = 256
    """The size of each layer's output. Each direction of an LSTM encoder has half of it."""
    target_size: Size = 256
    """The size of a target character's embedding."""
    encoder_layers: LayerCount = 2
    """The number of layers over the source."""
    decoder_layers: LayerCount = 1
    """The number of decoder layers. An LSTM's start from the states of the top encoder layers."""
    attention_heads: Size = 4
    """Transformer: the number of attention heads. It must divide `hidden_size`."""
    feedforward_size: Size = 512
    """Transformer: the hidden size of each feed-forward sublayer."""
    dropout: Rate = 0.1
    """Dropout between an LSTM's layers and on its output, or on a Transformer's embeddings and
    the output of each sublayer."""
    tie_embeddings: bool = True
    """Share the weights of the target embedding and the output layer."""
    label_smoothing: Rate = 0.1
    """The probability mass that the loss distributes uniformly over all characters."""
    init_range: NonNegativeFloat = 0
    """Initialize weights uniformly within ± this, and biases to 0. At 0 each layer uses its own
    initializer."""
    max_length: Annotated[Count, Field(le=limits.MAX_SENTENCE_WORDS)] = 250
    """The maximum length of a sentence. Training skips pairs with a longer side, and longer input
    is translated in segments."""
    beam: Annotated[Count, Field(le=1000)] = 5
    """The beam size."""
    length_penalty: Annotated[NonNegativeFloat, Field(le=10)] = 1
    """A finished hypothesis's log-probability is divided by its length to this power."""
    repetition_guard: bool = True
    """Limit the consecutive repetitions of a phrase in a hypothesis."""

    @model_validator(mode="after")
    def _check_architecture(self) -> Self:
        if self.architecture == "lstm":
            for key in "attention_heads", "feedforward_size":
                if getattr(self, key) != Seq2SeqSettings.model_fields[key].default:
                    raise ValueError(f"{key} needs architecture = transformer")
        elif self.hidden_size % self.attention_heads:
            raise ValueError(
                f"attention_heads = {self.attention_heads} does not divide "
                f"hidden_size = {self.hidden_size}"
            )
        return self

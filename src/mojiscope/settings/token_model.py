"""The settings of the sentence encoder that the tagger and the parser share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from mojiscope.settings.base import (
    Count,
    LayerCount,
    NonNegativeFloat,
    OptionalPath,
    OptionalRate,
    OptionalText,
    Rate,
    Settings,
    Size,
)
from mojiscope.settings.respell import parse_respell

_NUMBER = re.compile(r"\d+([.,]\d+)*")


class TokenModelSettings(Settings):
    """The channels of a word, and the BiLSTM over the sentence."""

    ALWAYS_HASHED: ClassVar[str] = (
        f"{Settings.ALWAYS_HASHED} word word_size word_dropout fold_words chars char_hidden_size "
        "word_marks char_vector_dropout vectors vectors_limit encoder hidden_size layers dropout "
        "output_dropout noise init"
    )

    word: bool = True
    """Whether the `word` channel is enabled."""
    word_size: Size = 64
    """The size of a word's embedding."""
    word_dropout: NonNegativeFloat = 1
    """α: a word seen n times becomes unknown with probability α / (α + n)."""
    fold_words: bool = True
    """Lowercase the input of the `word` channel, and map all numbers to one symbol."""
    chars: bool = True
    """Whether the `chars` channel is enabled."""
    char_encoder: Literal["lstm", "cnn", "ngrams"] = "lstm"
    """What turns a word's characters into a vector: a BiLSTM, a max-pooled convolution, or a sum of
    n-gram embeddings."""
    char_hidden_size: Size = 64
    """The hidden size of each direction of the BiLSTM over a word's characters. `cnn` has twice
    this many filters, and `ngrams` ignores it."""
    char_window: Annotated[Count, Field(le=16)] = 5
    """The width of the filters of `cnn`, and the length of the longest n-gram of `ngrams`."""
    ngram_limit: Count = 200_000
    """`ngrams` keeps this many of the most frequent n-grams of the training words."""
    word_marks: bool = True
    """Put a start and an end symbol around each word's characters."""
    char_vector_dropout: Rate = 0.15
    """Dropout on character embeddings, with one mask per character type in each batch. With
    `ngrams`, it drops whole n-grams."""
    vectors: OptionalPath = None
    """A word2vec, fastText or GloVe text file. It enables the `vectors` channel."""
    vectors_encoding: str = "utf-8"
    """The encoding of the `vectors` file, if it has no byte-order mark."""
    vectors_limit: Annotated[int, Field(ge=0)] = 100_000
    """Keep this many vectors from the start of the file, besides those of the training words."""
    encoder: OptionalPath = None
    """A Hugging Face model's name or directory. It enables the `encoder` channel."""
    hidden_size: Size = 64
    """The hidden size of each direction of the BiLSTM over the sentence."""
    layers: LayerCount = 1
    """The number of layers of the BiLSTM over the sentence."""
    dropout: Rate = 0.4
    """Dropout on the input of each layer."""
    output_dropout: Rate = 0.5
    """Dropout on the output of the last layer."""
    noise: NonNegativeFloat = 0
    """The standard deviation of Gaussian noise on the BiLSTM's input and output."""
    init: Literal["tuned", "dynet"] = "tuned"
    """The weight initialization. DyNet's, which bilty and uuparser use, gives the characters a
    smaller initial contribution."""
    respell: OptionalText = None
    """Rewrite what the `chars` channel reads, reversibly: `code:K`, `pad:K`, `merge:N` or `nfd`."""
    target_unknown_rate: OptionalRate = None
    """Drop the rarest words from the `word` channel until this fraction of dev is unknown."""

    @field_validator("respell")
    @classmethod
    def _check_respell(cls, value: str | None) -> str | None:
        if value is not None:
            parse_respell(value)
        return value

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        if not (self.word or self.chars or self.vectors or self.encoder):
            raise ValueError("word and chars are both false, so the model has no input channel")
        if self.features and not self.chars:
            raise ValueError("features need the chars channel")
        if self.features and self.respell:
            raise ValueError("features describe the original characters, which respell replaces")
        return self

    def normalize_token(self, token: str) -> str:
        if not self.fold_words:
            return token
        is_number = token[0].isdigit() and _NUMBER.fullmatch(token)
        return "0" if is_number else token.lower()

    def disable_channel(self, channel: str) -> Self:
        if channel == "chars":
            unused: dict[str, object] = {"features": (), "feature_sizes": {}, "respell": None}
            return self.apply_overrides({"chars": False, **unused})
        if channel == "word":
            return self.apply_overrides({"word": False, "target_unknown_rate": None})
        if channel in ("vectors", "encoder"):
            return self.apply_overrides({channel: None})
        return super().disable_channel(channel)

    def map_paths(self, transform: Callable[[Path], str | Path]) -> Self:
        settings = super().map_paths(transform)
        if not self.vectors:
            return settings
        vectors = str(transform(Path(self.vectors)))
        return settings.model_copy(update={"vectors": vectors})

"""The pipeline's settings and presets."""

from typing import ClassVar

from mojiscope.settings.base import NonNegativeFloat, Rate, Size
from mojiscope.tasks.parser.settings import PRESETS as PARSER_PRESETS
from mojiscope.tasks.parser.settings import ParserSettings


class PipelineSettings(ParserSettings):
    """The pipeline."""

    DECODING: ClassVar[tuple[str, ...]] = (*ParserSettings.DECODING, "lemma_lexicon")

    tokenizer_size: Size = 48
    """The size of the tokenizer's embeddings, and of each direction of its BiLSTM."""
    tokenizer_dropout: Rate = 0.3
    """Dropout on the input and the output of the tokenizer's BiLSTM."""
    ngram_dropout: NonNegativeFloat = 2.5
    """α: an n-gram that the tokenizer saw n times becomes unknown with probability α / (α + n)."""
    lemma_lexicon: bool = True
    """Give a word that training had with the same UPOS the lemma that it had there."""


PRESETS = {name: PipelineSettings(**dict(PARSER_PRESETS[name])) for name in ("default", "best")}

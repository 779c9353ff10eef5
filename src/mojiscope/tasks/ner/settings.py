"""The entity tagger's settings and presets."""

from typing import Annotated, ClassVar

from pydantic import Field, field_validator

from mojiscope.corpora.conllu import COLUMNS
from mojiscope.settings.base import OptionalCount
from mojiscope.settings.token_model import TokenModelSettings

_COLUMN_KEYS = ("token_column", "tag_column", "misc_key")


class NerSettings(TokenModelSettings):
    """The entity tagger."""

    DECODING: ClassVar[tuple[str, ...]] = (
        *TokenModelSettings.DECODING,
        *_COLUMN_KEYS,
        "outside_penalty",
    )
    SCORING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.SCORING, *_COLUMN_KEYS)

    token_column: OptionalCount = None
    """The column of the tokens, counted from 1; `none` detects it in each file."""
    tag_column: OptionalCount = None
    """The column of the gold tags, counted from 1; `none` detects it in each file."""
    misc_key: Annotated[str, Field(pattern=r"^[^\s|=]+$")] = "NER"
    """Where CoNLL-U has the tags: a key of MISC, or an extra CoNLL-U Plus column."""
    outside_penalty: Annotated[float, Field(ge=-100, le=100)] = 0
    """Subtracted from each word's log-probability of O in decoding. More gives more entities:
    higher recall and lower precision."""

    @field_validator("misc_key")
    @classmethod
    def _check_misc_key(cls, key: str) -> str:
        if key.lower() in COLUMNS:
            raise ValueError("choose a key of MISC or an extra column")
        return key


PRESETS = {"default": NerSettings(epochs=12, patience=None, outside_penalty=1)}

"""The tagger's settings and presets."""

from typing import Annotated, ClassVar

from pydantic import Field, field_validator

from mojiscope.corpora.conllu import COLUMNS
from mojiscope.settings.token_model import TokenModelSettings

_TAG_COLUMNS = ("upos", "xpos", "feats")


class TaggerSettings(TokenModelSettings):
    """The tagger."""

    ALWAYS_HASHED: ClassVar[str] = f"{TokenModelSettings.ALWAYS_HASHED} column"
    SCORING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.SCORING, "column")

    column: Annotated[str, Field(pattern=r"^[^\s|=]+$")] = "upos"
    """What to predict: `upos`, `xpos`, `feats`, a key of MISC, or an extra CoNLL-U Plus column."""

    @field_validator("column")
    @classmethod
    def _check_column(cls, column: str) -> str:
        if column.lower() in _TAG_COLUMNS:
            return column.lower()
        if column in COLUMNS:
            raise ValueError(f"choose {', '.join(_TAG_COLUMNS)}, a key of MISC or an extra column")
        return column


PRESETS = {
    "default": TaggerSettings(),
    # Kurosawa and Yanaka, with bilty's defaults for the values that they do not specify.
    "paper": TaggerSettings(
        epochs=20,
        patience=None,
        batch_size=1,
        optimizer="sgd",
        learning_rate=0.1,
        clip=5,
        average=0,
        word_size=128,
        word_dropout=0.25,
        fold_words=False,
        char_size=100,
        char_hidden_size=100,
        char_dropout=0.25,
        char_vector_dropout=0,
        hidden_size=100,
        dropout=0,
        output_dropout=0,
        noise=0.2,
        init="dynet",
    ),
}

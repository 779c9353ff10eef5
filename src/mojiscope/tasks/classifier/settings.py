"""The classifier's settings and presets."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from mojiscope.corpora.column_choice import AUTO, ColumnRequest
from mojiscope.settings.token_model import TokenModelSettings

_COLUMN_SETTINGS = ("text_column", "label_column")


class ClassifierSettings(TokenModelSettings):
    """The classifier."""

    DECODING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.DECODING, *_COLUMN_SETTINGS)
    NEVER_HASHED: ClassVar[tuple[str, ...]] = (*TokenModelSettings.NEVER_HASHED, *_COLUMN_SETTINGS)
    SCORING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.SCORING, *_COLUMN_SETTINGS)

    layers: Annotated[int, Field(ge=0, le=8)] = 0
    """The number of layers of the BiLSTM over the sentence. With 0, the words' vectors are pooled
    as they are."""
    text_column: str = AUTO
    """The column or JSON key of the text: a name, or a number from 1."""
    label_column: str = AUTO
    """The column or JSON key of the label: a name, or a number from 1."""

    @field_validator(*_COLUMN_SETTINGS, mode="before")
    @classmethod
    def _format_number(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    def get_column_request(self) -> ColumnRequest:
        """Return the columns to read from a table."""
        return ColumnRequest(self.text_column, self.label_column)


PRESETS = {
    "default": ClassifierSettings(
        patience=8,
        average=0,
        batch_size=64,
        batch_tokens=4096,
        scale_batches=False,
        learning_rate=0.015,
        char_encoder="ngrams",
        char_size=16,
        char_dropout=0,
        char_vector_dropout=0.7,
        word_size=8,
        word_dropout=16,
        output_dropout=0,
    ),
}

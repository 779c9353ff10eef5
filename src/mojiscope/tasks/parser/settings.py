"""The parser's settings and presets."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from mojiscope.errors import UserError
from mojiscope.settings.base import Size
from mojiscope.settings.overrides import combine_overrides
from mojiscope.settings.token_model import TokenModelSettings

_TRANSITION_KEYS = "descendants", "loss", "exploration"


class ParserSettings(TokenModelSettings):
    """The parser."""

    ALWAYS_HASHED: ClassVar[str] = (
        f"{TokenModelSettings.ALWAYS_HASHED} decoder tags mlp_size descendants loss exploration"
    )

    DECODING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.DECODING, "attach_roots")
    SCORING: ClassVar[tuple[str, ...]] = (*TokenModelSettings.SCORING, "attach_roots")

    decoder: Literal["transitions", "biaffine"] = "transitions"
    """Arc-hybrid transitions with SWAP, or biaffine scores and a maximum spanning tree."""
    tags: bool = True
    """Also learn and predict UPOS. Tags are never an input."""
    mlp_size: Size = 100
    """The hidden size of each of the two scorers, the unlabelled and the labelled."""
    descendants: bool = True
    """Transitions: a state also has each item's leftmost and rightmost descendant."""
    loss: Literal["cross_entropy", "hinge"] = "cross_entropy"
    """Transitions: the loss between free and costly moves."""
    exploration: Annotated[float, Field(ge=0, le=1)] = 1
    """Transitions: how often training follows a costly move that scores best. It follows one
    within the margin a tenth as often."""
    attach_roots: bool = False
    """In a sentence with several roots, attach the later ones to the first, as `parataxis`."""

    def apply_overrides(self, overrides: Mapping[str, Any]) -> Self:
        """Also refuse a transition setting that the preset's biaffine decoder would ignore."""
        settings = super().apply_overrides(overrides)
        keys = combine_overrides(overrides).keys()
        if settings.decoder == "biaffine" and "decoder" not in keys:
            for key in _TRANSITION_KEYS:
                if getattr(settings, key) != getattr(self, key):
                    raise UserError(f"The setting {key} needs `decoder=transitions`.")
        return settings


PRESETS = {
    "default": ParserSettings(
        decoder="biaffine",
        epochs=28,
        patience=None,
        learning_rate=0.012,
        beta2=0.95,
        weight_decay=0.1,
        schedule="linear",
        average=0,
        word_size=32,
        word_dropout=3,
        char_dropout=1,
        char_vector_dropout=0.1,
        hidden_size=96,
        layers=2,
        dropout=0.2,
        output_dropout=0.2,
        mlp_size=64,
        descendants=False,
    ),
    # Kurosawa and Yanaka, with uuparser's defaults for the values that they do not specify.
    "paper": ParserSettings(
        epochs=30,
        patience=None,
        batch_size=1,
        update_after=50,
        learning_rate=0.001,
        beta2=0.999,
        clip=5,
        average=0,
        word_size=100,
        word_dropout=0.25,
        char_size=500,
        char_hidden_size=100,
        char_dropout=0,
        char_vector_dropout=0.33,
        word_marks=False,
        hidden_size=100,
        layers=2,
        dropout=0.33,
        output_dropout=0,
        init="dynet",
        tags=False,
        loss="hinge",
    ),
    "best": ParserSettings(
        decoder="biaffine",
        epochs=85,
        patience=None,
        learning_rate=0.006,
        weight_decay=0.05,
        char_dropout=1,
        char_vector_dropout=0.1,
        hidden_size=128,
        layers=2,
        dropout=0.33,
        output_dropout=0.33,
        mlp_size=192,
        descendants=False,
    ),
}

"""The settings that every task has. `docs/settings.md` is generated from these classes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from mojiscope.chars.features import FeatureRequest
from mojiscope.errors import UserError
from mojiscope.io.schema import Schema
from mojiscope.settings.overrides import combine_overrides, merge_override_layers

type ChannelKind = Literal["spelling", "lookup", "feature", "text"]
"""How a channel reads a token: character by character, as a whole, or by one feature of each
character. `text` is a Hugging Face model's only input. The kind determines which probes apply."""


def _reject_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _parse_none(value: object) -> object:
    if isinstance(value, str) and value.lower() in ("", "none"):
        return None
    return value


def _parse_optional_path(value: object) -> object:
    return str(value) if isinstance(value, Path) else _parse_none(value)


Size = Annotated[int, BeforeValidator(_reject_bool), Field(ge=1, le=4096)]
LayerCount = Annotated[int, BeforeValidator(_reject_bool), Field(ge=1, le=8)]
Count = Annotated[int, BeforeValidator(_reject_bool), Field(ge=1)]
Rate = Annotated[float, BeforeValidator(_reject_bool), Field(ge=0, lt=1)]
NonNegativeFloat = Annotated[float, BeforeValidator(_reject_bool), Field(ge=0)]
OptionalCount = Annotated[Count | None, BeforeValidator(_parse_none)]
OptionalRate = Annotated[Rate | None, BeforeValidator(_parse_none)]
OptionalText = Annotated[str | None, BeforeValidator(_parse_none)]
OptionalPath = Annotated[str | None, BeforeValidator(_parse_optional_path)]


class Settings(Schema):
    """How a model is trained, and how it embeds characters."""

    model_config = ConfigDict(use_attribute_docstrings=True)
    DECODING: ClassVar[tuple[str, ...]] = ("precision", "metric")
    """The settings that can be changed after training."""
    ALWAYS_HASHED: ClassVar[str] = (
        "epochs updates patience batch_size batch_tokens scale_batches group_by_length "
        "update_after optimizer learning_rate beta2 weight_decay schedule clip average precision "
        "char_size char_dropout features feature_sizes"
    )
    """The settings that run names hash at every value. Never add to this list. Any other setting
    is hashed only while it differs from its default, which must give the earlier behaviour."""
    NEVER_HASHED: ClassVar[tuple[str, ...]] = ("metric",)
    """The settings that change only how a model is scored."""
    SCORING: ClassVar[tuple[str, ...]] = ("metric",)
    """The settings that affect the score of a system's output file."""

    epochs: Count = 20
    """The maximum number of passes over the training data."""
    updates: OptionalCount = None
    """Train for this many batches, instead of `epochs`."""
    patience: OptionalCount = 6
    """Stop after this many epochs without a better dev score; `none` never stops early."""
    batch_size: Count = 128
    """The maximum number of sentences in a batch."""
    batch_tokens: OptionalCount = 1024
    """A batch also ends when it has this many tokens."""
    scale_batches: bool = True
    """Limit a batch to N^(2/3) / 3 of N training tokens, so that a small corpus has many."""
    group_by_length: bool = False
    """Put sentences of similar length in one batch."""
    update_after: Annotated[int, Field(ge=0)] = 0
    """Accumulate gradients until the number of nonzero loss terms exceeds this; 0 updates after
    every batch."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """Adam or plain SGD. Both update only the word embeddings that occur in the batch."""
    learning_rate: Annotated[NonNegativeFloat, Field(gt=0)] = 0.01
    """The peak learning rate."""
    beta2: Rate = 0.99
    """Adam's decay rate for the second moment of the gradient."""
    weight_decay: NonNegativeFloat = 0
    """Adam's decoupled weight decay."""
    schedule: Literal["constant", "linear", "halving"] = "constant"
    """The learning rate schedule. `linear` warms up and then decays to zero; `halving` halves the
    rate when the dev score stops improving."""
    warmup: Annotated[Rate, Field(gt=0)] = 0.04
    """The fraction of training over which the `linear` schedule rises to `learning_rate`."""
    clip: NonNegativeFloat = 1
    """The maximum gradient norm; 0 disables clipping."""
    average: Rate = 0.15
    """Use a moving average of the weights over about this fraction of training; 0 disables it."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The type of the operands of matrix products. A device without bfloat16 uses float32."""
    metric: str = "auto"
    """The main metric for scoring: another of the task's, or one that a package adds. The best
    epoch is always selected by the task's default metric."""
    held_out_chars: OptionalCount = None
    """Remove the training sentences that have any of this many kanji, and test on them."""

    char_size: Size = 48
    """The size of a character's embedding, including all its features."""
    char_dropout: NonNegativeFloat = 2
    """α: a character seen n times becomes unknown with probability α / (α + n). At 0 the unknown
    character's embedding is never trained."""
    features: tuple[str, ...] = ()
    """Character features besides identity: `radical`, `radical_strokes`, `strokes`,
    `phonetic_series`, `canonical_form`, one that a package adds, or a file, each with an optional
    control, `:random` or `:kanji`."""
    features_encoding: str = "utf-8"
    """The encoding of feature files that have no byte-order mark."""
    feature_sizes: dict[str, Size] = Field(default_factory=dict)
    """Embedding sizes by feature, as in `feature_sizes.radical=16`. Others get ⌊V^0.7⌋ for V
    values, and identity gets the rest of `char_size`."""

    @field_validator("features", mode="before")
    @classmethod
    def _parse_features(cls, value: Any) -> Any:
        """Split a comma-separated `value`, and drop the names that select no feature."""
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list | tuple):
            return value
        names = (str(item).strip() for item in items)
        return [name for name in names if name not in ("", "none", "identity")]

    @field_validator("feature_sizes", mode="before")
    @classmethod
    def _parse_feature_sizes(cls, value: Any) -> Any:
        """Parse a `value` of the form `radical:16,strokes:4`."""
        if not isinstance(value, str):
            return value
        sizes = {}
        for item in value.split(","):
            name, _, size = item.strip().partition(":")
            sizes[name] = size
        return sizes

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        names = self._get_feature_names()
        if len(set(names)) < len(names):
            raise ValueError("features names one feature twice")
        for name in self.feature_sizes:
            if name not in names and not name.startswith("column"):
                raise ValueError(f"feature_sizes names {name}, which is not among the features")
        min_sizes = dict.fromkeys(names, 1) | self.feature_sizes
        if sum(min_sizes.values()) >= self.char_size:
            raise ValueError(f"the features leave identity none of char_size = {self.char_size}")
        return self

    def get_feature_requests(self) -> list[FeatureRequest]:
        """Parse each item of `features`."""
        return [FeatureRequest.parse(feature) for feature in self.features]

    def _get_feature_names(self) -> list[str]:
        return [request.name for request in self.get_feature_requests()]

    def normalize_token(self, token: str) -> str:
        """Return the key under which a model looks `token` up."""
        return token

    def get_feature_channels(self) -> dict[str, ChannelKind]:
        """Return a channel for each feature and, if there is any feature, one for identity."""
        names = self._get_feature_names()
        if not names:
            return {}
        return dict.fromkeys(["identity", *names], "feature")

    def disable_channel(self, channel: str) -> Self:
        """Return a copy with `channel` disabled, to measure its benefit."""
        if channel not in self._get_feature_names():
            raise UserError(
                f"The channel {channel} cannot be disabled, so it has no benefit to measure."
            )
        requests = self.get_feature_requests()
        features = [str(request) for request in requests if request.name != channel]
        sizes = {name: size for name, size in self.feature_sizes.items() if name != channel}
        return self.apply_overrides({"features": features, "feature_sizes": sizes})

    def apply_overrides(self, overrides: Mapping[str, Any]) -> Self:
        """Return a validated copy with `overrides`. A key `a.b` is entry `b` of the setting `a`."""
        values = self.model_dump()
        for key, value in merge_override_layers(overrides).items():
            name, _, entry = key.partition(".")
            if entry and isinstance(values.get(name), dict):
                values[name] = {**values[name], entry: value}
            else:
                values[key] = value
        return self.from_user_input(values)

    def apply_decoding_overrides(self, overrides: Mapping[str, Any]) -> Self:
        """Apply `overrides` to a trained model's settings. Only keys in `DECODING` are allowed."""
        training_keys = combine_overrides(overrides).keys() - self.DECODING
        if training_keys:
            raise UserError(
                f"{', '.join(sorted(training_keys))} cannot be set on a trained model. "
                f"These can: {', '.join(self.DECODING)}."
            )
        return self.apply_overrides(overrides)

    def map_paths(self, transform: Callable[[Path], str | Path]) -> Self:
        """Return a copy in which each file path is replaced by `transform(path)`."""
        features = []
        for request in self.get_feature_requests():
            source = str(transform(request.file)) if request.file else request.source
            features.append(str(FeatureRequest(source, request.controls)))
        return self.model_copy(update={"features": tuple(features)})

    def serialize(self) -> dict[str, Any]:
        """Return the JSON values that a run's name hashes: see `ALWAYS_HASHED`."""
        values = self.model_dump(mode="json", exclude=set(self.NEVER_HASHED))
        non_default_values = self.model_dump(mode="json", exclude_defaults=True)
        hashed_keys = {*self.ALWAYS_HASHED.split(), *non_default_values}
        return {key: value for key, value in values.items() if key in hashed_keys}

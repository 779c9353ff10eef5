"""What every task on the token model shares, whatever it predicts: channels and their files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mojiscope.errors import UserError
from mojiscope.pretrained import encoder_files
from mojiscope.settings.base import ChannelKind
from mojiscope.settings.token_model import TokenModelSettings
from mojiscope.tasks import token_channels
from mojiscope.tasks.task import Task


class TokenModelTask[S: TokenModelSettings, A](Task[S, A]):
    """A task whose model reads the channels `word`, `chars`, `vectors` and `encoder`."""

    def get_channels(self, settings: S, given_features: Iterable[str]) -> dict[str, ChannelKind]:
        return token_channels.list_channels(settings)

    def get_default_probes(
        self, channels: Mapping[str, ChannelKind]
    ) -> tuple[list[str], list[str]]:
        spelling_channels = [name for name, kind in channels.items() if kind == "spelling"]
        return spelling_channels, ["unseen", "swap", "mean"]

    # File paths in settings

    def resolve_paths(self, settings: S, directory: Path) -> S:
        settings = super().resolve_paths(settings, directory)
        if settings.encoder and (directory / settings.encoder).is_dir():
            return settings.model_copy(update={"encoder": str(directory / settings.encoder)})
        return settings

    def pin_resources(self, settings: S) -> S:
        settings = super().pin_resources(settings)
        if not settings.encoder:
            return settings
        pinned_name = encoder_files.pin_encoder(settings.encoder)
        if pinned_name != settings.encoder:  # a saved model's encoder may be absent
            encoder_files.validate_encoder(pinned_name)
        return settings.model_copy(update={"encoder": pinned_name})

    def apply_decoding_overrides(self, settings: S, overrides: Mapping[str, Any]) -> S:
        """Also accept `encoder` in `overrides`: the current location of the same encoder."""
        overrides = dict(overrides)
        if settings.encoder and (location := overrides.pop("encoder", None)):
            actual_hash = encoder_files.get_encoder_hash(encoder_files.pin_encoder(str(location)))
            if actual_hash != encoder_files.get_encoder_hash(settings.encoder):
                raise UserError(f"{location} is not the encoder that this model was trained with.")
        return super().apply_decoding_overrides(settings, overrides)

"""Locating the files of a Hugging Face encoder.

A model saves the pinned name `NAME@HASH`, never a path. The cache records the last local directory
of each hash, and an encoder from the hub can be downloaded again at the commit that was used.
"""

import re
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

lazy import huggingface_hub
lazy import transformers

from mojiscope.errors import UserError
from mojiscope.io.cache import get_cache_directory, hash_file
from mojiscope.io.schema import hash_json
from mojiscope.io.text import expand_user_path
from mojiscope.io.writing import write_text
from mojiscope.pretrained.encoder_loading import load_encoder

HUB_NAME_PATTERN = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_PINNED_NAME = re.compile(r"(.*)@([0-9a-f]{16})")
_LOCAL_PREFIX = "folder:"
"""Starts the pinned name of an encoder that is not from the hub. Saved models contain it."""
_FILE_PATTERNS = ("*.json", "*.safetensors", "*.model", "*.txt")  # no code, and no pickle


def pin_encoder(encoder: str) -> str:
    """Return `NAME@HASH` for `encoder`: a directory, a name on the hub, or a pinned name."""
    require_transformers()
    if _PINNED_NAME.fullmatch(encoder):
        return encoder
    path = expand_user_path(encoder)
    if path.is_dir():
        directory = path.resolve()
        name = f"{_LOCAL_PREFIX}{directory.name}"
    else:
        directory = download_snapshot(encoder, None)
        name = encoder
    encoder_hash = hash_model_files(directory)
    write_text(_get_location_path(encoder_hash), [str(directory)])
    return f"{name}@{encoder_hash}"


def get_encoder_hash(pinned_name: str) -> str:
    """Return the hash in `pinned_name`, which has the form `NAME@HASH`."""
    match = _PINNED_NAME.fullmatch(pinned_name)
    if not match:
        raise UserError(f"The model's encoder {pinned_name!r:.60} is not given as NAME@HASH.")
    return match[2]


def get_encoder_cache_directory(encoder_hash: str) -> Path:
    """Return the cache subdirectory of the encoder with `encoder_hash`."""
    return get_cache_directory() / "encoders" / encoder_hash


def locate_encoder(pinned_name: str, commit: str | None = None) -> Path:
    """Return a directory with exactly the files that `pinned_name` names by their hash.

    An encoder from the hub that is not on this machine is downloaded at `commit`. If there is no
    such commit, the main branch may still have the same files.
    """
    require_transformers()
    name = pinned_name.rpartition("@")[0]
    expected_hash = get_encoder_hash(pinned_name)
    location_path = _get_location_path(expected_hash)
    if location_path.is_file():
        directory = Path(location_path.read_text(encoding="utf-8", errors="replace"))
        if _has_hash(directory, expected_hash):
            return directory
    if not name.startswith(_LOCAL_PREFIX):
        directory = _download_commit_or_main(name, commit)
        if _has_hash(directory, expected_hash):
            write_text(location_path, [str(directory)])
            return directory
    raise UserError(
        f"This model needs the encoder {name.removeprefix(_LOCAL_PREFIX)} as it was in training. "
        "Name a directory that has those files with `encoder=DIRECTORY`."
    )


def get_commit(pinned_name: str) -> str | None:
    """Return the hub commit that has the files of `pinned_name`, or None for a local encoder."""
    name = pinned_name.rpartition("@")[0]
    if name.startswith(_LOCAL_PREFIX):
        return None
    directory = locate_encoder(pinned_name)
    # The hub's cache stores a commit in models--OWNER--NAME/snapshots/COMMIT.
    snapshots_pattern = f"models--{name.replace('/', '--')}/snapshots"
    return directory.name if directory.parent.match(snapshots_pattern) else None


def validate_encoder(pinned_name: str) -> None:
    """Refuse the encoder `pinned_name` unless it loads completely. A success is cached."""
    marker_path = get_encoder_cache_directory(get_encoder_hash(pinned_name)) / "validated"
    if not marker_path.exists():
        load_encoder(locate_encoder(pinned_name))
        write_text(marker_path, [])


def get_vector_size(pinned_name: str) -> int:
    """Return the size of the hidden states of the encoder `pinned_name`, after validating it."""
    validate_encoder(pinned_name)
    directory = locate_encoder(pinned_name)
    try:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        return int(config.hidden_size)
    except (OSError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{directory} is not a supported encoder: {cause}") from None


def require_transformers() -> None:
    """Raise a `UserError` unless the optional dependency transformers is installed."""
    if not find_spec("transformers"):
        raise UserError(
            "A Hugging Face model needs the extra mojiscope[transformers]. "
            'In the source directory, run: pip install ".[transformers]"'
        )


def _get_location_path(encoder_hash: str) -> Path:
    """Return the cache file that records the directory of the encoder with `encoder_hash`."""
    return get_encoder_cache_directory(encoder_hash) / "folder.txt"


def _download_commit_or_main(name: str, commit: str | None) -> Path:
    if commit:
        with suppress(UserError):
            return download_snapshot(name, commit)
    return download_snapshot(name, None)


@cache
def download_snapshot(name: str, commit: str | None) -> Path:
    """Return the cache directory of the hub's model `name` at `commit`, or at its main branch."""
    if not HUB_NAME_PATTERN.fullmatch(name):
        raise UserError(
            f"The model {name} is neither a directory nor a name on the Hugging Face hub."
        )
    try:
        snapshot = huggingface_hub.snapshot_download(
            name, revision=commit, allow_patterns=list(_FILE_PATTERNS), ignore_patterns="*/*"
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"The model {name} is not a directory, and cannot be downloaded: {cause}"
        ) from None
    return Path(str(snapshot))


def _has_hash(directory: Path, expected_hash: str) -> bool:
    return any(directory.glob("*.safetensors")) and hash_model_files(directory) == expected_hash


def hash_model_files(directory: Path) -> str:
    """Hash the configuration, tokenizer and weights in `directory`."""
    paths = sorted(path for pattern in _FILE_PATTERNS for path in directory.glob(pattern))
    if not any(path.suffix == ".safetensors" for path in paths):
        raise UserError(
            f"The model in {directory} has no .safetensors weights. Other formats can run code."
        )
    return hash_json([(path.name, hash_file(path)) for path in paths])

"""Where a Hugging Face classifier comes from, and what its configuration says about its output.

Nothing here imports transformers or PyTorch, so planning a study stays quick.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os.path import normpath
from pathlib import Path
from typing import Any, Literal, Self

from mojiscope.errors import UserError
from mojiscope.io.schema import Hash, Schema
from mojiscope.io.text import expand_user_path
from mojiscope.pretrained import encoder_files

HUB_PREFIX = "hf:"

type HeadClass = Literal["ForTokenClassification", "ForSequenceClassification"]
"""The end of the name of a class of transformers."""

_HEAD_CLASSES: tuple[HeadClass, ...] = ("ForTokenClassification", "ForSequenceClassification")


class ClassifierIdentity(Schema):
    """Identifies a classifier in signatures and records, without a path."""

    name: str
    """Its name on the hub, or that of its directory."""
    revision: str | None = None
    """The commit, for a model from the hub."""
    files: Hash | None = None
    """The hash of its files, unless the caller loaded it."""


@dataclass(frozen=True)
class ClassifierHead:
    """The output layer of a classifier."""

    head_class: HeadClass
    labels: list[str]
    """By output index."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], name: str) -> Self:
        """Read the `config` of the model `name`, and refuse one that does not choose one label."""
        architectures = " ".join(map(str, config.get("architectures") or ["an unnamed class"]))
        head_classes = [suffix for suffix in _HEAD_CLASSES if suffix in architectures]
        if not head_classes:
            raise UserError(
                f"{name} is not a token or sentence classifier, but {architectures:.80}. "
                "To train a model on top of it, use `encoder=NAME`."
            )
        # transformers omits id2label if it has the default value.
        id2label = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        if len(id2label) < 2 or config.get("problem_type") not in (
            None,
            "single_label_classification",
        ):
            raise UserError(f"{name} predicts a number or several labels, and not one label.")
        labels_by_index = {int(index): str(label) for index, label in id2label.items()}
        return cls(head_classes[0], [labels_by_index[index] for index in range(len(id2label))])


@dataclass(frozen=True)
class ClassifierSource:
    """The files of a classifier, on this machine."""

    directory: Path
    identity: ClassifierIdentity
    head: ClassifierHead

    @classmethod
    def resolve(cls, request: str, base_directory: Path = Path()) -> Self:
        """Find or download `request`: `hf:DIRECTORY`, `hf:NAME` or `hf:NAME@REVISION`.

        A relative directory is in `base_directory`.
        """
        encoder_files.require_transformers()
        name = get_model_name(request, base_directory)
        directory = _find_directory(request, base_directory)
        commit = None
        if directory is None:
            name, _, revision = name.partition("@")
            directory = encoder_files.download_snapshot(name, revision or None)
            commit = directory.name  # the hub's cache stores a commit in snapshots/COMMIT
        files_hash = encoder_files.hash_model_files(directory)
        identity = ClassifierIdentity(name=name, revision=commit, files=files_hash)
        return cls(directory, identity, _read_head(directory / "config.json", name))

    @property
    def pinned_request(self) -> str:
        """The request that resolves to the same files in another process."""
        if self.identity.revision:
            return f"{HUB_PREFIX}{self.identity.name}@{self.identity.revision}"
        return f"{HUB_PREFIX}{self.directory}"


def get_model_name(request: str, base_directory: Path) -> str:
    """Return the name of the directory that `request` gives, or else its name on the hub."""
    if request == HUB_PREFIX or not request.startswith(HUB_PREFIX):
        raise UserError(f"Invalid model {request!r}: expected hf:NAME or hf:DIRECTORY.")
    directory = _find_directory(request, base_directory)
    return directory.name if directory else request.removeprefix(HUB_PREFIX)


def _find_directory(request: str, base_directory: Path) -> Path | None:
    """Return the directory that `request` names. A symbolic link keeps its own name."""
    path = base_directory / expand_user_path(request.removeprefix(HUB_PREFIX))
    return Path(normpath(path.absolute())) if path.is_dir() else None


def _read_head(config_path: Path, name: str) -> ClassifierHead:
    try:
        return ClassifierHead.from_config(json.loads(config_path.read_bytes()), name)
    except UserError:
        raise
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{config_path} is not a classifier's configuration: {error!r:.100}"
        ) from None

"""The experimental design of a variant, and comparison with the settings of saved runs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from mojiscope.chars.features import FeatureRequest
from mojiscope.io.cache import hash_file
from mojiscope.io.schema import hash_json
from mojiscope.settings.base import Settings
from mojiscope.studies.path_redaction import strip_paths
from mojiscope.studies.spec import StudySpec
from mojiscope.tasks.task import Task
from mojiscope.training.run_identity import get_recipe

_HASHED_FILE_PATTERN = re.compile(r"(.+)@([0-9a-f]{16})(?::[a-z]+)*")
_HASH_SUFFIX_PATTERN = re.compile(r"@[0-9a-f]{16}")


@dataclass(frozen=True)
class Design:
    """The values that all cells of one task and variant share, independent of corpus and seed."""

    hashes: list[str]
    """The current hash, then any other under which a saved study may hold this design."""
    scoring: dict[str, Any]
    """The settings that change only how a run is scored."""

    @classmethod
    def build(cls, spec: StudySpec, task: Task[Any, Any], variant: str) -> Self:
        """Return the design of `variant` for `task`. It hashes file names, not contents."""
        settings = spec.resolve_settings(task, variant, "", "")
        values = strip_paths(settings.serialize())
        serializations = [values]
        if values.get("init") == "tuned":  # as in `RunSpec.names`
            serializations.append({key: value for key, value in values.items() if key != "init"})
        sampling = asdict(spec.get_sampling(variant))
        if pair := spec.get_variant_data(variant).pair:
            sampling["pair"] = pair
        recipe = get_recipe(task, settings)
        hashes = [hash_json(serialized, sampling, recipe) for serialized in serializations]
        scoring = settings.model_dump(mode="json", include=set(settings.NEVER_HASHED))
        return cls(hashes, scoring)


def get_feature_versions(settings: Settings) -> dict[str, int | str]:
    """Return the version of each feature of `settings`, except those whose file is missing."""
    return {
        request.name: request.get_version(settings.features_encoding)
        for request in settings.get_feature_requests()
        if request.file is None or request.file.is_file()
    }


def hash_existing_files(settings: Settings) -> dict[str, str]:
    """Return the content hash, by file name, of each existing file that `settings` names."""
    hashes = {}

    def add_hash(path: Path) -> Path:
        if path.is_file():
            hashes[path.name] = hash_file(path)
        return path

    settings.map_paths(add_hash)
    return hashes


def parse_file_hashes(saved_settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the content hash, by name, of each `NAME@HASH` in `saved_settings`."""
    hashes = {}
    for value in saved_settings.values():
        items = value if isinstance(value, list) else [value]
        for item in items:
            if match := _HASHED_FILE_PATTERN.fullmatch(str(item)):
                hashes[match[1]] = match[2]
    return hashes


def compare_files(saved_settings: Mapping[str, Any], hashes: Mapping[str, str]) -> Iterator[str]:
    """Yield a phrase for each file in `saved_settings` whose content differs from `hashes`."""
    for name, saved_hash in parse_file_hashes(saved_settings).items():
        if hashes.get(name, saved_hash) != saved_hash:
            yield f"the content of {name} changed"


def compare_feature_versions(
    features: Iterable[str],
    saved_versions: Mapping[str, int | str],
    versions: Mapping[str, int | str],
) -> Iterator[str]:
    """Yield a phrase for each of the saved `features` whose version differs from `versions`."""
    for feature in features:
        name = FeatureRequest.parse(feature).name
        saved_version = saved_versions.get(name, 1)
        if versions.get(name, saved_version) != saved_version:
            yield f"the feature {name} changed from version {saved_version} to {versions[name]}"


def compare_settings(saved_settings: Mapping[str, Any], settings: Settings) -> Iterator[str]:
    """Yield a phrase for each hashed value of `settings` that differs from `saved_settings`."""
    values = strip_paths(settings.model_dump(mode="json", exclude=set(settings.NEVER_HASHED)))
    non_default_values = settings.model_dump(exclude_defaults=True)
    for key, value in values.items():
        current_json = json.dumps(value, ensure_ascii=False)
        if key not in saved_settings:
            if key in non_default_values:
                yield f"{key} changed to {current_json}"
            continue
        if key == "encoder" and value and saved_settings[key]:
            continue  # a saved encoder is pinned, so `compare_files` compares it
        saved_json = json.dumps(strip_paths(saved_settings[key], key=key), ensure_ascii=False)
        saved_json = _HASH_SUFFIX_PATTERN.sub("", saved_json)
        if saved_json != current_json:
            yield f"{key} changed from {saved_json} to {current_json}"

"""Entity corpora outside Universal NER by name: `ner:en_wnut17`."""

from pathlib import Path
from typing import NamedTuple, Self

from mojiscope.corpora.providers.named_corpus import FileListCorpus
from mojiscope.errors import get_choice


class _Release(NamedTuple):
    url_prefix: str
    """The owner, the repository, a pinned commit and any subdirectory."""
    file_names: tuple[str, ...]
    licence: str


_RELEASES = {
    "ner:en_wnut17": _Release(
        "leondz/emerging_entities_17/e52a2d2a71ac",
        ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
        "CC BY 4.0",
    ),
    "ner:ja_gsd": _Release(
        "megagonlabs/UD_Japanese-GSD/4dd49a8f2c51/stanza",
        ("train.bio", "dev.bio", "test.bio"),
        "CC BY-SA 4.0",
    ),
}


class NerCorpus(FileListCorpus):
    """The three splits of an entity corpus that has a repository of its own."""

    scheme = "ner"
    base_url = "https://raw.githubusercontent.com"

    @classmethod
    def from_name(cls, name: str) -> Self:
        get_choice("corpus", name, _RELEASES)
        return cls(name)

    def get_cache_path(self) -> Path:
        return Path("ner", self.name.removeprefix("ner:"))

    def list_url_paths(self) -> list[str]:
        release = _RELEASES[self.name]
        return [f"{release.url_prefix}/{file_name}" for file_name in release.file_names]

    def get_licence(self, directory: Path) -> str:
        return _RELEASES[self.name].licence

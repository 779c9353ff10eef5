"""The interface of a corpus that has a name, such as `uner:da_ddt`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from mojiscope.errors import DownloadError
lazy from mojiscope.corpora import archive


@dataclass(frozen=True)
class NamedCorpus(ABC):
    """One corpus of a provider. `downloads.fetch_corpus` does the caching and the locking."""

    scheme: ClassVar[str]
    """The part of a name before the colon."""
    base_url: ClassVar[str]
    """The URL that a mirror replaces."""
    name: str

    @classmethod
    @abstractmethod
    def from_name(cls, name: str) -> Self:
        """Parse `name`, which starts with `scheme`. Raise a `UserError` if it is invalid."""

    @classmethod
    def expand_name(cls, name: str) -> list[str]:
        """Return the members of `name` if it names a collection, and else `[name]`."""
        return [name]

    @classmethod
    def find_language_pair(cls, name: str) -> str | None:
        """Return the source and the target language, as in `ja-zh`, if `name` has parallel text."""
        return None

    @abstractmethod
    def get_cache_path(self) -> Path:
        """Return the corpus's directory relative to the cache, with at least two components."""

    def list_local_directories(self, root: Path) -> list[Path]:
        """Return the directories under the user's `root` that may hold the corpus."""
        return [root / self.get_cache_path(), root / self.get_cache_path().name]

    @abstractmethod
    def download(self, base_url: str, directory: Path) -> None:
        """Download the corpus from `base_url` into `directory`, a new and empty directory.

        Its parent is temporary, and may hold intermediate files.
        """

    def install(self, download_directory: Path, directory: Path) -> None:
        """Move the files of `download_directory` to the cache's `directory`, unless they exist."""
        directory.mkdir(exist_ok=True)
        for path in download_directory.iterdir():
            if not (directory / path.name).exists():
                path.rename(directory / path.name)

    @abstractmethod
    def is_complete(self, directory: Path) -> bool:
        """Return whether a download would add nothing to `directory`, which may not exist."""

    def is_usable(self, directory: Path) -> bool:
        """Return whether `directory` can be used after a download has failed."""
        return False

    @abstractmethod
    def get_licence(self, directory: Path) -> str:
        """Return the licence of the corpus, whose files are in `directory`."""


class FileListCorpus(NamedCorpus):
    """A corpus that is published as a fixed list of text files under one URL."""

    @abstractmethod
    def list_url_paths(self) -> Iterable[str]:
        """Return each file's URL relative to `base_url`."""

    def download(self, base_url: str, directory: Path) -> None:
        for url_path in self.list_url_paths():
            url = f"{base_url}/{url_path}"
            path = directory / Path(url_path).name
            archive.download_file(self.name, url, path)
            with path.open("rb") as file:
                prefix = file.read(256).lstrip()
            if not prefix or prefix.startswith(b"<"):
                raise DownloadError(f"{url} is not a corpus file: it is empty, or a web page.")

    def is_complete(self, directory: Path) -> bool:
        return all((directory / Path(path).name).is_file() for path in self.list_url_paths())

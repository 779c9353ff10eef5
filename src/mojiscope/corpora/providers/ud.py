"""Universal Dependencies treebanks by name: `ud:2.0/hu`, `ud:2.16/Hungarian-Szeged`, `ud:2.0`."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from mojiscope.corpora import treebank_cache
from mojiscope.corpora.providers.named_corpus import NamedCorpus
from mojiscope.errors import DownloadError, UserError
from mojiscope.io.tables import Table
lazy from mojiscope.corpora import archive

_TREEBANK_NAME = re.compile(r"ud:(\d+\.\d+)/(?:UD_)?([A-Za-z][A-Za-z0-9_-]*)")
# Release 2.0 withheld most test splits for a shared task, and published them under a second tag.
# Neither tag has the Czech one. It is in this commit, whose train and dev splits equal the tag's.
_TEST_SPLIT_TAG = "refs/tags/r2.0-test"
_TEST_SPLIT_COMMITS = {"UD_Czech-PDT": "45a3d6c9620a57c920fbcb706e5636747db93f12"}


class _PaperTreebank(NamedTuple):
    repository: str
    licence: str


@cache
def _load_paper_treebanks() -> dict[str, _PaperTreebank]:
    """Return the UD 2.0 treebanks of Kurosawa and Yanaka, by language code."""
    columns = "code", "repository", "licence"
    table = Table.read(Path(__file__).parents[1] / "data/ud-2.0.tsv", columns)
    rows = zip(*map(table.get_texts, columns), strict=True)
    return {code: _PaperTreebank(repository, licence) for code, repository, licence in rows}


@dataclass(frozen=True)
class UdTreebank(NamedCorpus):
    """One repository of Universal Dependencies, at the tag of one release."""

    scheme = "ud"
    base_url = "https://github.com/UniversalDependencies"
    release: str
    repository: str
    code: str | None
    """The language code, if this is one of the paper's treebanks."""

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Parse `name`: a release, and a repository or one of the paper's language codes."""
        if match := _TREEBANK_NAME.fullmatch(name):
            release, identifier = match.groups()
            for code, treebank in _load_paper_treebanks().items():
                if identifier in (code, treebank.repository):
                    return cls(name, release, f"UD_{treebank.repository}", code)
            if identifier[0].isupper():
                return cls(name, release, f"UD_{identifier}", None)
        raise UserError(
            f"{name} does not name one treebank. Write a release and a repository, as in "
            "ud:2.16/Hungarian-Szeged, or the code of one of the paper's languages, "
            "as in ud:2.0/hu."
        )

    @classmethod
    def expand_name(cls, name: str) -> list[str]:
        """Return the paper's 48 treebanks if `name` is `ud:2.0`, and else `[name]`."""
        if name == "ud:2.0":
            return [f"{name}/{code}" for code in _load_paper_treebanks()]
        return [name]

    @property
    def expected_splits(self) -> tuple[str, ...]:
        """The splits without which a copy is incomplete. Only the paper's are known in advance."""
        return ("train", "test") if self.release == "2.0" and self.code else ()

    def get_cache_path(self) -> Path:
        return Path(f"ud-{self.release}", self.repository)

    def list_local_directories(self, root: Path) -> list[Path]:
        release = self.release
        parents = [root / f"ud-{release}", root / f"ud-treebanks-v{release}", root / release]
        # `root` itself is searched too, unless its name contains a different release number.
        root_releases = re.findall(r"\d+\.\d+", root.resolve().name)
        if root_releases in ([], [release]):
            parents.append(root)
        names = [name for name in (self.repository, self.code) if name]
        return [parent / name for parent in parents for name in names]

    def download(self, base_url: str, directory: Path) -> None:
        self._download_revision(base_url, f"refs/tags/r{self.release}", directory)
        if self.release == "2.0" and "test" not in treebank_cache.list_splits(directory):
            test_directory = directory.with_name("test")
            test_directory.mkdir()
            revision = _TEST_SPLIT_COMMITS.get(self.repository, _TEST_SPLIT_TAG)
            self._download_revision(base_url, revision, test_directory)
            treebank_cache.add_missing_splits(test_directory, directory)
        if not any(directory.glob("*.conllu")):
            raise DownloadError(f"The archive of {self.name} has no CoNLL-U files.")

    def _download_revision(self, base_url: str, revision: str, directory: Path) -> None:
        """Put the treebank files at `revision`, a tag reference or a commit, in `directory`."""
        url = f"{base_url}/{self.repository}/archive/{revision}.tar.gz"
        archive_path = directory.with_suffix(".tar.gz")
        archive.download_file(self.name, url, archive_path)
        archive.unpack_archive(archive_path, directory, url)

    def install(self, download_directory: Path, directory: Path) -> None:
        treebank_cache.install_files(download_directory, directory)

    def is_complete(self, directory: Path) -> bool:
        return treebank_cache.is_complete(directory, self.expected_splits)

    def is_usable(self, directory: Path) -> bool:
        return treebank_cache.is_usable(directory, self.expected_splits)

    def get_licence(self, directory: Path) -> str:
        """Return the licence that the README in `directory` declares."""
        for readme in directory.glob("README.*"):
            text = readme.read_text(encoding="utf-8", errors="replace")
            if match := re.search(r"^License: *(\S[ -~]*)", text, re.MULTILINE):
                return match[1]
        if self.release == "2.0" and self.code:
            return _load_paper_treebanks()[self.code].licence
        return "see its LICENSE.txt"

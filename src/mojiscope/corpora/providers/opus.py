"""The parallel corpora of OPUS by name: `opus:ALT/ja-zh`, `opus:OpenSubtitles/en-de/200000`."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self
from urllib.parse import urlencode, urljoin

from pydantic import BaseModel, ValidationError

from mojiscope import limits
from mojiscope.corpora.providers.named_corpus import NamedCorpus
from mojiscope.corpora.split_names import SPLITS
from mojiscope.errors import DownloadError, UserError
from mojiscope.io.cache import get_cache_directory
from mojiscope.io.writing import write_text
from mojiscope.logging import log
lazy from mojiscope.corpora import archive
lazy from mojiscope.corpora.hash_splits import HashSplits, split_pairs
lazy from mojiscope.corpora.providers.moses_archive import open_moses_archive

_CODE = r"[a-z]{2,3}(?:_[A-Za-z0-9]{2,8}){0,2}"
_NAME = re.compile(rf"opus:(\w[\w.-]{{0,99}})/({_CODE})-({_CODE})(?:/([1-9]\d{{0,7}}))?", re.ASCII)
_DEFAULT_MAX_TRAINING_PAIRS = 1_000_000
# No list has `zh_tw` and `zh_cn` together, since their scripts differ.
_OTHER_CODES = {
    "ja": ["jp", "jpn"],
    "zh": ["zh_cn", "zh_CN", "zhs", "cmn"],
    "zh_cn": ["zh_CN", "zhs"],
    "zh_tw": ["zh_TW", "zht"],
}
_README_LICENCE = re.compile(r"^ *Licen[cs]e: *(\S[ -~]*)", re.MULTILINE)
_LINK_TAG = re.compile(r"""<a [^<>]*href=["']([^"'<>]*)[^<>]*>""")
_MARKUP_TAG = re.compile(r"<[^<>]*>")


class _Package(BaseModel):
    url: str


class _ApiResponse(BaseModel):
    corpora: list[_Package]


def _list_codes(language: str) -> list[str]:
    """Return `language`, and then the other codes that corpora use for it."""
    return [language, *_OTHER_CODES.get(language, [])]


@dataclass(frozen=True)
class OpusCorpus(NamedCorpus):
    """One direction of one corpus of OPUS, at its latest release, cleaned and split."""

    scheme = "opus"
    base_url = "https://opus.nlpl.eu"
    corpus: str
    languages: tuple[str, str]
    """The codes of the source and the target, as the name has them."""
    max_training_pairs: int

    @classmethod
    def from_name(cls, name: str) -> Self:
        match = _NAME.fullmatch(name)
        if not match or match[2] == match[3]:
            raise UserError(
                f"{name} does not name one corpus. Write a corpus of OPUS and two languages, "
                "source first, as in opus:ALT/ja-zh. To cap the training pairs, add their number, "
                "as in opus:ALT/ja-zh/5000."
            )
        corpus, source, target, cap = match.groups()
        return cls(name, corpus, (source, target), int(cap or _DEFAULT_MAX_TRAINING_PAIRS))

    @classmethod
    def find_language_pair(cls, name: str) -> str:
        return "-".join(cls.from_name(name).languages)

    def get_cache_path(self) -> Path:
        source, target = self.languages
        return Path("opus", self.corpus, f"{source}-{target}-{self.max_training_pairs}")

    def list_local_directories(self, root: Path) -> list[Path]:
        # The last component alone does not tell two corpora apart.
        return [root / self.get_cache_path(), root / self.get_cache_path().relative_to("opus")]

    def is_complete(self, directory: Path) -> bool:
        names = (f"{split}.{code}" for split, code in product(SPLITS, self.languages))
        return all((directory / name).is_file() for name in names)

    def download(self, base_url: str, directory: Path) -> None:
        """Write the splits. The cache keeps the archive, for the other direction and other caps."""
        archive_name = f"{'-'.join(sorted(self.languages))}.zip"
        cached_path = get_cache_directory() / self.get_cache_path().with_name(archive_name)
        if cached_path.is_file():
            advice_name = f"{cached_path} (delete it to download it again)"
            self._write_splits(cached_path, advice_name, directory)
            return
        url = self._find_archive_url(base_url, directory.with_suffix(".json"))
        archive_path = directory.with_suffix(".zip")
        archive.download_file(self.name, url, archive_path, limits.MAX_STREAMED_ARCHIVE_BYTES)
        self._write_splits(archive_path, url, directory)
        archive_path.rename(cached_path)

    def _find_archive_url(self, base_url: str, response_path: Path) -> str:
        """Ask the API at `base_url` for each spelling of the languages, until it knows one."""
        for source, target in product(*map(_list_codes, self.languages)):
            query = {"corpus": self.corpus, "source": source, "target": target}
            query |= {"preprocessing": "moses", "version": "latest"}
            url = f"{base_url}/opusapi/?{urlencode(query)}"
            archive.download_file(self.name, url, response_path)
            try:
                response = _ApiResponse.model_validate_json(response_path.read_bytes())
            except ValidationError:
                raise DownloadError(f"{url} did not return a list of corpora.") from None
            for package in response.corpora:
                if package.url.endswith(".zip"):  # the list may include monolingual files
                    return urljoin(url, package.url)
        source_codes, target_codes = (", ".join(_list_codes(code)) for code in self.languages)
        raise UserError(
            f"There is no corpus {self.name}: OPUS has no corpus {self.corpus} that pairs "
            f"{source_codes} with {target_codes}. {self.base_url} lists its corpora and their "
            "language codes. Names are case-sensitive."
        )

    def _write_splits(self, archive_path: Path, archive_name: str, directory: Path) -> None:
        with open_moses_archive(archive_path, archive_name) as moses_archive:
            moses_archive.copy_notices(directory)
            pairs = moses_archive.read_pairs(*map(_list_codes, self.languages))
            splits = split_pairs(pairs, self.languages, self.max_training_pairs)
        summary = _summarize_splits(splits)
        if not all(splits.pairs_by_split.values()):
            raise UserError(f"{self.name} has too few pairs for three splits: {summary}")
        for split, selected_pairs in splits.pairs_by_split.items():
            for code, lines in zip(self.languages, zip(*selected_pairs, strict=True), strict=True):
                write_text(directory / f"{split}.{code}", (f"{line}\n" for line in lines))
        log.warning("%s: %s", self.name, summary)

    def get_licence(self, directory: Path) -> str:
        """Return the licence that the README in `directory` declares, or else where to find it."""
        if (readme := directory / "README").is_file():
            text = readme.read_text(encoding="utf-8", errors="replace")
            if match := _README_LICENCE.search(text):
                return " ".join(_MARKUP_TAG.sub(" ", _LINK_TAG.sub(r" \1 ", match[1])).split())
        address = f"{self.base_url}/{self.corpus}"
        if (directory / "LICENSE").is_file():
            return f"see {directory / 'LICENSE'} and {address}"
        return f"see {address}"


def _summarize_splits(splits: HashSplits) -> str:
    kept = ", ".join(f"{len(splits.pairs_by_split[split]):,} {split}" for split in SPLITS)
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in splits.dropped_counts.items())
    return f"{kept} pairs. Left out: {dropped or 'none'}."

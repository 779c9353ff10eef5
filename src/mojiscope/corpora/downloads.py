"""Corpora by name, such as `ud:2.0/hu`: from the cache, a mirror, a directory or their provider."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from mojiscope.corpora.corpus import get_directory_name, require_existing_path
from mojiscope.corpora.providers.named_corpus import NamedCorpus
from mojiscope.corpora.providers.ner import NerCorpus
from mojiscope.corpora.providers.opus import OpusCorpus
from mojiscope.corpora.providers.sib200 import Sib200Corpus
from mojiscope.corpora.providers.ud import UdTreebank
from mojiscope.corpora.providers.uner import UnerCorpus
from mojiscope.errors import DownloadError, UserError
from mojiscope.io.cache import get_cache_directory
from mojiscope.io.text import expand_user_path, strip_compression_suffix
from mojiscope.io.writing import lock_directory
from mojiscope.logging import log
lazy from mojiscope.corpora.archive import get_mirror_variable

_PROVIDERS: list[type[NamedCorpus]] = [UdTreebank, UnerCorpus, NerCorpus, Sib200Corpus, OpusCorpus]


def _find_provider(source: str | Path) -> type[NamedCorpus] | None:
    matches = (provider for provider in _PROVIDERS if str(source).startswith(f"{provider.scheme}:"))
    return next(matches, None)


def is_corpus_name(source: str | Path) -> bool:
    """Return whether `source` is a name such as `uner:da_ddt`, and not a path."""
    return _find_provider(source) is not None


def expand_corpus_name(name: str) -> list[str]:
    """Return the members of `name` if it names a collection, as `ud:2.0` does, or `[name]`."""
    provider = _find_provider(name)
    return provider.expand_name(name) if provider else [name]


def _parse_name(name: str) -> NamedCorpus:
    if provider := _find_provider(name):
        return provider.from_name(name)
    prefixes = ", ".join(f"{provider.scheme}:" for provider in _PROVIDERS)
    raise UserError(f"{name} does not name one treebank or corpus. A name starts with {prefixes}")


def find_named_pair(source: object) -> str | None:
    """Return the languages in `source`, if it is a name such as `opus:ALT/ja-zh`."""
    if isinstance(source, str) and (provider := _find_provider(source)):
        return provider.find_language_pair(source)
    return None


def locate_corpus(source: str | Path) -> tuple[Path, str]:
    """Return the file or directory of `source`, a path or a name, and the corpus's name."""
    if is_corpus_name(source):
        return fetch_corpus(str(source)), str(source)
    path = require_existing_path(source)
    if path.is_dir():
        return path, get_directory_name(path)
    return path, strip_compression_suffix(path).stem


def fetch_corpus(name: str) -> Path:
    """Return the directory of the corpus `name`, downloading it unless the cache has all of it.

    The scheme's variable, such as MOJISCOPE_UD, names a local directory or a mirror.
    """
    corpus = _parse_name(name)
    location = os.environ.get(get_mirror_variable(name)) or corpus.base_url
    if not re.match("https?://", location):
        return _find_local_directory(corpus, expand_user_path(location))
    directory = get_cache_directory() / corpus.get_cache_path()
    if corpus.is_complete(directory):
        return directory
    try:
        with lock_directory(directory.parent, wait=True):
            if not corpus.is_complete(directory):
                _download_corpus(corpus, location.rstrip("/"), directory)
    except (DownloadError, UserError, OSError) as error:
        if not corpus.is_usable(directory):
            raise
        log.warning("%s Using the cached copy of %s, which may lack a split.", error, name)
    return directory


def get_licence(name: str, directory: Path) -> str:
    """Return the licence of the corpus `name`, whose files are in `directory`."""
    return _parse_name(name).get_licence(directory)


def _find_local_directory(corpus: NamedCorpus, root: Path) -> Path:
    for directory in corpus.list_local_directories(root):
        if directory.is_dir():
            return directory
    variable = get_mirror_variable(corpus.name)
    raise UserError(f"{corpus.name} is not in {root}, the directory that {variable} names.")


def _download_corpus(corpus: NamedCorpus, base_url: str, directory: Path) -> None:
    """Download `corpus` from `base_url`. `directory` changes only if all requests succeed."""
    with TemporaryDirectory(dir=directory.parent, prefix=".download-") as temporary_directory:
        download_directory = Path(temporary_directory, "corpus")
        download_directory.mkdir()
        corpus.download(base_url, download_directory)
        corpus.install(download_directory, directory)
    log.warning("Downloaded %s. Its licence: %s", corpus.name, corpus.get_licence(directory))

"""Finding the splits of a corpus whose files follow no fixed naming scheme."""

import re
from collections import defaultdict
from pathlib import Path

from mojiscope.corpora.corpus import (
    SINGLE_FILE_SPLIT,
    Corpus,
    ReadOptions,
    index_by_uncompressed_name,
)
from mojiscope.corpora.downloads import locate_corpus
from mojiscope.corpora.split_names import COLUMN_ALIASES, SPLITS
from mojiscope.errors import CorpusNotFoundError, UserError

_SPLITS_BY_LABEL = {**{split: split for split in SPLITS}, **COLUMN_ALIASES}
# train.bio, da_ddt-ud-dev.iob2, eng.testa, wnut17train.conll
_SPLIT_LABEL = re.compile(rf"(?<![a-z])({'|'.join(_SPLITS_BY_LABEL)})(?![a-z])", re.IGNORECASE)


def open_split_files(
    source: str | Path, options: ReadOptions, name_pattern: re.Pattern[str], example_names: str
) -> Corpus:
    """Locate the corpus at `source`: a name, a file, or a directory with a file for each split.

    Only file names that match `name_pattern` count. An error cites `example_names`.
    """
    path, name = locate_corpus(source)
    if not path.is_dir():
        return Corpus(name, {SINGLE_FILE_SPLIT: (path,)}, options)
    paths = index_by_uncompressed_name(path)
    names_by_split = defaultdict(list)
    for file_name in paths:
        labels = _SPLIT_LABEL.findall(file_name)
        if labels and name_pattern.fullmatch(file_name):
            names_by_split[_SPLITS_BY_LABEL[labels[-1].lower()]].append(file_name)
    if not names_by_split:
        raise CorpusNotFoundError(
            f"{source} is not a corpus: no file is named like {example_names}."
        )
    # A split with several candidates takes the one that is named like the other splits.
    patterns = {_get_pattern(names[0]) for names in names_by_split.values() if len(names) == 1}
    splits = {}
    for split in SPLITS:
        if names := names_by_split.get(split):
            splits[split] = (paths[_select_name(names, patterns, split, path)],)
    return Corpus(name, splits, options)


def _get_pattern(file_name: str) -> str:
    return _SPLIT_LABEL.sub("*", file_name)


def _select_name(names: list[str], patterns: set[str], split: str, directory: Path) -> str:
    """Return the only one of `names` that has one of `patterns`. Errors name `split`."""
    matching_names = [name for name in names if _get_pattern(name) in patterns]
    if len(matching_names) != 1:
        raise UserError(
            f"{' and '.join(names)} in {directory} are ambiguous: each could be the {split} "
            "split. Keep one in this directory, or give the file itself as the corpus."
        )
    return matching_names[0]

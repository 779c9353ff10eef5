"""Treebanks: a directory of CoNLL-U files under either of UD's naming schemes, or one file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, zip_longest
from pathlib import Path

from mojiscope.corpora.conllu import Sentence, parse_conllu
from mojiscope.corpora.corpus import (
    SINGLE_FILE_SPLIT,
    Corpus,
    ReadOptions,
    get_directory_name,
    index_by_uncompressed_name,
    list_visible_files,
)
from mojiscope.corpora.downloads import locate_corpus
from mojiscope.corpora.split_names import SPLITS
from mojiscope.errors import CorpusNotFoundError, UserError
from mojiscope.io.text import get_display_name, strip_compression_suffix
from mojiscope.logging import log

# hu-ud-train.conllu, hu_szeged-ud-train.conllu, cs_pdt-ud-train-c.conllu, or just train.conllu
_SPLIT_FILE = re.compile(
    r"(?:(?P<prefix>.*)[-_.])?(?P<split>train|dev|test)(?P<part>(?:-\w+)*)\.conll(?:up?)?",
    re.IGNORECASE,
)
_EXTENSION_RANKS = {".conllup": 0, ".conll": 1, ".conllu": 2}
# UD's parts: train-a, train-ct, train-a-1, train-wt0
_UD_TRAINING_PART = re.compile(r"train-(?!v\d)[a-z]{1,2}(-?\d+)?", re.IGNORECASE)
_VERSION_LABEL = re.compile(
    r"[-_](gold|ref|reference|pred|predicted|predictions?|sys|system|out|output|parsed|tagged"
    r"|blind)\d*(?![a-z])",
    re.IGNORECASE,
)
_COMPARED_SENTENCE_COUNT = 1000
_MAX_BLANK_FORM_FRACTION = 0.9


def open_treebank(source: str | Path, options: ReadOptions) -> Corpus:
    """Locate the treebank at `source`, a path or a name such as `ud:2.0/hu`."""
    path, name = locate_corpus(source)
    if not path.is_dir():
        return Corpus(name, {SINGLE_FILE_SPLIT: (path,)}, options)
    if splits := find_split_files(path):
        return Corpus(name, splits, options)
    raise CorpusNotFoundError(
        f"{source} is not a treebank: it has no files named like xx-ud-train.conllu, "
        "xx-ud-dev.conllu or xx-ud-test.conllu."
    )


def find_split_files(directory: Path) -> dict[str, tuple[Path, ...]]:
    """Return the files of each split in `directory`."""
    # A file and its compressed copy count once. `read_treebank` compares their contents.
    paths = index_by_uncompressed_name(directory)
    matches = [match for name in sorted(paths) if (match := _SPLIT_FILE.fullmatch(name))]
    prefixes = {match["prefix"] or "" for match in matches}
    if len(prefixes) > 1:
        names = " and ".join(map(repr, sorted(prefixes)))
        raise UserError(
            f"{directory} mixes the files of {names}. Give each treebank its own directory."
        )
    splits: dict[str, tuple[Path, ...]] = {}
    for split in SPLITS:
        candidates = [match for match in matches if match["split"].lower() == split]
        if not candidates:
            continue
        splits[split] = tuple(paths[name] for name in _select_file_names(candidates))
        if len(candidates) > 1 or candidates[0]["part"]:
            names = " and ".join(path.name for path in splits[split])
            log.warning("The %s split of %s is %s.", split, get_directory_name(directory), names)
    return splits


def _select_file_names(candidates: Sequence[re.Match[str]]) -> list[str]:
    """Return the names of the files that form a split, from its `_SPLIT_FILE` `candidates`."""
    # If a part exists in several formats, the highest rank comes last and is kept.
    ranked = sorted(candidates, key=lambda match: _EXTENSION_RANKS[Path(match[0]).suffix.lower()])
    names_by_part = {match["part"]: match[0] for match in ranked}
    # If the complete split exists, `test-predicted` or `train-small` is not a part of it.
    if "" in names_by_part:
        return [names_by_part[""]]
    return sorted(names_by_part.values())


def read_treebank(corpus: Corpus, split: str) -> Iterator[Sentence]:
    """Yield the sentences of `split` in `corpus`. Raise if it has no words, or no word forms."""
    paths = corpus.get_files(split)
    _check_parts(paths, corpus.options)
    if not corpus.is_single_file:
        for path in paths:
            _check_compressed_copies(path, corpus.options)
    sentences = (sentence for path in paths for sentence in _parse_file(path, corpus.options))
    yield from require_words(sentences, get_display_name(paths[0]))


def require_words(sentences: Iterable[Sentence], name: str) -> Iterator[Sentence]:
    """Yield the `sentences` that have words. Raise if the file `name` has none, or no forms."""
    word_count = 0
    blank_form_count = 0
    for sentence in sentences:
        if not sentence.words:
            continue
        form_index = sentence.columns.index("form")
        word_count += len(sentence.words)
        blank_form_count += [word[form_index] for word in sentence.words].count("_")
        yield sentence
    if not word_count:
        raise UserError(f"{name} is empty: it has no sentences.")
    if blank_form_count > _MAX_BLANK_FORM_FRACTION * word_count:
        raise UserError(
            f"The text of {name} is missing: its words are all `_`. Some treebanks are "
            "distributed without their text, and their README says how to add it."
        )


def _parse_file(path: Path, options: ReadOptions) -> Iterator[Sentence]:
    return parse_conllu(options.read_lines(path), get_display_name(path))


def _check_compressed_copies(path: Path, options: ReadOptions) -> None:
    """Raise if a sibling of `path` has the same uncompressed name and different content."""
    for sibling in list_visible_files(path.parent):
        if sibling == path or strip_compression_suffix(sibling) != strip_compression_suffix(path):
            continue
        pairs = zip_longest(options.read_lines(path), options.read_lines(sibling), fillvalue="")
        for line_number, (line, sibling_line) in enumerate(pairs, 1):
            if line != sibling_line:
                raise UserError(
                    f"{path} and {sibling.name} are ambiguous: they name one file, and differ "
                    f"at line {line_number}. Remove or rename one."
                )


def _check_parts(paths: Sequence[Path], options: ReadOptions) -> None:
    """Raise if `paths` are versions of one text, such as gold and predicted, and not parts."""
    matches = [_SPLIT_FILE.fullmatch(strip_compression_suffix(path).name) for path in paths]
    labels = [match["split"] + match["part"] for match in matches if match]
    if len(labels) < 2 or all(map(_UD_TRAINING_PART.fullmatch, labels)):
        return
    advice = "Keep one in this directory, or give the file itself as the corpus."
    if any(map(_VERSION_LABEL.search, labels)):
        names = " and ".join(path.name for path in paths)
        raise UserError(
            f"{names} in {paths[0].parent} are ambiguous: their names indicate versions of one "
            f"split, not parts of it. {advice}"
        )
    samples = {path: _sample_sentences(path, options) for path in paths}
    for first, second in combinations(paths, 2):
        shared_count = len(samples[first] & samples[second])
        if shared_count > min(len(samples[first]), len(samples[second])) / 2:
            raise UserError(
                f"{first} and {second.name} are ambiguous: they have the same sentences, so they "
                f"are not parts of one split. {advice}"
            )


def _sample_sentences(path: Path, options: ReadOptions) -> set[str]:
    """Return the first sentences of `path` without spaces, so that tokenization is ignored."""
    sentences = islice(_parse_file(path, options), _COMPARED_SENTENCE_COUNT)
    return {"".join(sentence.get_forms()) for sentence in sentences if sentence.words}

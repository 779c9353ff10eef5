"""Parallel corpora: paired files, or a table for each split."""

from collections.abc import Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mojiscope.corpora.corpus import (
    SINGLE_FILE_SPLIT,
    Corpus,
    ReadOptions,
    index_by_uncompressed_name,
    list_visible_files,
    parse_pair,
)
from mojiscope.corpora.direction import (
    SAMPLE_ROW_COUNT,
    Scripts,
    find_pair_scripts,
    infer_reversal,
    select_columns,
)
from mojiscope.corpora.downloads import find_named_pair, is_corpus_name, locate_corpus
from mojiscope.corpora.examples import Example, Text, Translation
from mojiscope.corpora.language_codes import detect_script, find_language
from mojiscope.corpora.parallel_tsv import is_table, read_table
from mojiscope.corpora.raw_text import read_sentences, read_texts
from mojiscope.corpora.split_names import PARALLEL_ALIASES
from mojiscope.errors import CorpusNotFoundError, UserError
from mojiscope.io.text import Source, get_display_name, strip_compression_suffix

type _SplitFiles = dict[str, tuple[Path, ...]]


def open_parallel(source: str | Path, options: ReadOptions) -> Corpus:
    """Locate the corpus `source`: a name, a directory, a table, or one of two paired files."""
    if named_pair := find_named_pair(source):
        _check_named_pair(str(source), named_pair, options.pair)
        options = replace(options, pair=named_pair, encoding="utf-8")
    elif is_corpus_name(source):
        raise UserError(f"{source} is not parallel text. Name a corpus such as opus:ALT/ja-zh.")
    path, name = locate_corpus(source)
    if path.is_dir():
        splits = _find_split_files(path, options.pair)
    else:
        splits = {SINGLE_FILE_SPLIT: _find_paired_files(path, options.pair) or (path,)}
    if not splits:
        expected = " and ".join(f"train.{code}" for code in parse_pair(options.pair or "ja-zh"))
        message = f"{path} has no parallel text, such as {expected}, or train.tsv."
        if not options.pair:
            message += " For paired files, name their languages, as in `pair=ja-zh`."
        raise CorpusNotFoundError(message)
    has_known_languages = options.pair and all(map(find_language, parse_pair(options.pair)))
    if not has_known_languages:
        options = _infer_direction(splits, options)
    return Corpus(name, splits, options)


def _check_named_pair(name: str, named_pair: str, requested_pair: str | None) -> None:
    """Refuse a `requested_pair` of other languages than `named_pair`, that of the corpus `name`."""

    def get_languages(pair: str) -> list[str]:
        return [find_language(code) or code for code in parse_pair(pair)]

    if requested_pair and get_languages(requested_pair) != get_languages(named_pair):
        raise UserError(
            f"{name} goes from {named_pair.replace('-', ' to ')}, and the model or `pair=` has "
            f"{requested_pair}. Name {name.replace(f'/{named_pair}', f'/{requested_pair}')}."
        )


def _find_split_files(directory: Path, pair: str | None) -> _SplitFiles:
    """Return each split's table in `directory`, or its source and target file for `pair`."""
    splits: _SplitFiles = {}
    for path in [*_list_nested_files(directory), *list_visible_files(directory)]:
        paths = _find_paired_files(path, pair)
        if not paths and is_table(path):
            paths = (path,)
        if not paths:
            continue
        split = strip_compression_suffix(path).name.partition(".")[0]
        existing_paths = splits.setdefault(PARALLEL_ALIASES.get(split, split), paths)
        if strip_compression_suffix(existing_paths[0]) != strip_compression_suffix(paths[0]):
            raise UserError(
                f"{existing_paths[0].name} and {paths[0].name} in {directory} could each be the "
                f"{split} split. Keep one, or concatenate them."
            )
    return splits


def _list_nested_files(directory: Path) -> list[Path]:
    """Return the files under `directory` that follow ASPEC's layout, as `train/train.txt` does."""
    subdirectories = sorted(path for path in directory.iterdir() if path.is_dir())
    return [
        path
        for subdirectory in subdirectories
        for path in list_visible_files(subdirectory)
        if strip_compression_suffix(path).name == f"{subdirectory.name}.txt"
    ]


def _find_paired_files(path: Path, pair: str | None) -> tuple[Path, ...]:
    """Return the source and the target file of `pair` if `path` is one of them, else `()`."""
    if pair is None:
        return ()
    codes = parse_pair(pair)
    name = strip_compression_suffix(path)
    if name.suffix[1:] not in codes:
        return ()
    siblings = index_by_uncompressed_name(path.parent)
    expected_names = [f"{name.stem}.{code}" for code in codes]
    if not all(expected_name in siblings for expected_name in expected_names):
        return ()
    return tuple(siblings[expected_name] for expected_name in expected_names)


def _infer_direction(splits: _SplitFiles, options: ReadOptions) -> ReadOptions:
    """Fill in `options.scripts` and `options.pair` from the tables in `splits`, `train` first.

    Every split is then read in one direction, whatever the order of its columns.
    """
    for split in sorted(splits, key=lambda name: name != "train"):
        path = splits[split][0]
        if len(splits[split]) == 2 or not path.is_file():  # A pipe can be read only once.
            continue
        with suppress(UserError):  # The error is raised again when this split is read.
            table = read_table(path, options, SAMPLE_ROW_COUNT)
            if not any(options.scripts):
                source, target = select_columns(table, path, options)
                options = replace(options, scripts=(detect_script(source), detect_script(target)))
            if options.pair:
                break
            if len(table.tags) == 2:
                is_reversed = infer_reversal(options.scripts, *table.columns)
                tags = table.tags[::-1] if is_reversed else table.tags
                return replace(options, pair="-".join(tags))
    return options


def read_parallel(corpus: Corpus, split: str) -> list[Example[Translation]]:
    """Read every sentence pair of `split` in `corpus`, including the empty ones."""
    paths = corpus.get_files(split)
    options = corpus.options
    source_name = get_display_name(paths[0])
    target_name = get_display_name(paths[-1])
    # A model's input conventions apply to the source only.
    target_options = replace(options, tokenized=False, known_words=frozenset())
    if len(paths) == 2:
        sources, targets = _read_paired_files(paths, options, target_options)
    else:
        table = read_table(paths[0], options)
        source_lines, target_lines = select_columns(table, paths[0], options)
        sources = list(read_texts(source_lines, source_name, options))
        targets = read_sentences(target_lines, target_name, target_options)
    if options.known_words and _is_reversed(options.scripts, sources, targets):
        raise UserError(
            f"The model reads {options.scripts[0]} script, and in {target_name} that is the "
            "target. Reverse `pair=`."
        )
    language = get_target_language(options)
    source_tokens = [source.tokens for source in sources]
    line_count = count_aligned_lines(source_tokens, targets, (source_name, target_name))
    return [
        Example(source, Translation(target, language=language))
        for source, target in zip(sources[:line_count], targets[:line_count], strict=True)
    ]


def _read_paired_files(
    paths: tuple[Path, ...], source_options: ReadOptions, target_options: ReadOptions
) -> tuple[list[Text], list[str]]:
    """Read `paths`, a source and a target file. The encoding is one name, or `SOURCE,TARGET`."""
    source_path, target_path = paths
    source_encoding, _, target_encoding = source_options.encoding.partition(",")
    source_options = _set_side_encoding(source_options, source_encoding)
    target_options = _set_side_encoding(target_options, target_encoding or source_encoding)
    source_lines = source_options.read_lines(source_path)
    sources = list(read_texts(source_lines, get_display_name(source_path), source_options))
    targets = read_monolingual(target_path, target_options)
    pair = source_options.pair
    if pair and _is_reversed(find_pair_scripts(pair), sources, targets):
        raise UserError(
            f"The scripts of {source_path} and {target_path} show that their contents are "
            "swapped. Exchange their names."
        )
    return sources, targets


def _set_side_encoding(options: ReadOptions, encoding: str) -> ReadOptions:
    """Return `options` for one of two paired files, which has its own `encoding`."""
    encoding_option = f"{options.encoding_option} (one name, or SOURCE,TARGET)"
    return replace(options, encoding=encoding.strip(), encoding_option=encoding_option)


def _is_reversed(scripts: Scripts, sources: list[Text], targets: list[str]) -> bool:
    source_sample = [str(text.tokens) for text in sources[:SAMPLE_ROW_COUNT]]
    return bool(infer_reversal(scripts, source_sample, targets))


def read_monolingual(source: Source, options: ReadOptions) -> list[str]:
    """Read `source`, a file with one sentence per line."""
    return read_sentences(options.read_lines(source), get_display_name(source), options)


def get_target_language(options: ReadOptions) -> str | None:
    """Return the target's code in `options.pair`, or None if there is no pair."""
    return parse_pair(options.pair)[1] if options.pair else None


def count_aligned_lines(
    left: Sequence[Sized], right: Sequence[Sized], names: tuple[str, str]
) -> int:
    """Return the line count of `left` and `right`, without trailing lines that are blank in both.

    Raise an error that uses their `names` if one is empty, or if the line counts differ.
    """
    left_count = _count_through_last_nonblank(left)
    line_count = max(left_count, _count_through_last_nonblank(right))
    if not line_count or not left or not right:
        raise UserError(f"{names[1] if left_count else names[0]} is empty.")
    if min(len(left), len(right)) < line_count:
        raise UserError(
            f"The line counts differ: {names[0]} has {min(len(left), line_count)} lines, "
            f"and {names[1]} has {min(len(right), line_count)}."
        )
    return line_count


def _count_through_last_nonblank(lines: Sequence[Sized]) -> int:
    count = len(lines)
    while count and not len(lines[count - 1]):
        count -= 1
    return count

"""Inputs for the benchmarks, built from the treebanks in the data directory's `ud-2.0`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from mojiscope.corpora.conllu import Sentence, parse_conllu
from mojiscope.io.text import read_lines
from mojiscope.io.writing import write_text

LATIN_SCRIPT_CODES = "hu en pt id et lv tr ca es fr de fi eu no"


def read_sentences(data_directory: Path, codes: Iterable[str] = ("*",)) -> Iterator[Sentence]:
    """Yield every sentence of the treebanks whose directories match the patterns `codes`."""
    for code in codes:
        for path in sorted(data_directory.glob(f"ud-2.0/{code}/*.conllu.xz")):
            yield from parse_conllu(read_lines(path), path.name)


def write_sentences(path: Path, sentences: Iterable[Sentence], word_count: int) -> None:
    """Write `sentences` to `path`, up to the one that reaches `word_count` words."""

    def format_sentences() -> Iterator[str]:
        remaining_words = word_count
        for sentence in sentences:
            yield str(sentence)
            remaining_words -= len(sentence.words)
            if remaining_words <= 0:
                return
        sys.exit(f"The treebanks have fewer than {word_count:,} words.")

    write_text(path, format_sentences())


def prepare_million_words(data_directory: Path, work_directory: Path) -> Path:
    """Return a file of a million unannotated words in `work_directory`, written on first use.

    Its sentences are distinct, because repeated text would overstate the gain from any cache.
    """
    path = work_directory / "million.conllu"
    if not path.exists():
        sentences = read_sentences(data_directory, LATIN_SCRIPT_CODES.split())
        unannotated = (Sentence.from_words(sentence.get_forms()) for sentence in sentences)
        write_sentences(path, unannotated, 1_000_000)
    return path


def decompress_treebank(data_directory: Path, code: str, work_directory: Path) -> list[Path]:
    """Write the train, dev and test files of the treebank `code` as plain text, for the peers."""
    return decompress_splits(data_directory / "ud-2.0" / code, work_directory / code)


def decompress_splits(treebank_directory: Path, output_directory: Path) -> list[Path]:
    """Write the train, dev and test files in `treebank_directory` into `output_directory`."""
    paths = []
    for split in "train", "dev", "test":
        (compressed_path,) = treebank_directory.glob(f"*-ud-{split}.conllu.xz")
        path = output_directory / compressed_path.stem
        write_text(path, (f"{line}\n" for line in read_lines(compressed_path)))
        paths.append(path)
    return paths

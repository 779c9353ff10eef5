"""Formats of corpora whose sentences are words with columns of labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.conllu_lines import HEADER
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description, describe_treebank
from mojiscope.corpora.running_text import read_running_text
from mojiscope.corpora.segmentation import Tokenizer
from mojiscope.corpora.tokenized_text import detect_format_of_chunks, read_tokenized_sentences
from mojiscope.corpora.treebank import open_treebank, read_treebank
from mojiscope.errors import UserError
from mojiscope.io.outputs import Output
from mojiscope.io.text import Source, get_display_name, read_text_chunks


class TokenFormat(ABC):
    """Locate, read and write the files of one format, independently of any task."""

    @abstractmethod
    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        """Find the files of each split at `source`."""

    @abstractmethod
    def describe_corpus(self, corpus: Corpus) -> Description:
        """Return the language, size, script and word length of `corpus`."""

    @abstractmethod
    def read_split(self, corpus: Corpus, split: str) -> Iterator[Sentence]:
        """Yield the labelled sentences of `split`."""

    @abstractmethod
    def stream_input(self, source: Source, options: ReadOptions) -> Iterator[Sentence]:
        """Yield the sentences of `source`, a file to predict on."""

    def stream_raw_text(
        self, source: Source, options: ReadOptions, tokenizer: Tokenizer
    ) -> Iterator[Sentence]:
        """Yield the sentences that `tokenizer` finds in `source`, a file to predict on."""
        return read_running_text(source, options, tokenizer)

    @abstractmethod
    def write_output(
        self, chunks: Iterable[str], output: Output, source: Source, options: ReadOptions
    ) -> None:
        """Write `chunks`, the labelled sentences of `source`, to `output`."""

    def read_aligned(
        self, gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions]
    ) -> Iterator[tuple[Sentence, Sentence]]:
        """Yield each sentence of `gold` with that of `system`, which must have the same words."""
        gold_options, system_options = options
        gold_sentences = self.read_split(self.open_corpus(gold, gold_options), "test")
        system_sentences = self.read_split(self.open_corpus(system, system_options), "test")
        return align_sentences(gold_sentences, system_sentences, gold, system)


def align_sentences(
    gold_sentences: Iterable[Sentence],
    system_sentences: Iterable[Sentence],
    gold: Source,
    system: Source,
) -> Iterator[tuple[Sentence, Sentence]]:
    """Pair the sentences of the files `gold` and `system`. Raise unless their words are equal."""
    pairs = zip_longest(gold_sentences, system_sentences)
    for sentence_count, (gold_sentence, system_sentence) in enumerate(pairs):
        if gold_sentence is None or system_sentence is None:
            shorter, longer = (system, gold) if gold_sentence else (gold, system)
            raise UserError(
                f"{get_display_name(shorter)} ends after {sentence_count:,} sentences, and "
                f"{get_display_name(longer)} has more."
            )
        _check_same_words(gold_sentence, system_sentence)
        yield gold_sentence, system_sentence


class ConlluFormat(TokenFormat):
    """CoNLL-U treebanks. The input of prediction may also be tokenized text."""

    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        # A treebank has no direction, so a model must not record `pair` as its own.
        return open_treebank(source, replace(options, pair=None))

    def describe_corpus(self, corpus: Corpus) -> Description:
        return describe_treebank(corpus)

    def read_split(self, corpus: Corpus, split: str) -> Iterator[Sentence]:
        return read_treebank(corpus, split)

    def stream_input(self, source: Source, options: ReadOptions) -> Iterator[Sentence]:
        return read_tokenized_sentences(source, options)

    def write_output(
        self, chunks: Iterable[str], output: Output, source: Source, options: ReadOptions
    ) -> None:
        if output.is_source:
            chunks_of_source = read_text_chunks(output.path, options.encoding)
            format_name, _ = detect_format_of_chunks(chunks_of_source, source, options)
            if format_name == "text":
                output = replace(output, overwrite=True)  # `# text` keeps each sentence
        output.write_text(chunks, contains_line, options.encoding)


def contains_line(new_line: str, old_line: str) -> bool:
    """Return whether `new_line` has every value of `old_line`, and only fills or extends it."""
    if new_line == old_line:
        return True
    if HEADER.match(old_line):
        return new_line.startswith(old_line.rstrip())
    new_cells = new_line.split("\t")
    old_cells = old_line.split("\t")
    if not 1 < len(old_cells) <= len(new_cells):
        return False
    return all(map(_contains_cell, new_cells, old_cells, strict=False))


def _contains_cell(new_cell: str, old_cell: str) -> bool:
    return old_cell.strip() in ("_", "") or set(old_cell.split("|")) <= set(new_cell.split("|"))


def _check_same_words(gold: Sentence, system: Sentence) -> None:
    """Raise an error at the first word of `system` that differs from `gold`."""
    form_pairs = zip_longest(gold.get_forms(), system.get_forms())
    for index, (expected, actual) in enumerate(form_pairs):
        if expected != actual:
            cause = (
                f"the words differ: {_describe_form(actual)} here, and "
                f"{_describe_form(expected)} in {gold.source}."
            )
            raise system.make_error(min(index, len(system.words) - 1), cause)


def _describe_form(form: str | None) -> str:
    return repr(form) if form else "the end of the sentence"

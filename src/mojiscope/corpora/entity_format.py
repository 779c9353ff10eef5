"""The files of an entity tagger: token columns, or CoNLL-U with the tags in MISC."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path

from mojiscope.corpora.column_layout import ColumnChoice, ColumnLayout, detect_layout
from mojiscope.corpora.columns import ColumnSentence, parse_columns
from mojiscope.corpora.conllu import COLUMNS, Sentence, parse_conllu
from mojiscope.corpora.conllu_lines import HEADER
from mojiscope.corpora.corpus import Corpus, ReadOptions
from mojiscope.corpora.description import Description, describe_words, infer_language
from mojiscope.corpora.entity_tags import detect_scheme, is_entity_tag
from mojiscope.corpora.segmentation import Tokenizer
from mojiscope.corpora.split_files import open_split_files
from mojiscope.corpora.token_format import TokenFormat, align_sentences, contains_line
from mojiscope.corpora.tokenization import TokenizationCheck
from mojiscope.corpora.tokenized_text import is_conllu_line, parse_plain_text
from mojiscope.corpora.treebank import open_treebank, read_treebank, require_words
from mojiscope.errors import CorpusNotFoundError, UserError, get_choice
from mojiscope.io.outputs import Output
from mojiscope.io.text import Source, get_display_name, strip_compression_suffix
from mojiscope.logging import log

_SAMPLE_LINE_COUNT = 5000
_CONLLU_SUFFIXES = (".conllu", ".conllup")
_FILE_NAME = re.compile(r"(?!.*\.(md|py|sh|log|bak|zip|pdf|html|spacy)$).*", re.IGNORECASE)
_FORMAT_NAMES = dict.fromkeys(["columns", "conllu", "text"])


class _SampledFile:
    """The file `source`, whose first lines are read ahead to detect its format."""

    def __init__(self, source: Source, options: ReadOptions, *, stream: bool = False) -> None:
        self.name = get_display_name(source)
        self.suffix = strip_compression_suffix(source).suffix.lower()
        remaining_lines = options.read_lines(source, stream=stream)
        self.sample = list(islice(remaining_lines, _SAMPLE_LINE_COUNT))
        self.lines = chain(self.sample, remaining_lines)

    def is_conllu(self) -> bool:
        """Return whether the extension, a header or the first word line is that of CoNLL-U."""
        for line in self.sample:
            if HEADER.match(line):
                return True
            if line.strip() and not line.startswith("#"):
                cells = line.split("\t")
                is_word_line = is_conllu_line(line) and len(cells) == len(COLUMNS)
                if is_word_line and not is_entity_tag(cells[-1]):
                    return True
                break
        return self.suffix in _CONLLU_SUFFIXES


@dataclass(frozen=True)
class EntityFormat(TokenFormat):
    """Reads the columns in `choice`, and detects the others in each file."""

    choice: ColumnChoice

    def open_corpus(self, source: str | Path, options: ReadOptions) -> Corpus:
        options = replace(options, pair=None)
        with suppress(CorpusNotFoundError):
            treebank = open_treebank(source, options)  # it knows the splits in several parts
            if _is_treebank(treebank):
                return treebank
        return open_split_files(source, options, _FILE_NAME, "train.bio, dev.iob2 or test.txt")

    def describe_corpus(self, corpus: Corpus) -> Description:
        sentence_count = 0
        word_counts: Counter[str] = Counter()
        for split in corpus.splits:
            for sentence in self.read_split(corpus, split):
                sentence_count += 1
                word_counts.update(sentence.get_forms())
        return describe_words(corpus.name, infer_language(corpus), sentence_count, word_counts)

    def read_split(self, corpus: Corpus, split: str) -> Iterator[Sentence]:
        if _is_treebank(corpus) and not self.choice.tag:
            yield from read_treebank(corpus, split)
            return
        for path in corpus.get_files(split):
            file = _SampledFile(path, corpus.options)
            yield from _read_tagged_sentences(file, self._detect_layout(file, self.choice))

    def read_aligned(
        self, gold: Source, system: Source, options: tuple[ReadOptions, ReadOptions]
    ) -> Iterator[tuple[Sentence, Sentence]]:
        """Read the tags of `system` from the column of `gold`, or from the one that it adds."""
        gold_path = self._find_test_file(gold, options[0])
        system_path = self._find_test_file(system, options[1])
        gold_file = _SampledFile(gold_path, options[0])
        system_file = _SampledFile(system_path, options[1])
        gold_layout = self._detect_layout(gold_file, self.choice)
        system_choice = self.choice._replace(tag=None)
        system_layout = self._detect_layout(system_file, system_choice, gold_layout)
        if self.choice.tag and gold_layout and system_layout:
            if gold_path.resolve() == system_path.resolve():  # conlleval's form: both in one file
                system_layout = replace(gold_layout, tag_index=gold_layout.width - 1)
            elif system_layout.width == gold_layout.width:
                system_layout = gold_layout
        gold_sentences = _read_tagged_sentences(gold_file, gold_layout)
        system_sentences = _read_tagged_sentences(system_file, system_layout)
        return align_sentences(gold_sentences, system_sentences, gold, system)

    def _find_test_file(self, source: Source, options: ReadOptions) -> Path:
        path, *other_paths = self.open_corpus(source, options).get_files("test")
        if other_paths:
            raise UserError(f"The test split of {source} has several files. Give one of them.")
        return path

    def _detect_layout(
        self, file: _SampledFile, choice: ColumnChoice, gold: ColumnLayout | None = None
    ) -> ColumnLayout | None:
        """Return the layout of the tagged `file`, or None if it is CoNLL-U."""
        if file.is_conllu() and not self.choice.tag:
            return None
        return detect_layout(file.sample, file.name, choice, gold)

    def stream_input(self, source: Source, options: ReadOptions) -> Iterator[Sentence]:
        """Read token columns, with or without tags, CoNLL-U, or tokenized plain text."""
        file = _SampledFile(source, options, stream=True)
        format_name = options.format or _detect_input_format(file)
        get_choice("format", format_name, _FORMAT_NAMES)
        if format_name == "conllu":
            return parse_conllu(file.lines, file.name)
        if format_name == "text":
            sentences = parse_plain_text(file.lines, file.name, options)
            return map(_convert_to_column, sentences)
        layout = detect_layout(file.sample, file.name, self.choice._replace(tag=None))
        log.warning("%s: the tokens are column %d.", file.name, layout.token_index + 1)
        scheme = _detect_file_scheme(file.sample, layout)
        columns = parse_columns(file.lines, file.name, layout, scheme)
        if layout.width == 1 and not options.format:
            return _check_tokenization(columns, file.name, options)
        return columns

    def stream_raw_text(
        self, source: Source, options: ReadOptions, tokenizer: Tokenizer
    ) -> Iterator[Sentence]:
        return map(_convert_to_column, super().stream_raw_text(source, options, tokenizer))

    def write_output(
        self, chunks: Iterable[str], output: Output, source: Source, options: ReadOptions
    ) -> None:
        output.write_text(chunks, _extends_line, options.encoding)


def _is_treebank(corpus: Corpus) -> bool:
    paths = chain.from_iterable(corpus.splits.values())
    return all(strip_compression_suffix(path).suffix in _CONLLU_SUFFIXES for path in paths)


def _read_tagged_sentences(file: _SampledFile, layout: ColumnLayout | None) -> Iterator[Sentence]:
    """Return the sentences of `file` that have words. It is CoNLL-U if `layout` is None."""
    sentences: Iterable[Sentence]
    if layout is None or not any(map(str.strip, file.sample)):
        sentences = parse_conllu(file.lines, file.name)
    elif layout.tag_index is None:
        raise UserError(
            f"{file.name} has no column of entity tags. Each line needs a token and its tag, such "
            "as O or B-PER, separated by spaces or a tab."
        )
    else:
        numbers = layout.token_index + 1, layout.tag_index + 1
        log.warning(
            "%s: the tokens are column %d, and the tags are column %d.", file.name, *numbers
        )
        sentences = parse_columns(file.lines, file.name, layout)
    return require_words(sentences, file.name)


def _detect_input_format(file: _SampledFile) -> str:
    if file.is_conllu():
        return "conllu"
    return "columns" if detect_layout(file.sample, file.name, ColumnChoice()).is_evident else "text"


def _convert_to_column(sentence: Sentence) -> ColumnSentence:
    """Return the words of `sentence`, without normalization, as one column."""
    form_index = sentence.columns.index("form")
    return ColumnSentence.from_words(word[form_index] for word in sentence.words)


def _detect_file_scheme(lines: Sequence[str], layout: ColumnLayout) -> str | None:
    """Return the scheme of the tags in `lines`. Lines that are not valid are skipped."""
    if layout.tag_index is None:
        return None
    rows = map(layout.split_line, lines)
    tags = (cells[layout.tag_index].strip() if len(cells) == layout.width else "" for cells in rows)
    return detect_scheme(list(run) for is_tag, run in groupby(tags, is_entity_tag) if is_tag)


def _check_tokenization(
    sentences: Iterable[Sentence], source: str, options: ReadOptions
) -> Iterator[Sentence]:
    """Yield `sentences` of one column, and raise if its lines are unsegmented sentences."""
    check = TokenizationCheck(source, options)
    for sentence in sentences:
        check.add_sentence(sentence.get_forms(), sentence.first_line_number)
        yield sentence
    check.finish()


def _extends_line(new_line: str, old_line: str) -> bool:
    """Return whether `new_line` only adds columns or MISC keys to `old_line`."""
    prefix = old_line.rstrip(" \t")
    return new_line.startswith((f"{prefix}\t", f"{prefix} ")) or contains_line(new_line, old_line)

"""Sentences to tag or parse: CoNLL-U, or plain text with spaces between its words."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mojiscope.corpora.conllu import Sentence, parse_conllu
from mojiscope.corpora.conllu_lines import HEADER, check_limits
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.tokenization import TokenizationCheck
from mojiscope.errors import get_choice, make_line_error
from mojiscope.io.text import Source, get_display_name, strip_compression_suffix

# A no-break space separates words too, except within a number such as 10 000.
_WORD = re.compile(r"(?:[^ \t\u3000\xa0]+|(?<=\d)\xa0(?=\d{3}))+")
_WORD_LINE = re.compile(r"[0-9]+([-.][0-9]+)?(\t[^\t]*\t|( +\S+){9} *$(?<=_)|( +\S+){5} +\d+ .*_)")
_MIN_TAB_COUNT = 7
_LOOKAHEAD_LINE_COUNT = 1000
_LOOKAHEAD_CHARACTERS = 2**16
_MIXED_FORMAT_ADVICE = "Remove the text above it, or choose with `format=`."
_FORMATS_BY_EXTENSION = {".conllu": "conllu", ".conllup": "conllu", ".conll": "conllu"}


def split_words(line: str, source: str, line_number: int) -> list[str]:
    """Return the words of `line`, which is at `line_number` in `source`."""
    words: list[str] = _WORD.findall(line)
    check_limits(words, source, line_number)
    return words


def is_conllu_line(line: str) -> bool:
    """Return whether `line` is a header or a word line of CoNLL-U, and cannot be plain text."""
    if HEADER.match(line):
        return True
    return line.count("\t") >= _MIN_TAB_COUNT and "\t_" in line and bool(_WORD_LINE.match(line))


def reject_conllu(lines: Iterable[str], source: str, advice: str) -> Iterator[str]:
    """Yield `lines` of plain text from `source`. At a CoNLL-U line, raise with `advice`."""
    for line_number, line in enumerate(lines, 1):
        if is_conllu_line(line):
            raise make_line_error(source, line_number, f"this is CoNLL-U, not plain text. {advice}")
        yield line


def parse_plain_text(lines: Iterable[str], source: str, options: ReadOptions) -> Iterator[Sentence]:
    """Yield a sentence for each of `lines` of `source` that has words."""
    if options.format is None:
        lines = reject_conllu(lines, source, _MIXED_FORMAT_ADVICE)
    tokenization_check = TokenizationCheck(source, options)
    sentence_id = 0
    for line_number, line in enumerate(lines, 1):
        if words := split_words(line, source, line_number):
            tokenization_check.add_sentence(words, line_number)
            sentence_id += 1
            comments = [f"sent_id = {sentence_id}", f"text = {' '.join(words)}"]
            yield Sentence.from_words(words, comments)
    tokenization_check.finish()


def get_format_by_extension(source: Source) -> str | None:
    """Return the format for the extension of `source`, or None: `.txt` can hold either."""
    return _FORMATS_BY_EXTENSION.get(strip_compression_suffix(source).suffix.lower())


def detect_format(
    lines: Iterator[str], source: Source, options: ReadOptions
) -> tuple[str, Iterator[str]]:
    """Return the format of `source`, and an iterator over all of its `lines`.

    The format is `options.format`, else by extension, else by the first non-comment line.
    """
    format_name = options.format or get_format_by_extension(source)
    if format_name:
        return get_choice("format", format_name, {"conllu": "conllu", "text": "text"}), lines
    has_txt_extension = strip_compression_suffix(source).suffix.lower() == ".txt"
    first_lines: list[str] = []
    for line in islice(lines, _LOOKAHEAD_LINE_COUNT):
        first_lines.append(line)
        if HEADER.match(line) or (line.strip() and not line.startswith("#")):
            # In a .txt file, a few tabs after a number can still be plain text.
            may_be_text = has_txt_extension and 0 < line.count("\t") < _MIN_TAB_COUNT
            is_conllu = is_conllu_line(line) or (_WORD_LINE.match(line) and not may_be_text)
            break
    else:
        is_conllu = not has_txt_extension and any(line.startswith("# ") for line in first_lines)
    format_name = "conllu" if is_conllu else "text"
    return format_name, chain(first_lines, lines)


def detect_format_of_chunks(
    chunks: Iterator[str], source: Source, options: ReadOptions
) -> tuple[str, Iterator[str]]:
    """Do what `detect_format` does for the `chunks` of a text whose lines may have any length."""
    sample = ""
    while len(sample) < _LOOKAHEAD_CHARACTERS and (chunk := next(chunks, None)) is not None:
        sample += chunk
    lines = re.split(r"\r\n?|\n", sample.replace("\ufeff", ""))
    format_name, _ = detect_format(iter(lines), source, options)
    if format_name == "text" and options.format is None:
        list(reject_conllu(lines, get_display_name(source), _MIXED_FORMAT_ADVICE))
    return format_name, chain([sample], chunks)


def read_tokenized_sentences(source: Source, options: ReadOptions) -> Iterator[Sentence]:
    """Stream the sentences of `source`, which is CoNLL-U or tokenized text."""
    format_name, lines = detect_format(options.read_lines(source, stream=True), source, options)
    if format_name == "conllu":
        return parse_conllu(lines, get_display_name(source))
    return parse_plain_text(lines, get_display_name(source), options)

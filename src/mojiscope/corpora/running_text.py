"""Running text, whose lines may have any length, as sentences that a tokenizer finds."""

from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder

from mojiscope.corpora.conllu import Sentence, check_limits, parse_conllu
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.segmentation import Tokenizer, build_sentence, ends_paragraph
from mojiscope.corpora.tokenized_text import detect_format_of_chunks
from mojiscope.io.line_ends import split_lines
from mojiscope.io.text import Source, get_display_name, read_text_chunks


def read_running_text(
    source: Source, options: ReadOptions, tokenizer: Tokenizer
) -> Iterator[Sentence]:
    """Stream the sentences that `tokenizer` finds in `source`. CoNLL-U keeps its own words."""
    name = get_display_name(source)
    chunks = read_text_chunks(source, options.encoding, options.encoding_option)
    format_name, chunks = detect_format_of_chunks(chunks, source, options)
    if format_name == "conllu":
        return parse_conllu(split_lines(chunks, name), name)
    return _build_sentences(normalize_line_ends(chunks), name, tokenizer)


def normalize_line_ends(chunks: Iterable[str]) -> Iterator[str]:
    """Yield `chunks` with LF for CRLF and CR, and without byte-order marks."""
    decoder = IncrementalNewlineDecoder(None, translate=True)
    for chunk in chunks:
        yield decoder.decode(chunk.replace("\ufeff", ""))
    yield decoder.decode("", final=True)


def _build_sentences(chunks: Iterable[str], name: str, tokenizer: Tokenizer) -> Iterator[Sentence]:
    """Yield the sentences in the `chunks` of the file `name`, as unannotated CoNLL-U."""
    line_number = 1
    is_paragraph_start = True
    for sentence_id, segmentation in enumerate(tokenizer.segment_text(chunks), 1):
        check_limits(segmentation.words, name, line_number)
        comments = ["newpar"] if is_paragraph_start else []
        yield build_sentence(segmentation, [*comments, f"sent_id = {sentence_id}"])
        text = "".join(segmentation.tokens)
        line_number += text.count("\n")
        is_paragraph_start = ends_paragraph(text)

"""Reading all columns of CoNLL-U, and aligning two segmentations of one text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from sys import intern

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation
from mojiscope.corpora.segmentation import PARAGRAPH_BREAK, read_segmentation, starts_paragraph
from mojiscope.data.fields import Labels, TargetField
from mojiscope.errors import UserError
from mojiscope.metrics.alignment import AlignedAnnotation, Document, project_annotations
from mojiscope.metrics.conll18 import FUNCTION_WORD_COUNTS, count_function_words

_COMPLETE_COLUMNS = ("upos", "head")
"""If one word of a file has a value in such a column, all must."""
_TAG_KEYS = ("tags", "xpos", "feats", "lemmas")
_QUOTED_CHARACTERS = 20


def read_annotations(
    sentences: Iterable[Sentence], fields: Sequence[TargetField]
) -> list[Annotation]:
    """Return the `words` and `tokens` of each of `sentences`, and the labels of `fields`.

    A column that the file lacks is `_` for each word. A tree that it lacks has no labels.
    """
    annotations: list[Annotation] = []
    unannotated_sentences: dict[str, Sentence] = {}
    annotated_columns = set()
    document = None
    for sentence in sentences:
        document = sentence.find_document(document)
        if annotations and starts_paragraph(sentence):
            _end_paragraph(annotations[-1].labels["tokens"])
        words, tokens = read_segmentation(sentence)
        labels: Labels = {"words": list(map(intern, words)), "tokens": list(map(intern, tokens))}
        for field in fields:
            column = field.columns[0]
            if column in _COMPLETE_COLUMNS and set(sentence.get_column(column)) == {"_"}:
                unannotated_sentences.setdefault(column, sentence)
            else:
                annotated_columns.add(column)
                labels |= field.read(sentence)
            if column in annotated_columns and column in unannotated_sentences:
                unannotated_sentences[column].require_column(column)
        annotations.append(replace(fill_missing_columns(labels), cluster=document))
    return annotations


def _end_paragraph(tokens: list[str]) -> None:
    last_index = max(index for index, token in enumerate(tokens) if token)
    tokens[last_index] = tokens[last_index].rstrip() + PARAGRAPH_BREAK


def fill_missing_columns(labels: Labels) -> Annotation:
    """Return `labels` as an annotation, with `_` in each column that they lack, but the tree."""
    return Annotation({key: ["_"] * len(labels["words"]) for key in _TAG_KEYS} | labels)


def align_annotations(
    gold: Sequence[Annotation], system: Sequence[Annotation], gold_name: str, system_name: str
) -> list[AlignedAnnotation]:
    """Return the labels of the `system` sentences on each `gold` sentence, if the texts agree."""
    gold_document = Document(gold)
    system_document = Document(list(map(_add_function_word_counts, system)))
    gold_text = gold_document.characters
    system_text = system_document.characters
    if gold_text != system_text:
        offset = sum(1 for _ in takewhile(bool, map(eq, gold_text, system_text, strict=False)))
        excerpt = slice(offset, offset + _QUOTED_CHARACTERS)
        sentence_number = system_document.find_sentence(offset) + 1
        raise UserError(
            f"The text of {system_name} differs in its sentence {sentence_number:,}: it continues "
            f"with {system_text[excerpt]!r}, and {gold_name} with {gold_text[excerpt]!r}."
        )
    return project_annotations(gold_document, system_document)


def _add_function_word_counts(annotation: Annotation) -> Annotation:
    if "heads" not in annotation.labels:
        return annotation
    counts = count_function_words(annotation)
    return replace(annotation, labels={**annotation.labels, FUNCTION_WORD_COUNTS: counts})

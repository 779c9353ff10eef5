"""The alignment of a system's words with the gold words, as the CoNLL 2018 shared task defines it.

Both sides divide the same characters into tokens, once whitespace is removed. Words are aligned if
their tokens have the same span. Where a multiword token is involved, they are aligned by a longest
common subsequence of their forms.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from mojiscope.corpora.examples import Annotation
from mojiscope.corpora.segmentation import Segmentation

type Span = tuple[int, int]


class SpanCounts(NamedTuple):
    """The numbers of tokens, or of sentences, that start within one gold sentence."""

    matched: int
    gold: int
    system: int


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class AlignedAnnotation(Annotation):
    """A system's labels on the words of one gold sentence.

    A gold word without a system word has None, and so has a head outside the sentence's words.
    """

    system_relations: list[str]
    """The relation, or `_`, of each system word that starts within the gold sentence."""
    span_counts: Mapping[str, SpanCounts]
    """For `tokens` and for `sentences`."""


class _Word(NamedTuple):
    """A word, with the span of its token."""

    start: int
    stop: int
    is_multiword: bool
    lowercase_form: str


class Document:
    """The `sentences` of one file. Each has the labels `words` and `tokens` of a `Segmentation`."""

    def __init__(self, sentences: Sequence[Annotation]) -> None:
        self.sentences = sentences
        self.words: list[_Word] = []
        self.spans: dict[str, list[Span]] = {"tokens": [], "sentences": []}
        forms = []
        offset = 0
        for sentence in sentences:
            sentence_start = offset
            for token, words in Segmentation.from_annotation(sentence).group_words():
                form = "".join(token.split())
                forms.append(form)
                span = offset, offset + len(form)
                self.spans["tokens"].append(span)
                if len(words) == 1:
                    self.words.append(_Word(*span, False, form.lower()))
                else:
                    self.words += [_Word(*span, True, word.lower()) for word in words]
                offset += len(form)
            self.spans["sentences"].append((sentence_start, offset))
        self.characters = "".join(forms)
        self._sentence_starts = [start for start, _ in self.spans["sentences"]]
        lengths = (len(sentence.labels["words"]) for sentence in sentences)
        self.word_ranges = list(pairwise(accumulate(lengths, initial=0)))
        """Each sentence's range in `words`."""

    def find_sentence(self, offset: int) -> int:
        """Return the index of the sentence that contains the character at `offset`."""
        return bisect_right(self._sentence_starts, offset) - 1

    def flatten_labels(self, key: str) -> list[Any]:
        """Return the label under `key` of each word."""
        return [*sentence.labels[key] for sentence in self.sentences]


def project_annotations(gold: Document, system: Document) -> list[AlignedAnnotation]:
    """Return the labels of `system` on each sentence of `gold`, which has the same characters."""
    gold_indices = dict(_align_words(gold.words, system.words))
    system_indices = {gold_index: index for index, gold_index in gold_indices.items()}
    columns = {key: system.flatten_labels(key) for key in system.sentences[0].labels}
    if "heads" in columns:
        columns["heads"] = _project_heads(gold, system, gold_indices)

    system_relations: list[list[str]] = [[] for _ in gold.sentences]
    relations = columns.get("relations", ["_"] * len(system.words))
    for word, relation in zip(system.words, relations, strict=True):
        system_relations[gold.find_sentence(word.start)].append(relation)
    span_counts = {unit: _count_spans(gold, system, unit) for unit in gold.spans}

    annotations = []
    for sentence_index, word_range in enumerate(gold.word_ranges):
        indices = list(map(system_indices.get, range(*word_range)))
        labels = {
            key: [None if index is None else values[index] for index in indices]
            for key, values in columns.items()
        }
        annotation = AlignedAnnotation(
            labels,
            system_relations=system_relations[sentence_index],
            span_counts={unit: counts[sentence_index] for unit, counts in span_counts.items()},
        )
        annotations.append(annotation)
    return annotations


def _project_heads(
    gold: Document, system: Document, gold_indices: Mapping[int, int]
) -> list[int | None]:
    """Return each system word's head as an ID in the gold sentence of that word, if it has one."""
    sentence_ranges = [
        (start, stop) for start, stop in gold.word_ranges for _ in range(start, stop)
    ]
    heads: list[int | None] = []
    for sentence, (first_index, _) in zip(system.sentences, system.word_ranges, strict=True):
        for index, head in enumerate(sentence.labels["heads"], first_index):
            projected_head = None
            if head == 0:
                projected_head = 0
            elif index in gold_indices:
                start, stop = sentence_ranges[gold_indices[index]]
                head_index = gold_indices.get(first_index + head - 1, -1)
                if start <= head_index < stop:
                    projected_head = head_index - start + 1
            heads.append(projected_head)
    return heads


def _count_spans(gold: Document, system: Document, unit: str) -> list[SpanCounts]:
    """Count the spans of `unit` that start within each sentence of `gold`."""

    def count_by_sentence(spans: set[Span]) -> list[int]:
        counts = [0] * len(gold.sentences)
        for start, _ in spans:
            counts[gold.find_sentence(start)] += 1
        return counts

    gold_spans = set(gold.spans[unit])
    system_spans = set(system.spans[unit])
    counts = map(count_by_sentence, (gold_spans & system_spans, gold_spans, system_spans))
    return list(map(SpanCounts, *counts, strict=True))


def _align_words(gold: list[_Word], system: list[_Word]) -> Iterator[tuple[int, int]]:
    """Yield the index in `system` and the index in `gold` of each pair of aligned words."""
    gold_index = 0
    system_index = 0
    while gold_index < len(gold) and system_index < len(system):
        gold_word = gold[gold_index]
        system_word = system[system_index]
        if gold_word.is_multiword or system_word.is_multiword:
            gold_range, system_range = _find_multiword_region(
                gold, system, gold_index, system_index
            )
            gold_forms = [gold[index].lowercase_form for index in gold_range]
            system_forms = [system[index].lowercase_form for index in system_range]
            for gold_offset, system_offset in _match_subsequence(gold_forms, system_forms):
                yield system_range[system_offset], gold_range[gold_offset]
            gold_index = gold_range.stop
            system_index = system_range.stop
        elif gold_word.start > system_word.start:
            system_index += 1
        else:
            if (gold_word.start, gold_word.stop) == (system_word.start, system_word.stop):
                yield system_index, gold_index
                system_index += 1
            gold_index += 1


def _find_multiword_region(
    gold: list[_Word], system: list[_Word], gold_start: int, system_start: int
) -> tuple[range, range]:
    """Return the words of each side in a chain of overlapping multiword tokens.

    The chain begins with the multiword token at `gold_start`, or else at `system_start`.
    """
    first_word = gold[gold_start] if gold[gold_start].is_multiword else system[system_start]
    if not gold[gold_start].is_multiword and gold[gold_start].start < first_word.start:
        gold_start += 1
    if not system[system_start].is_multiword and system[system_start].start < first_word.start:
        system_start += 1

    region_stop = first_word.stop
    sides = gold, system
    stops = [gold_start, system_start]
    while True:
        next_words = {
            side: words[stops[side]] for side, words in enumerate(sides) if stops[side] < len(words)
        }
        if not any(_is_in_region(word, region_stop) for word in next_words.values()):
            return range(gold_start, stops[0]), range(system_start, stops[1])
        _, side = min((word.start, side) for side, word in next_words.items())
        stops[side] += 1
        if next_words[side].is_multiword:
            region_stop = max(region_stop, next_words[side].stop)


def _is_in_region(word: _Word, region_stop: int) -> bool:
    return word.start < region_stop if word.is_multiword else word.stop <= region_stop


def _match_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. A tie skips an item of `first`."""
    # lengths[i][j] is the length of that subsequence for first[i:] and second[j:].
    lengths = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i in reversed(range(len(first))):
        for j in reversed(range(len(second))):
            if first[i] == second[j]:
                lengths[i][j] = 1 + lengths[i + 1][j + 1]
            else:
                lengths[i][j] = max(lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while i < len(first) and j < len(second):
        if first[i] == second[j]:
            yield i, j
            i += 1
            j += 1
        elif lengths[i + 1][j] == lengths[i][j]:
            i += 1
        else:
            j += 1

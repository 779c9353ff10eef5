"""Segmenting raw text with a trained `BoundaryNetwork`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import batched, islice, pairwise

import numpy as np
import torch

from mojiscope.corpora.segmentation import PARAGRAPH_BREAK, Segmentation, make_form
from mojiscope.data.encoded_dataset import Ranges
from mojiscope.data.samplers import batch_by_tokens
from mojiscope.models.tokenizer.codec import BoundaryCodec
from mojiscope.models.tokenizer.graphemes import (
    compute_feature_keys,
    describe_graphemes,
    split_graphemes,
    stream_graphemes,
)
from mojiscope.models.tokenizer.network import Boundary, BoundaryNetwork
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import NO_DROPOUT
from mojiscope.ops.tensors import copy_to_device, to_numpy
from mojiscope.ops.threads import map_parallel
from mojiscope.ops.types import Flags, Floats, Ints

# All lengths are in graphemes.
_BLOCK_LENGTH = 2**16
_MAX_SENTENCE_LENGTH = 2000
_MAX_TOKEN_LENGTH = 500
_WINDOW_LENGTH = 200
_CONTEXT_LENGTH = 20
"""The network also reads this much on each side of a window."""
_WINDOWS_PER_BATCH = 32


@dataclass(frozen=True)
class Segmenter:
    """A `Tokenizer`. `use_device` returns the context in which `network` runs."""

    codec: BoundaryCodec
    network: BoundaryNetwork
    use_device: Callable[[], AbstractContextManager[None]]

    def segment_text(self, chunks: Iterable[str]) -> Iterator[Segmentation]:
        """Yield the sentences of the text that consists of `chunks`, in bounded memory."""
        stream = stream_graphemes(chunks)
        block: list[str] = []
        while block := [*block, *islice(stream, _BLOCK_LENGTH - len(block))]:
            boundaries = self._find_boundaries(block)
            stops = np.flatnonzero(boundaries[:, Boundary.SENTENCE]) + 1
            if len(block) == _BLOCK_LENGTH:
                # The last sentences lack their right context, so they start the next block.
                stops = stops[stops <= _BLOCK_LENGTH - _CONTEXT_LENGTH]
            yield from self._build_sentences(block, boundaries, stops.tolist())
            block = block[stops[-1] :]

    def segment_sentences(self, sentences: Sequence[str]) -> list[Segmentation]:
        """Find the words of each of `sentences`, which are not split further."""
        paragraphs = (split_graphemes(text.strip() + PARAGRAPH_BREAK) for text in sentences)
        segmentations: list[Segmentation] = []
        for batch in batch_by_tokens(paragraphs, len, _BLOCK_LENGTH):
            block = [*graphemes for graphemes in batch]
            stops = np.cumsum(list(map(len, batch))).tolist()
            segmentations += self._build_sentences(block, self._find_boundaries(block), stops)
        return segmentations

    def _find_boundaries(self, block: list[str]) -> Flags:
        """Return whether each `Boundary` follows each grapheme of `block`."""
        if not block:
            return np.zeros((0, len(Boundary)), bool)
        graphemes = describe_graphemes(block)
        graphemes["ends_paragraph"][-1] = True
        ends_paragraph = graphemes["ends_paragraph"]
        keys = compute_feature_keys(graphemes)
        logits = self._compute_logits(self.codec.look_up_features(keys), ends_paragraph)

        boundaries: Flags = logits > 0
        ends_token = boundaries[:, Boundary.TOKEN]
        ends_sentence = boundaries[:, Boundary.SENTENCE]
        ends_token |= graphemes["has_whitespace"] & ~self.codec.allows_inner_space(keys)
        ends_token |= ends_paragraph
        _limit_span_lengths(ends_token, logits[:, Boundary.TOKEN], _MAX_TOKEN_LENGTH)
        ends_sentence &= ends_token
        ends_sentence |= ends_paragraph
        sentence_scores = np.where(ends_token, logits[:, Boundary.SENTENCE], -np.inf)
        _limit_span_lengths(ends_sentence, sentence_scores, _MAX_SENTENCE_LENGTH)
        return boundaries

    def _compute_logits(self, feature_ids: Ints, ends_paragraph: Flags) -> Floats:
        """Run the network on overlapping windows of `feature_ids`, each within one paragraph."""
        windows = list(_iterate_windows(ends_paragraph))
        starts, stops, context_starts, context_stops = np.array(windows).T
        contexts = Ranges(context_starts, context_stops - context_starts)
        device = self.network.sparse_weight.device

        def run_batch(batch: tuple[int, ...]) -> Floats:
            window_indices = np.array(batch)
            rows, layout = contexts.select(window_indices)
            inputs = copy_to_device(feature_ids[rows], device)
            device_layout = SequenceLayout(layout.lengths.to(device))
            with torch.inference_mode():
                outputs = self.network(inputs, device_layout, NO_DROPOUT)
            row_windows = window_indices.repeat(contexts.lengths[window_indices])
            is_inside = (starts[row_windows] <= rows) & (rows < stops[row_windows])
            logits: Floats = to_numpy(outputs)[is_inside]
            return logits

        batches = list(batched(range(len(windows)), _WINDOWS_PER_BATCH, strict=False))
        with self.use_device():
            return np.concatenate(map_parallel(run_batch, batches))

    def _build_sentences(
        self, block: list[str], boundaries: Flags, sentence_stops: list[int]
    ) -> Iterator[Segmentation]:
        """Yield the sentences of `block` that end before each of `sentence_stops`."""
        is_multiword = boundaries[:, Boundary.MULTIWORD_TOKEN].tolist()
        for sentence_start, sentence_stop in pairwise([0, *sentence_stops]):
            ends_token = boundaries[sentence_start:sentence_stop, Boundary.TOKEN]
            token_stops = sentence_start + 1 + np.flatnonzero(ends_token)
            sentence = Segmentation([], [])
            for start, stop in pairwise([sentence_start, *token_stops.tolist()]):
                token = "".join(block[start:stop])
                first_word = make_form(token)
                later_words: Sequence[str] = ()
                if is_multiword[stop - 1]:
                    words = self.codec.expansions.get_words(first_word)
                    words = words or _split_token(block[start:stop], boundaries[start:stop])
                    first_word, *later_words = words
                sentence.words.append(first_word)
                sentence.tokens.append(token)
                for word in later_words:
                    sentence.words.append(word)
                    sentence.tokens.append("")
            yield sentence


def _iterate_windows(ends_paragraph: Flags) -> Iterator[tuple[int, int, int, int]]:
    """Yield the start and stop of each window, and then those of the window with its context."""
    paragraph_stops = np.flatnonzero(ends_paragraph) + 1
    for paragraph_start, paragraph_stop in pairwise([0, *paragraph_stops.tolist()]):
        for start in range(paragraph_start, paragraph_stop, _WINDOW_LENGTH):
            stop = min(paragraph_stop, start + _WINDOW_LENGTH)
            context_start = max(paragraph_start, start - _CONTEXT_LENGTH)
            context_stop = min(paragraph_stop, stop + _CONTEXT_LENGTH)
            yield start, stop, context_start, context_stop


def _split_token(graphemes: list[str], boundaries: Flags) -> list[str]:
    """Return the words of a multiword token that is not in the training data."""
    inner_stops = np.flatnonzero(boundaries[:-1, Boundary.INNER_WORD]) + 1
    ranges = pairwise([0, *inner_stops.tolist(), len(graphemes)])
    return [make_form("".join(graphemes[start:stop])) for start, stop in ranges]


def _limit_span_lengths(is_end: Flags, scores: Floats, max_length: int) -> None:
    """Add ends to `is_end`, at the highest `scores`, until no span exceeds `max_length`."""
    stops = np.flatnonzero(is_end) + 1
    starts = np.concatenate([[0], stops[:-1]])
    is_long = stops - starts > max_length
    for span_start, stop in zip(starts[is_long].tolist(), stops[is_long].tolist(), strict=True):
        start = span_start
        while stop - start > max_length:
            # Only the second half is searched, which bounds the number of cuts.
            first_candidate = start + max_length // 2
            end_index = first_candidate + int(scores[first_candidate : start + max_length].argmax())
            is_end[end_index] = True
            start = end_index + 1

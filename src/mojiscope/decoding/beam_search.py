"""Beam search over a batch of sentences.

A finished hypothesis keeps its beam slot, so the beam narrows during the search. A beam size of 1
is greedy decoding, and a sufficiently large one is exhaustive search.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from mojiscope import ops
from mojiscope.decoding.repetition import find_banned_tokens
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.types import Floats, Ints

UNKNOWN_ID = 0
"""The target token for unknown characters. It is never generated."""
END_ID = 1
"""The target token that ends a sentence. It is also the decoder's first input."""

_MAX_BANNED_TOKENS = 2
"""`UNKNOWN_ID`, and either `END_ID` at the first step or a repeated token at a later one."""

type AdvanceFunction = Callable[[Ints, Ints, Ints], Tensor]
"""`advance(token_ids, sentence_indices, parent_rows) -> logits`."""
type ScoredSequence = tuple[float, list[int]]


def _select_top_tokens(
    logits: Tensor, beam_size: int, banned_ids: Ints, must_end: NDArray[np.bool_]
) -> tuple[Floats, Ints]:
    """Return log-probabilities and ids that include each row's `beam_size` best valid tokens.

    Args:
        logits: (row_count, vocabulary_size).
        banned_ids: (row_count,). These tokens and `UNKNOWN_ID` get a log-probability of -inf.
        must_end: (row_count,), whether `END_ID` is the only valid token.
    """
    count = min(beam_size + _MAX_BANNED_TOKENS, logits.shape[1])
    values, token_ids, logsumexp = map(to_numpy, ops.select_top_logits(logits, count))
    if must_end.any():
        values[must_end] = -np.inf
        values[must_end, 0] = to_numpy(logits[:, END_ID])[must_end]
        token_ids[must_end, 0] = END_ID
    values[(token_ids == UNKNOWN_ID) | (token_ids == banned_ids[:, None])] = -np.inf
    return values - logsumexp[:, None], token_ids


def _get_banned_ids(prefixes: Ints, sentence_indices: Ints, repetition_limits: Ints | None) -> Ints:
    """Return one token that may not follow each row of `prefixes`, or else `UNKNOWN_ID`."""
    row_count, length = prefixes.shape
    if length == 0:
        return np.full(row_count, END_ID)
    if repetition_limits is None:
        return np.full(row_count, UNKNOWN_ID)
    return find_banned_tokens(prefixes, repetition_limits[sentence_indices], UNKNOWN_ID)


@kernel
def _select_candidates(
    scores: NDArray[np.float64], sentence_indices: Ints, beam_slots: Ints
) -> Ints:
    """Return the indices of the best finite `scores` of each sentence, up to its `beam_slots`.

    `sentence_indices` is sorted, and gives the sentence of each score. The result is sorted by
    sentence and then by decreasing score.
    """
    selected = np.empty(len(scores), np.int64)
    start = 0  # the current sentence's selection is `selected[start:stop]`
    stop = 0
    for candidate in range(len(scores)):
        sentence = sentence_indices[candidate]
        if candidate > 0 and sentence != sentence_indices[candidate - 1]:
            start = stop
        if not np.isfinite(scores[candidate]):
            continue
        index = stop
        while index > start and scores[selected[index - 1]] < scores[candidate]:
            selected[index] = selected[index - 1]
            index -= 1
        selected[index] = candidate
        stop = min(stop + 1, start + beam_slots[sentence])
    return selected[:stop]


def beam_search(
    advance: AdvanceFunction,
    *,
    max_lengths: Ints,
    beam_size: int,
    length_penalty: float,
    repetition_limits: Ints | None,
) -> list[list[ScoredSequence]]:
    """Return each sentence's finished hypotheses as (score, token_ids), best first.

    Args:
        advance: Runs one decoder step. It receives each active hypothesis's last token, sentence
            and row in the previous step, and returns logits (row_count, vocabulary_size).
        max_lengths: (sentence_count,). A hypothesis has from 1 to this many tokens before `END_ID`.
        length_penalty: A score is the log-probability divided by (length + 1) to this power.
        repetition_limits: (sentence_count,), from `compute_repetition_limit`; None for no limit.
    """
    sentence_count = len(max_lengths)
    finished: list[list[ScoredSequence]] = [[] for _ in range(sentence_count)]
    beam_slots = np.full(sentence_count, beam_size)

    # These arrays have one row per active hypothesis, grouped by sentence.
    sentence_indices = np.arange(sentence_count)
    parent_rows = np.arange(sentence_count)
    token_ids = np.full(sentence_count, END_ID)
    scores = np.zeros(sentence_count)
    prefixes = np.empty((sentence_count, 0), np.int64)

    while len(sentence_indices):
        logits = advance(token_ids, sentence_indices, parent_rows)
        banned_ids = _get_banned_ids(prefixes, sentence_indices, repetition_limits)
        must_end = max_lengths[sentence_indices] <= prefixes.shape[1]
        top_scores, top_ids = _select_top_tokens(logits, beam_size, banned_ids, must_end)

        candidates_per_row = top_ids.shape[1]
        candidate_ids = top_ids.ravel()
        candidate_scores = (scores[:, None] + top_scores).ravel()
        candidate_sentences = sentence_indices.repeat(candidates_per_row)
        selected = _select_candidates(candidate_scores, candidate_sentences, beam_slots)

        is_finished = candidate_ids[selected] == END_ID
        for candidate in selected[is_finished].tolist():
            sentence = candidate_sentences[candidate]
            sequence = prefixes[candidate // candidates_per_row].tolist()
            score = float(candidate_scores[candidate]) / (len(sequence) + 1) ** length_penalty
            finished[sentence].append((score, sequence))
            beam_slots[sentence] -= 1

        active = selected[~is_finished]
        parent_rows = active // candidates_per_row
        token_ids = candidate_ids[active]
        sentence_indices = candidate_sentences[active]
        scores = candidate_scores[active]
        prefixes = np.hstack([prefixes[parent_rows], token_ids[:, None]])

    return [sorted(hypotheses, key=lambda hypothesis: -hypothesis[0]) for hypotheses in finished]

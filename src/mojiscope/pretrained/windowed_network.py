"""Running a Hugging Face network over sentences of any length, in windows and in batches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mojiscope.errors import UserError
from mojiscope.ops.packed_linear import PackedLinearMode, PackedWeights
from mojiscope.ops.threads import map_parallel
from mojiscope.pretrained.subword_tokenizer import SubwordTokenizer

DEFAULT_POSITION_COUNT = 512
"""The length limit of a network with relative positions, which declares none."""
_SUBWORDS_PER_BATCH = 2048

type Forward = Callable[[dict[str, Tensor]], Tensor]
"""Maps a network's inputs (batch_size, length) to outputs (batch_size, length, output_size)."""


class _Window(NamedTuple):
    """The subwords from `start` to `stop` of the sentence at `sentence_index`."""

    sentence_index: int
    start: int
    stop: int


class WindowedNetwork:
    """Applies `forward`, a call of `network`, to inputs of at most `max_length` ids."""

    def __init__(
        self, network: Any, tokenizer: SubwordTokenizer, max_length: int, forward: Forward
    ) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._forward = forward
        self._window_size = min(max_length, tokenizer.max_length) - tokenizer.special_count

    def compute_outputs(
        self, sentence_ids: Sequence[list[int]], max_batch_size: int = _SUBWORDS_PER_BATCH
    ) -> list[np.ndarray]:
        """Return (subword_count, output_size) for each of `sentence_ids`, none of which is empty.

        A sentence longer than a window is read in windows that overlap by half.
        """
        packed_weights: PackedWeights = {}

        def run_batch(batch: Sequence[_Window]) -> np.ndarray:
            windows = [sentence_ids[index][start:stop] for index, start, stop in batch]
            return self._run_windows(windows, packed_weights)

        lengths = [len(ids) for ids in sentence_ids]
        batches = _batch_windows(lengths, self._window_size, max_batch_size)
        return _merge_windows(lengths, batches, map_parallel(run_batch, batches))

    @torch.inference_mode()
    def _run_windows(self, windows: list[list[int]], packed_weights: PackedWeights) -> np.ndarray:
        """Return (batch_size, length, output_size) for `windows` of equal length."""
        self._check_ids(max(map(max, windows)))
        rows = list(map(self._tokenizer.build_inputs, windows))
        inputs = {
            key: torch.tensor([row[key] for row in rows], device=self._network.device)
            for key in rows[0]
        }
        with PackedLinearMode(packed_weights):
            outputs = self._forward(inputs)
        start = self._tokenizer.prefix_length
        return outputs[:, start : start + len(windows[0])].float().cpu().numpy()

    def _check_ids(self, max_id: int) -> None:
        vocabulary_size = getattr(self._network.config, "vocab_size", None)  # CANINE has none
        if vocabulary_size and max_id >= vocabulary_size:
            raise UserError(
                f"The tokenizer of {self._network.name_or_path or 'the model'} does not match its "
                f"network: it gives the id {max_id}, and vocab_size is {vocabulary_size}."
            )


def _batch_windows(
    lengths: Sequence[int], window_size: int, max_batch_size: int
) -> list[Sequence[_Window]]:
    """Cover sentences of `lengths` subwords with windows of at most `window_size`, in batches.

    Only windows of equal length share a batch, so that padding costs nothing and changes no output.
    """
    windows_by_length: dict[int, list[_Window]] = defaultdict(list)
    for sentence_index, sentence_length in enumerate(lengths):
        length = min(sentence_length, window_size)
        last_start = sentence_length - length
        for start in [*range(0, last_start, window_size // 2), last_start]:
            windows_by_length[length].append(_Window(sentence_index, start, start + length))
    batches: list[Sequence[_Window]] = []
    for length, windows in windows_by_length.items():
        batch_size = min(max_batch_size, 1 + _SUBWORDS_PER_BATCH // length)
        batches.extend(batched(windows, batch_size, strict=False))
    return batches


def _merge_windows(
    lengths: Sequence[int], batches: Sequence[Sequence[_Window]], batch_outputs: list[np.ndarray]
) -> list[np.ndarray]:
    """Average the `batch_outputs` of overlapping windows to (length, output_size) per sentence.

    A subword's weight in a window is its distance from the nearer edge.
    """
    sums = [np.zeros((length, batch_outputs[0].shape[2]), np.float32) for length in lengths]
    weight_sums = [np.zeros((length, 1), np.float32) for length in lengths]
    for batch, states in zip(batches, batch_outputs, strict=True):
        positions = np.arange(1, states.shape[1] + 1)
        weights = np.minimum(positions, positions[::-1])[:, None]
        for (index, start, stop), window_states in zip(batch, states, strict=True):
            sums[index][start:stop] += window_states * weights
            weight_sums[index][start:stop] += weights
    for state_sum, weight_sum in zip(sums, weight_sums, strict=True):
        state_sum /= weight_sum
    return sums

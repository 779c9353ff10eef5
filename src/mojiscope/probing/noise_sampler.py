"""Applying noise to an exact share of the words of a test set."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from mojiscope.corpora.examples import Text
from mojiscope.probing.context import ProbeContext, find_unseen_character
from mojiscope.probing.probes import Probe, Rewrite
from mojiscope.tasks.task import Task


class NoiseSampler:
    """Rewrites the words of `texts`, as `task` delimits them.

    `characters` are the model's training characters, with their counts.
    """

    def __init__(
        self, task: Task[Any, Any], texts: Sequence[Text], characters: Mapping[str, int]
    ) -> None:
        self._task = task
        self._sentences = [task.split_words(text) for text in texts]
        self._words = [*words for words in self._sentences]
        self._context = ProbeContext(self._words, characters, find_unseen_character(characters))
        self._eligible_indices: dict[Rewrite, list[int]] = {}

    def count_changed_words(self, probe: Probe) -> int:
        """Return the number of words that each draw of the noise `probe` changes."""
        assert probe.rewrite is not None
        assert probe.rate is not None
        return round(probe.rate * len(self._find_eligible_indices(probe.rewrite)))

    def compute_changed_percentage(self, probe: Probe) -> float:
        """Return `count_changed_words` as a percentage of all the words."""
        return 100 * self.count_changed_words(probe) / max(1, len(self._words))

    def sample_texts(self, probe: Probe, seed: str) -> list[Text]:
        """Return the texts with one draw of the noise `probe`.

        With one `seed`, a higher rate makes the same changes as a lower one, and more.
        """
        assert probe.rewrite is not None
        indices = list(self._find_eligible_indices(probe.rewrite))
        self._context.seed(seed)
        self._context.shuffle(indices)
        words = list(self._words)
        for index in indices[: self.count_changed_words(probe)]:
            words[index] = probe.rewrite(words[index], self._context)
        remaining_words = iter(words)
        return [
            self._task.join_words(list(islice(remaining_words, len(sentence))))
            for sentence in self._sentences
        ]

    def _find_eligible_indices(self, rewrite: Rewrite) -> list[int]:
        """Return the indices of the words that `rewrite` can change."""
        if rewrite not in self._eligible_indices:
            distinct_words = dict.fromkeys(self._words)
            eligible = {word for word in distinct_words if rewrite(word, self._context) != word}
            indices = [index for index, word in enumerate(self._words) if word in eligible]
            self._eligible_indices[rewrite] = indices
        return self._eligible_indices[rewrite]

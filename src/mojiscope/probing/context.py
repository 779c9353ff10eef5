"""The random generator and the corpus statistics that are passed to a probe."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from random import Random

from mojiscope.chars.variants import find_radical

_MAX_ALPHABET_SIZE = 100_000
_PRIVATE_USE_START = 0xE000


def find_unseen_character(character_counts: Mapping[str, int]) -> str:
    """Return the first of `\\`, `}` and the private-use characters not in `character_counts`."""
    candidates = chain("\\}", map(chr, count(_PRIVATE_USE_START)))
    return next(character for character in candidates if character not in character_counts)


class ProbeContext(Random):
    """A seeded source of randomness that also knows the corpus and the training characters."""

    def __init__(self, tokens: Sequence[str], characters: Mapping[str, int], unseen: str) -> None:
        super().__init__(0)
        self.tokens = tokens
        """Every token of the text that is being probed."""
        self.unseen = unseen
        """A character that is not in the probed channel's vocabulary."""
        self._character_counts = characters

    @cached_property
    def alphabet(self) -> str:
        """The training characters except spaces, each repeated in proportion to its count.

        For a model whose training text is unknown, they are the characters of `tokens`.
        """
        character_counts = self._character_counts or Counter("".join(self.tokens))
        scale = min(1, _MAX_ALPHABET_SIZE / sum(character_counts.values()))
        return "".join(
            character * math.ceil(character_count * scale)
            for character, character_count in character_counts.items()
            if not character.isspace()
        )

    @cached_property
    def kanji_by_radical(self) -> dict[str, str]:
        """The distinct kanji of `tokens`, for each radical that has at least two."""
        groups: dict[str, str] = defaultdict(str)
        for character in sorted(set("".join(self.tokens))):
            groups[find_radical(character)] += character
        return {radical: kanji for radical, kanji in groups.items() if radical and len(kanji) > 1}

    def get_similar_tokens(self, word: str) -> Sequence[str]:
        """Return the narrowest pool of tokens like `word` that also contains another word."""
        for key in self._get_pool_keys(word):
            pool = self._token_pools[key]
            if len(pool) > self._token_counts[word]:
                return pool
        return self.tokens

    def _get_pool_keys(self, word: str) -> list[tuple[int, ...]]:
        """Return the keys of the pools of `word`: by length and frequency, then by length."""
        frequency_band = self._token_counts[word].bit_length()
        return [(len(word), frequency_band), (len(word),)]

    @cached_property
    def _token_counts(self) -> Counter[str]:
        return Counter(self.tokens)

    @cached_property
    def _token_pools(self) -> dict[tuple[int, ...], list[str]]:
        pools: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for word, word_count in self._token_counts.items():
            for key in self._get_pool_keys(word):
                pools[key] += [word] * word_count
        return pools

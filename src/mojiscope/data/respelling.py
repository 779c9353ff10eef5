"""Reversible rewritings of spellings, which change a word's length and keep its information."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from itertools import batched, count
from random import Random
from typing import Annotated, Literal, Self
from unicodedata import normalize

from pydantic import Field

from mojiscope.corpora.examples import count_characters
from mojiscope.data.pair_merges import apply_merges, learn_merges
from mojiscope.errors import UserError
from mojiscope.io.schema import Schema
from mojiscope.settings.respell import MAX_SIZES, parse_respell

_FIRST_PRIVATE_CODE_POINT = 0xF0000
_FILLER_HASH_BYTES = 4

_Character = Annotated[str, Field(min_length=1, max_length=1)]
_Pair = Annotated[str, Field(min_length=2, max_length=2)]


class _Scheme(Schema):
    """A respelling as a model saves it."""

    @abstractmethod
    def encode(self, word: str) -> str:
        """Return the spelling of `word`, which may have characters that training lacked."""

    @abstractmethod
    def decode(self, spelling: str) -> str:
        """Return the word that `encode` rewrote as `spelling`."""


class CharacterCodes(_Scheme):
    """Writes each character as `length` characters of the training alphabet.

    A space, or a character that training lacked, is repeated, and so remains what it was.
    """

    scheme: Literal["code"] = "code"
    length: Annotated[int, Field(ge=1, le=MAX_SIZES["code"])]
    codes: dict[_Character, Annotated[str, Field(min_length=1, max_length=MAX_SIZES["code"])]]

    @classmethod
    def sample(cls, alphabet: str, length: int, seed: int) -> Self:
        """Draw a distinct code of `length` characters for each character of `alphabet`."""
        rng = Random(f"respell {seed}")
        codes: dict[str, None] = {}  # an ordered set
        while len(codes) < len(alphabet):
            codes["".join(rng.choices(alphabet, k=length))] = None
        return cls(length=length, codes=dict(zip(alphabet, codes, strict=True)))

    def encode(self, word: str) -> str:
        return "".join([self.codes.get(character) or character * self.length for character in word])

    def decode(self, spelling: str) -> str:
        characters = {code: character for character, code in self.codes.items()}
        codes = map("".join, batched(spelling, self.length, strict=True))
        return "".join(characters.get(code, code[0]) for code in codes)


class Padding(_Scheme):
    """Inserts `length` characters of `alphabet`, chosen by a hash of the word, into its middle.

    Prefixes and suffixes thus stay at the ends of the word.
    """

    scheme: Literal["pad"] = "pad"
    length: Annotated[int, Field(ge=1, le=MAX_SIZES["pad"])]
    alphabet: Annotated[str, Field(min_length=1)]
    seed: int

    def encode(self, word: str) -> str:
        key = f"{self.seed} {word}".encode(errors="surrogatepass")
        digest = hashlib.shake_128(key).digest(self.length * _FILLER_HASH_BYTES)
        numbers = map(int.from_bytes, batched(digest, _FILLER_HASH_BYTES, strict=True))
        fillers = "".join([self.alphabet[number % len(self.alphabet)] for number in numbers])
        middle = len(word) // 2
        return word[:middle] + fillers + word[middle:]

    def decode(self, spelling: str) -> str:
        middle = (len(spelling) - self.length) // 2
        return spelling[:middle] + spelling[middle + self.length :]


class PairMerges(_Scheme):
    """Writes each frequent pair of symbols as one private-use character."""

    scheme: Literal["merge"] = "merge"
    merges: dict[_Pair, _Character]
    """The symbol of each pair, in the order in which the merges apply."""
    escape: _Character
    """Precedes a character of the text itself that is also one of these symbols."""

    @classmethod
    def learn(cls, word_counts: Mapping[str, int], merge_count: int) -> Self:
        """Learn up to `merge_count` merges from the training `word_counts`."""
        characters = count_characters(word_counts)
        candidates = map(chr, count(_FIRST_PRIVATE_CODE_POINT))
        symbols = (symbol for symbol in candidates if symbol not in characters)
        escape = next(symbols)
        return cls(merges=learn_merges(word_counts, merge_count, symbols), escape=escape)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}

    @cached_property
    def _pairs(self) -> dict[str, str]:
        return {symbol: pair for pair, symbol in self.merges.items()}

    def encode(self, word: str) -> str:
        parts = []
        start = 0
        for index, character in enumerate(word):
            if character == self.escape or character in self._pairs:
                parts.append(apply_merges(word[start:index], self.merges, self._ranks))
                parts.append(self.escape + character)
                start = index + 1
        parts.append(apply_merges(word[start:], self.merges, self._ranks))
        return "".join(parts)

    def decode(self, spelling: str) -> str:
        symbols = iter(spelling)
        parts = []
        for symbol in symbols:
            if symbol == self.escape:
                parts.append(next(symbols))
            elif symbol in self._pairs:
                parts.append(self.decode(self._pairs[symbol]))
            else:
                parts.append(symbol)
        return "".join(parts)


class Decomposition(_Scheme):
    """Canonical decomposition: accents become separate characters, and Hangul its letters."""

    scheme: Literal["nfd"] = "nfd"

    def encode(self, word: str) -> str:
        return normalize("NFD", word)

    def decode(self, spelling: str) -> str:
        return normalize("NFC", spelling)


type Respelling = Annotated[
    CharacterCodes | Padding | PairMerges | Decomposition, Field(discriminator="scheme")
]


def build_respelling(setting: str, word_counts: Mapping[str, int], seed: int) -> Respelling:
    """Fit the value `setting` of `respell` to the training `word_counts`, with the run's `seed`."""
    scheme, size = parse_respell(setting)
    if scheme == "nfd":
        return Decomposition()
    if scheme == "merge":
        return PairMerges.learn(word_counts, size)
    characters = sorted(count_characters(word_counts))
    alphabet = "".join(character for character in characters if not character.isspace())
    if not alphabet:
        raise UserError(f"respell = {setting} needs training words that are not all spaces.")
    if scheme == "code":
        return CharacterCodes.sample(alphabet, size, seed)
    return Padding(length=size, alphabet=alphabet, seed=seed)

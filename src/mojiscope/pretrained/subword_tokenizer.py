"""A Hugging Face tokenizer: strings to subword ids, as usual or one character at a time."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mojiscope.chars.resegmentation import remove_resegment_marks
from mojiscope.errors import UserError

_UNSEEN_CANDIDATES = "\\}ᚠꙮꘐ𐀀𓀀"
"""The paper's two characters, then letters of rare scripts. Normalizers delete private-use ones."""
_REPLACEMENT_CHARACTER = "\ufffd"


class SubwordTokenizer:
    """Wraps `tokenizer`, for use by several threads. Text such as `[SEP]` is ordinary text."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._lock = threading.Lock()
        self._character_ids: dict[int, list[int]] = {}
        self.unknown_id: int = tokenizer.unk_token_id or 0
        # Find the special tokens that the tokenizer puts around any text.
        (content_ids,) = self.tokenize(["a"])
        self._template = tokenizer("a")
        self.prefix_length: int = self._template["input_ids"].index(content_ids[0])
        self._suffix_start = self.prefix_length + len(content_ids)
        self.special_count: int = len(self._template["input_ids"]) - len(content_ids)
        self.max_length: int = tokenizer.model_max_length

    def tokenize(self, strings: Sequence[str]) -> list[list[int]]:
        """Return the subword ids of each of `strings`, without special tokens.

        A part that `mark_for_resegmentation` marked gets a subword for each character.
        """
        if not strings:
            return []
        plain_strings, marked_ranges = zip(*map(remove_resegment_marks, strings), strict=True)
        has_marks = any(marked_ranges)
        if has_marks and not self._tokenizer.is_fast:
            raise UserError("The probe resegment needs a fast tokenizer, with a tokenizer.json.")
        with self._lock:
            encoding = self._tokenizer(
                list(plain_strings),
                add_special_tokens=False,
                split_special_tokens=True,
                return_offsets_mapping=has_marks,
                verbose=False,
            )
            if not has_marks:
                return list(encoding["input_ids"])
            rows = encoding["input_ids"], encoding["offset_mapping"], marked_ranges
            return list(map(self._resegment, *rows, strict=True))

    def tokenize_words(self, words: Sequence[str]) -> list[list[int]]:
        """Return the subword ids that each of `words` has inside a sentence."""
        return self.tokenize([self._word_prefix + word for word in words])

    @cached_property
    def _word_prefix(self) -> str:
        """A space, unless the tokenizer starts every string as it starts a word after a space."""
        single, double = self.tokenize(["a", "a a"])
        return "" if double == single + single else " "

    def build_inputs(self, subword_ids: list[int]) -> dict[str, list[int]]:
        """Return the inputs of a network for `subword_ids`, with the special tokens."""
        inputs = {}
        for key, template in self._template.items():
            content = [template[self.prefix_length]] * len(subword_ids)
            if key == "input_ids":
                content = subword_ids
            inputs[key] = template[: self.prefix_length] + content + template[self._suffix_start :]
        return inputs

    def find_unseen_character(self) -> str:
        """Return a character that is unknown to the tokenizer.

        A tokenizer of bytes knows every character, and gets a rare one.
        """
        candidate_ids = self.tokenize(list(_UNSEEN_CANDIDATES))
        for character, subword_ids in zip(_UNSEEN_CANDIDATES, candidate_ids, strict=True):
            if self._tokenizer.unk_token_id in subword_ids:
                return character
        return _UNSEEN_CANDIDATES[-1]

    def _resegment(
        self, subword_ids: list[int], offsets: list[tuple[int, int]], marked_ranges: list[range]
    ) -> list[int]:
        """Split those `subword_ids` whose character `offsets` end in one of `marked_ranges`."""
        marked_offsets = {*marked_range for marked_range in marked_ranges}
        new_ids = []
        for subword_id, (_, stop) in zip(subword_ids, offsets, strict=True):
            if stop - 1 not in marked_offsets:
                new_ids.append(subword_id)
                continue
            if subword_id not in self._character_ids:
                self._character_ids[subword_id] = self._split_subword(subword_id)
            new_ids += self._character_ids[subword_id]
        return new_ids

    def _split_subword(self, subword_id: int) -> list[int]:
        """Return the ids of the shortest subwords that spell `subword_id`, or else itself."""
        backend = self._tokenizer.backend_tokenizer
        if subword_id in self._tokenizer.all_special_ids:
            return [subword_id]
        subword = backend.id_to_token(subword_id)
        continuation = getattr(backend.model, "continuing_subword_prefix", None) or ""
        body = subword.removeprefix(continuation)
        piece = subword.removesuffix(body)
        piece_ids = []
        for symbol, next_symbol in zip(body, [*body[1:], ""], strict=True):
            piece += symbol
            piece_id = backend.token_to_id(piece)
            if piece_id is None:
                continue
            piece_text = backend.decode([piece_id])
            is_partial_character = _REPLACEMENT_CHARACTER in piece_text  # some of its bytes
            # A word's first character keeps the space before it, if the vocabulary has the pair.
            joins_next = not piece_text.strip() and backend.token_to_id(piece + next_symbol)
            if not is_partial_character and not joins_next:
                piece_ids.append(piece_id)
                piece = continuation
        is_lossless = backend.decode(piece_ids) == backend.decode([subword_id])
        return piece_ids if is_lossless and piece_ids else [subword_id]

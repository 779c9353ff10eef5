"""A test set of the training sentences that have certain kanji, which training then lacks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from mojiscope.chars.unihan import is_kanji
from mojiscope.corpora.examples import Example
from mojiscope.errors import UserError

MIN_COUNT = 20
MAX_COUNT = 200
"""A kanji can be held out if training has it from `MIN_COUNT` to `MAX_COUNT` times."""


def select_held_out_kanji(
    train: Sequence[Example[Any]], kanji_count: int, corpus_name: str
) -> list[str]:
    """Return `kanji_count` kanji of the inputs of `train`, the rarest first.

    The choice is the same for every seed and variant, so that they share one test set.
    """
    counts = Counter("".join("".join(text.tokens) for text, _ in train))
    candidates = sorted(
        character
        for character, count in counts.items()
        if MIN_COUNT <= count <= MAX_COUNT and is_kanji(character)
    )
    if len(candidates) < kanji_count:
        raise UserError(
            f"held_out_chars = {kanji_count} is too many: the training input of {corpus_name} has "
            f"{len(candidates):,} kanji that occur {MIN_COUNT} to {MAX_COUNT} times."
        )
    selected = Random("held out").sample(candidates, kanji_count)
    return sorted(selected, key=lambda character: (counts[character], character))


def partition_by_kanji(
    examples: Sequence[Example[Any]], kanji: Sequence[str]
) -> tuple[list[Example[Any]], list[Example[Any]]]:
    """Return the `examples` whose input has none of `kanji`, and the others.

    The cluster of each of the others, if its target can have one, is the first of its `kanji`.
    """
    ranks = {character: rank for rank, character in enumerate(kanji)}
    remaining = []
    held_out = []
    for example in examples:
        if held_out_kanji := ranks.keys() & "".join(example.text.tokens):
            target = example.target
            if hasattr(target, "cluster"):
                target = replace(target, cluster=min(held_out_kanji, key=ranks.__getitem__))
            held_out.append(Example(example.text, target))
        else:
            remaining.append(example)
    return remaining, held_out

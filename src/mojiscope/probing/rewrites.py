"""The rewritings that remove information from one channel: masks, swaps and samples."""

import re
from collections.abc import Sequence

from mojiscope.probing.context import ProbeContext

_NOT_SPACE = re.compile(r"\S")
_FIXED_LENGTH = 5
_MAX_ATTEMPTS = 20
_FALLBACK_POOL_SIZE = 1000


def mask_characters(spelling: str, context: ProbeContext) -> str:
    """Replace each character of `spelling`, except spaces, with the unseen character."""
    if spelling.isalnum():
        return context.unseen * len(spelling)
    return _NOT_SPACE.sub(lambda _: context.unseen, spelling)


def mask_with_fixed_length(spelling: str, context: ProbeContext) -> str:
    """Replace `spelling` with a fixed number of unseen characters, which also hides its length."""
    return context.unseen * _FIXED_LENGTH


def swap_word(spelling: str, context: ProbeContext) -> str:
    """Replace `spelling` with another word of the corpus, sampled by frequency."""
    return _sample_other_word(spelling, context.tokens, context)


def swap_similar_word(spelling: str, context: ProbeContext) -> str:
    """Replace `spelling` with another word of the same length and of similar frequency."""
    return _sample_other_word(spelling, context.get_similar_tokens(spelling), context)


def shuffle_characters(spelling: str, context: ProbeContext) -> str:
    """Put the characters of `spelling` in random order."""
    return "".join(sorted(spelling, key=lambda _: context.random()))


def sample_characters(spelling: str, context: ProbeContext) -> str:
    """Replace each character of `spelling` with one sampled from the training text."""
    return "".join(context.choices(context.alphabet, k=len(spelling)))


def mask_prefix(spelling: str, context: ProbeContext, length: int = 3) -> str:
    """Mask the first `length` characters of `spelling`."""
    return mask_characters(spelling[:length], context) + spelling[length:]


def mask_suffix(spelling: str, context: ProbeContext, length: int = 3) -> str:
    """Mask the last `length` characters of `spelling`."""
    return spelling[:-length] + mask_characters(spelling[-length:], context)


def _sample_other_word(spelling: str, pool: Sequence[str], context: ProbeContext) -> str:
    """Sample a word of `pool` other than `spelling`. Return `spelling` if none is found."""
    for _ in range(_MAX_ATTEMPTS):
        word = pool[int(context.random() * len(pool))]
        if word != spelling:
            return word
    other_words = [word for word in pool[:_FALLBACK_POOL_SIZE] if word != spelling]
    return context.choice(other_words or [spelling])

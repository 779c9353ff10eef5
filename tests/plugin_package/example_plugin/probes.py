"""Probes. Only `mask_vowels` has an entry point."""


def mask_vowels(spelling, draw):
    """Replace each vowel of `spelling` with the unseen character of `draw`."""
    return "".join(draw.unseen if character in "aeiou" else character for character in spelling)


def keep_spelling(spelling, draw):
    """Return `spelling` unchanged, as a control whose influence is zero."""
    return spelling

"""A character feature."""

from string import ascii_letters


def get_letter_class(character):
    """Return whether `character` is a vowel or a consonant; None unless it is an ASCII letter."""
    if character not in ascii_letters:
        return None
    return "vowel" if character.lower() in "aeiou" else "consonant"

"""Splitting raw text into tokens by rule, for models that need no exact words."""

from unicodedata import normalize

import regex

from mojiscope.corpora.examples import Text

_MAX_RUN_CHARACTERS = 100
# A letter or digit starts a run, which an apostrophe, a hyphen or a decimal separator may join to
# the next. Anything else is one grapheme. U+200B separates words in Khmer and Burmese.
_RUN = rf"[\p{{L}}\p{{N}}][\w\p{{N}}]{{0,{_MAX_RUN_CHARACTERS - 1}}}"
_TOKEN = regex.compile(rf"{_RUN}(?:(?:['’-]|(?<=\d)[.,](?=\d)){_RUN}){{0,4}}|(?![\s\u200b])\X")


def split_text(raw_text: str) -> Text:
    """Return `raw_text` in NFC, split at spaces and punctuation.

    In text without spaces, a token is thus a run of letters, and not a word.
    """
    normalized = normalize("NFC", raw_text).strip()
    return Text(_TOKEN.findall(normalized), raw=normalized)

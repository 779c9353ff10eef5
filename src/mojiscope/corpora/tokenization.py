"""Detection of plain text whose spaces do not separate all of its words."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import regex

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.errors import UserError, make_line_error

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_LETTER = regex.compile(_UNSPACED)
_UNSEGMENTED_PHRASE = regex.compile(
    rf"{_UNSPACED}[。、，！？]|[\p{{Han}}\p{{Hiragana}}]{{16}}|(?<!\p{{Katakana}})\p{{Han}}{{12}}"
    r"|\p{Han}[はがを]\p{Han}{2}|を\p{Han}+\p{Hiragana}{3}"  # a particle between words
)
_LOANWORD = regex.compile(r"[\p{Katakana}ー]+")

_OPENING = r"""[("“„«¿¡]"""
_CLOSING = r"""[)"”“»’']"""
_SEPARATOR = r"[,;:!?…\u00b7\u0387،؛؟۔।॥։።፣]"
# No period inside and two characters at least, which excludes U.S., initials, URLs and emoticons.
_STEM = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}'’\u200c-]*[\p{L}\p{M}\p{N}]"
_WORD_WITH_PUNCTUATION = regex.compile(
    rf"{_OPENING}*{_STEM}{_CLOSING}*\.?{_SEPARATOR}+{_CLOSING}*|{_OPENING}+{_STEM}"
)
# Before the end of a sentence, a period can mark an abbreviation or an ordinal.
_WORD_WITH_PERIOD = regex.compile(rf"{_OPENING}*{_STEM}{_CLOSING}*\.+{_CLOSING}*")
_PUNCTUATION_TOKEN = regex.compile(rf"(?:{_SEPARATOR}|[.。、，])+")

_WINDOW_SIZE = 200
_MAX_VIOLATION_FRACTION = 0.1
_CONCLUSIVE_WORD_COUNT = 3
_ADVICE = (
    "Split it as the training treebank does, name a pipeline with `tokenizer=`, or use "
    "`tokenized=True` if these are the words."
)


def keeps_punctuation_attached(word_counts: Mapping[str, int]) -> bool:
    """Return whether a treebank with these `word_counts` writes `dog,` as one word."""
    if "," in word_counts:
        return False
    attached_count = sum(count for word, count in word_counts.items() if word.endswith(","))
    return attached_count > 0.01 * sum(word_counts.values())


class _Violation(NamedTuple):
    line_number: int
    word: str


class TokenizationCheck:
    """Raise an error if the sentences of `source` are not tokenized.

    Tokenized text has a few words like `Inc.` or `Yahoo!`, so one violation is decisive only in a
    short text. In a longer one, the fraction of violations in a sliding window decides.
    """

    def __init__(self, source: str, options: ReadOptions) -> None:
        self._source = source
        self._options = options
        self._window: deque[_Violation | None] = deque(maxlen=_WINDOW_SIZE)
        self._has_seen_spaces = False

    def add_sentence(self, words: Sequence[str], line_number: int) -> None:
        """Check `words`, the sentence at `line_number`."""
        if self._options.tokenized:
            return
        self._check_segmented(words, line_number)
        attached = self._find_attached_words(words)
        detached_count = 0
        if attached:
            detached_count = sum(1 for word in words if _PUNCTUATION_TOKEN.fullmatch(word))
        if len(attached) <= detached_count:
            self._window.append(None)
            return
        violation = _Violation(line_number, attached[0])
        if len(attached) >= _CONCLUSIVE_WORD_COUNT and not detached_count:
            raise self._build_error(violation)
        self._window.append(violation)
        self._check_violation_fraction(_WINDOW_SIZE)

    def finish(self) -> None:
        """Check a text that ended before it filled the window."""
        self._check_violation_fraction(len(self._window))

    def _check_violation_fraction(self, sentence_count: int) -> None:
        violations = list(filter(None, self._window))
        if len(violations) > _MAX_VIOLATION_FRACTION * sentence_count:
            raise self._build_error(violations[0])

    def _is_known(self, word: str) -> bool:
        return normalize("NFC", word) in self._options.known_words

    def _find_attached_words(self, words: Sequence[str]) -> list[str]:
        """Return the unknown `words` that have punctuation attached."""
        attached = [
            word for word in words if not word.isalnum() and _WORD_WITH_PUNCTUATION.fullmatch(word)
        ]
        if words and _WORD_WITH_PERIOD.fullmatch(words[-1]):
            attached.append(words[-1])
        return [word for word in attached if not self._is_known(word)]

    def _check_segmented(self, words: Sequence[str], line_number: int) -> None:
        """Raise if `words` contain an unsegmented phrase in a script without word spaces."""
        text = " ".join(words)
        if text.isascii():
            return
        letter_count = len(_UNSPACED_LETTER.findall(text))
        if not letter_count:
            return
        unknown_text = " ".join(word for word in words if not self._is_known(word))
        is_single_long_token = (
            len(words) == 1 and letter_count >= 3 and not _LOANWORD.fullmatch(text)
        )
        is_unsegmented_line = is_single_long_token and unknown_text and not self._has_seen_spaces
        if is_unsegmented_line or _UNSEGMENTED_PHRASE.search(unknown_text):
            cause = "this text has no spaces between its words, and a tagger or parser needs words."
            raise make_line_error(self._source, line_number, f"{cause} {_ADVICE}")
        if len(words) > 1 and letter_count <= 3 * len(words):
            self._has_seen_spaces = True

    def _build_error(self, violation: _Violation) -> UserError:
        cause = (
            f"this text is not tokenized: {violation.word!r:.40} has punctuation attached, and a "
            "tagger or parser needs words."
        )
        return make_line_error(self._source, violation.line_number, f"{cause} {_ADVICE}")

"""The words of multiword tokens, such as French `du` for `de le`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

from mojiscope.corpora.segmentation import Segmentation


def collect_expansions(sentences: Iterable[Segmentation]) -> list[str]:
    """Return each multiword token of `sentences` and its most frequent words, joined by tabs."""
    counts: Counter[tuple[str, ...]] = Counter()
    for sentence in sentences:
        for token, words in sentence.group_words():
            if len(words) > 1:
                counts[token.strip().lower(), *map(str.lower, words)] += 1
    entries: dict[str, str] = {}
    for entry, _ in counts.most_common():
        entries.setdefault(entry[0], "\t".join(entry))
    return list(entries.values())


def find_inner_offsets(form: str, words: Sequence[str]) -> Iterator[int]:
    """Yield the offsets in `form` of the boundaries of `words` that delimit a prefix or suffix."""
    for index in range(1, len(words)):
        prefix = "".join(words[:index]).lower()
        suffix = "".join(words[index:]).lower()
        if len(prefix) < len(form) and form.lower().startswith(prefix):
            yield len(prefix)
        elif len(suffix) < len(form) and form.lower().endswith(suffix):
            yield len(form) - len(suffix)


class ExpansionTable:
    """The `entries` of `collect_expansions`, by token."""

    def __init__(self, entries: Iterable[str]) -> None:
        rows = (entry.split("\t") for entry in entries)
        self._words = {token: words for token, *words in rows}

    def get_words(self, form: str) -> list[str] | None:
        """Return the words of `form` in its letter case, or None if training did not have it."""
        words = self._words.get(normalize("NFC", form).lower())
        if not words:
            return None
        if "".join(words) == form.lower() and len(form.lower()) == len(form):
            return _split_by_word_lengths(form, words)
        if len(form) > 1 and form.isupper():  # one capital more likely starts a sentence
            return list(map(str.upper, words))
        if form[0].isupper():
            return [words[0].capitalize(), *words[1:]]
        return words


def _split_by_word_lengths(form: str, words: Sequence[str]) -> list[str]:
    """Split `form` into parts with the lengths of `words`."""
    parts = []
    for word in words:
        parts.append(form[: len(word)])
        form = form[len(word) :]
    return parts

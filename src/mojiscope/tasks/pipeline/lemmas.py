"""Lemmas, from a lexicon of the training words, or else by an edit that the network chooses."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

_CASINGS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "capitalize": str.capitalize,
}
_MIN_EDIT_COUNT = 2
_MAX_EDITS = 1000
_MIN_LEXICON_SHARE = 0.8
"""A word is in the lexicon if this fraction of its occurrences have the same lemma."""
OTHER_EDIT = "other"
"""The label of a word whose edit is rare, or whose lemma is not annotated."""


class LemmaEdit(NamedTuple):
    """Changes a word's letter case, and then replaces its prefix and its suffix."""

    casing: str
    old_prefix: str
    new_prefix: str
    old_suffix: str
    new_suffix: str

    def apply(self, word: str) -> str | None:
        """Return the lemma of `word`, or None if it lacks the affixes or nothing would remain."""
        text = _CASINGS[self.casing](word)
        stem_stop = len(text) - len(self.old_suffix)
        has_affixes = text.startswith(self.old_prefix) and text.endswith(self.old_suffix)
        if not has_affixes or stem_stop < len(self.old_prefix):
            return None
        stem = text[len(self.old_prefix) : stem_stop]
        return " ".join(f"{self.new_prefix}{stem}{self.new_suffix}".split()) or None


@lru_cache(2**18)
def find_edit_label(word: str, lemma: str) -> str:
    """Return the `LemmaEdit` that keeps most of `word` in `lemma`, as tab-separated fields."""
    if lemma == "_" and word != "_":
        return OTHER_EDIT
    candidates = []
    for casing, apply_casing in _CASINGS.items():
        text = apply_casing(word)
        start, lemma_start, length = SequenceMatcher(None, text, lemma).find_longest_match()
        prefixes = text[:start], lemma[:lemma_start]
        suffixes = text[start + length :], lemma[lemma_start + length :]
        candidates.append((length, LemmaEdit(casing, *prefixes, *suffixes)))
    _, edit = max(candidates, key=lambda candidate: candidate[0])
    return "\t".join(edit)


def collect_edit_labels(words: Iterable[str], lemmas: Iterable[str]) -> list[str]:
    """Return `OTHER_EDIT`, and the labels of the frequent edits from `words` to `lemmas`."""
    counts = Counter(map(find_edit_label, words, lemmas, strict=True))
    del counts[OTHER_EDIT]
    edits = counts.most_common(_MAX_EDITS)
    return [OTHER_EDIT, *(label for label, count in edits if count >= _MIN_EDIT_COUNT)]


def collect_lexicon(words: Iterable[str], tags: Iterable[str], lemmas: Iterable[str]) -> list[str]:
    """Return the lexicon: each unambiguous word with its tag and its lemma, joined by tabs."""
    entries = [entry for entry in zip(words, tags, lemmas, strict=True) if entry[2] != "_"]
    word_counts = Counter((word, tag) for word, tag, _ in entries)
    return [
        f"{word}\t{tag}\t{lemma}"
        for (word, tag, lemma), count in Counter(entries).items()
        if count >= _MIN_LEXICON_SHARE * word_counts[word, tag]
    ]


class Lemmatizer:
    """Applies the `lemma_edits` and, with `use_lexicon`, the `lemma_lexicon` among `labels`."""

    def __init__(self, labels: Mapping[str, list[str]], *, use_lexicon: bool) -> None:
        self._edits: dict[int, LemmaEdit] = {}
        for edit_id, label in enumerate(labels["lemma_edits"]):
            if label == OTHER_EDIT:
                continue
            fields = label.split("\t")
            if len(fields) != len(LemmaEdit._fields) or fields[0] not in _CASINGS:
                raise ValueError(f"{label!r} is not a lemma edit")
            self._edits[edit_id] = LemmaEdit(*fields)
        self._lexicon: dict[tuple[str, str], str] = {}
        if use_lexicon:
            entries = (entry.split("\t") for entry in labels.get("lemma_lexicon", []))
            self._lexicon = {(word, tag): lemma for word, tag, lemma in entries}

    def get_known_lemma(self, word: str, tag: str) -> str | None:
        """Return the lexicon's lemma of `word` with `tag`, or None."""
        return self._lexicon.get((word, tag))

    def apply_best_edit(
        self, word: str, edit_ids: Sequence[int], probabilities: Sequence[float]
    ) -> tuple[str, float]:
        """Return the lemma from the first of `edit_ids` that fits `word`, and its probability.

        If none fits, the lemma is `word`.
        """
        for edit_id, probability in zip(edit_ids, probabilities, strict=True):
            if edit_id in self._edits and (lemma := self._edits[edit_id].apply(word)):
                return lemma, probability
        return word, 0.0

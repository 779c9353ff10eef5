"""The F1 scores of the CoNLL 2018 shared task, on predicted or on gold words.

A prediction is an `AlignedAnnotation` if the system found its own words. On gold words, F1 is the
same as accuracy.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import eq
from typing import Any

import numpy as np

from mojiscope.corpora.examples import Annotation
from mojiscope.metrics.alignment import AlignedAnnotation
from mojiscope.metrics.metric import Metric, SentenceStatistics

_FUNCTION_RELATIONS = frozenset(["aux", "case", "cc", "clf", "cop", "det", "mark"])
_CONTENT_RELATIONS = frozenset(
    """acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed
    flat goeswith iobj list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative
    xcomp""".split()  # noqa: SIM905
)
_UNIVERSAL_FEATURES = frozenset(
    """Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person
    Polarity Polite Poss PronType Reflex Tense VerbForm Voice""".split()  # noqa: SIM905
)
FUNCTION_WORD_COUNTS = "function_word_counts"
"""The label with the result of `count_function_words`, which is taken before the alignment."""


def _remove_subtype(relation: str) -> str:
    return relation.partition(":")[0]


@lru_cache(2**14)
def _select_universal_features(features: str) -> list[str]:
    items = features.split("|")
    return sorted(item for item in items if item.partition("=")[0] in _UNIVERSAL_FEATURES)


_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "words": lambda gold, system: True,
    "tags": eq,
    "xpos": eq,
    "feats": lambda gold, system: (
        _select_universal_features(gold) == _select_universal_features(system)
    ),
    "lemmas": lambda gold, system: gold in (system, "_"),
    "heads": eq,
    "relations": lambda gold, system: _remove_subtype(gold) == _remove_subtype(system),
}
"""By label key: whether the gold label and that of the aligned system word agree."""


def count_function_words(annotation: Annotation) -> list[int]:
    """Return the number of function words that depend on each word of `annotation`."""
    counts = [0] * (len(annotation.labels["heads"]) + 1)
    for head, relation in zip(
        annotation.labels["heads"], annotation.labels["relations"], strict=True
    ):
        if _remove_subtype(relation) in _FUNCTION_RELATIONS:
            counts[head] += 1
    return counts[1:]


def has_labels(annotations: Sequence[Annotation], key: str) -> bool:
    """Return whether any word of `annotations` has a label under `key` other than `_`."""
    return any(label != "_" for entry in annotations for label in entry.labels.get(key, ()))


def _is_aligned(predictions: Sequence[Annotation]) -> bool:
    return all(isinstance(prediction, AlignedAnnotation) for prediction in predictions)


class WordF1(Metric[Annotation]):
    """F1 of the aligned words that agree in all `label_keys`. `signature` lists its options."""

    def __init__(self, name: str, label_keys: Sequence[str], signature: str = "") -> None:
        self.name = name
        self.label_keys = label_keys
        self._signature = signature

    def applies_to(self, gold: Sequence[Annotation], predictions: Sequence[Annotation]) -> bool:
        """On gold words, skip what is trivially correct: the words, and a column of only `_`."""
        annotations = (*gold, *predictions)
        if not all(key in entry.labels for key in self.label_keys for entry in annotations):
            return False
        first_key = self.label_keys[0]
        return _is_aligned(predictions) or (first_key != "words" and has_labels(gold, first_key))

    def compute_statistics(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> SentenceStatistics:
        counts = []
        token_correct: list[bool] = []
        for target, prediction in zip(gold, predictions, strict=True):
            is_correct = self.compare_words(target, prediction)
            token_correct += is_correct
            counts.append(self.count_words(target, prediction, is_correct))
        words = "predicted" if _is_aligned(predictions) else "gold"
        signature = "|".join(filter(None, [f"words:{words}", self._signature]))
        return self.make_statistics(
            counts, signature, **self.describe_tokens(gold, np.array(token_correct))
        )

    def compare_words(self, target: Annotation, prediction: Annotation) -> list[bool]:
        """Return whether `prediction` is correct for each word of `target`."""
        return _compare_labels(target, prediction, self.label_keys)

    def count_words(
        self, target: Annotation, prediction: Annotation, is_correct: list[bool]
    ) -> tuple[int, int]:
        """Return the numerator and the denominator of F1 for one sentence."""
        system_count = len(is_correct)
        if isinstance(prediction, AlignedAnnotation):
            system_count = len(prediction.system_relations)
        return 2 * sum(is_correct), len(is_correct) + system_count

    def describe_tokens(
        self, gold: Sequence[Annotation], token_correct: np.ndarray
    ) -> dict[str, Any]:
        """Return the fields for a breakdown. A word's label is its relation, or else its tag."""
        if "heads" in self.label_keys:
            labels = [*map(_remove_subtype, target.labels["relations"]) for target in gold]
        else:
            key = self.label_keys[0] if self.label_keys[0] in ("xpos", "feats") else "tags"
            labels = [*target.labels[key] for target in gold]
        return {"token_correct": token_correct, "token_labels": labels}


class ContentWordF1(WordF1):
    """F1 over the words whose relation is a content relation: CLAS and BLEX."""

    def count_words(
        self, target: Annotation, prediction: Annotation, is_correct: list[bool]
    ) -> tuple[int, int]:
        system_relations = prediction.labels["relations"]
        if isinstance(prediction, AlignedAnnotation):
            system_relations = prediction.system_relations
        is_content = _find_content_words(target.labels["relations"])
        correct_count = sum(map(all, zip(is_content, is_correct, strict=True)))
        return 2 * correct_count, sum(is_content) + sum(_find_content_words(system_relations))

    def describe_tokens(
        self, gold: Sequence[Annotation], token_correct: np.ndarray
    ) -> dict[str, Any]:
        return {}  # the score is not a mean over words, so it has no breakdown


class MorphologyAwareF1(ContentWordF1):
    """MLAS: a content word is correct only if it has exactly the correct function words."""

    def compare_words(self, target: Annotation, prediction: Annotation) -> list[bool]:
        has_own_labels = super().compare_words(target, prediction)
        system_counts = prediction.labels.get(FUNCTION_WORD_COUNTS)
        system_counts = system_counts or count_function_words(prediction)
        gold_counts = count_function_words(target)
        is_correct = [
            has_own_labels[index] and gold_counts[index] == system_count
            for index, system_count in enumerate(system_counts)
        ]
        for index, head in enumerate(target.labels["heads"]):
            relation = _remove_subtype(target.labels["relations"][index])
            if head and relation in _FUNCTION_RELATIONS and not has_own_labels[index]:
                is_correct[head - 1] = False
        return is_correct


class SegmentationF1(Metric[Annotation]):
    """F1 of the spans of `unit`, which is `tokens` or `sentences`."""

    def __init__(self, unit: str) -> None:
        self.name = unit.capitalize()
        self._unit = unit

    def applies_to(self, gold: Sequence[Annotation], predictions: Sequence[Annotation]) -> bool:
        return _is_aligned(predictions)

    def compute_statistics(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> SentenceStatistics:
        counts = []
        for prediction in predictions:
            assert isinstance(prediction, AlignedAnnotation)
            spans = prediction.span_counts[self._unit]
            counts.append((2 * spans.matched, spans.gold + spans.system))
        return self.make_statistics(counts, "words:predicted")


def build_metrics(*, attach_roots: bool) -> list[Metric[Annotation]]:
    """Return the official scorer's metrics, LAS first. `attach_roots` goes into signatures."""
    unlabelled = "punct:yes|roots:attached" if attach_roots else "punct:yes"
    labelled = f"{unlabelled}|subtypes:no"
    content = labelled.replace("punct:yes", "punct:no")
    arc = ("heads", "relations")
    return [
        WordF1("LAS", arc, labelled),
        WordF1("UAS", ["heads"], unlabelled),
        WordF1("UPOS", ["tags"]),
        WordF1("XPOS", ["xpos"]),
        WordF1("UFeats", ["feats"]),
        WordF1("Lemmas", ["lemmas"]),
        WordF1("Words", ["words"]),
        SegmentationF1("tokens"),
        SegmentationF1("sentences"),
        WordF1("AllTags", ["tags", "xpos", "feats"]),
        ContentWordF1("CLAS", arc, content),
        MorphologyAwareF1("MLAS", [*arc, "tags", "feats"], content),
        ContentWordF1("BLEX", [*arc, "lemmas"], content),
    ]


def _compare_labels(target: Annotation, prediction: Annotation, keys: Sequence[str]) -> list[bool]:
    comparisons = []
    for key in keys:
        is_equal = _COMPARISONS[key]
        pairs = zip(target.labels[key], prediction.labels[key], strict=True)
        comparisons.append([label is not None and is_equal(gold, label) for gold, label in pairs])
    return list(map(all, zip(*comparisons, strict=True)))


def _find_content_words(relations: Sequence[str]) -> list[bool]:
    return [_remove_subtype(relation) in _CONTENT_RELATIONS for relation in relations]

"""The importance of each character of one sentence to each of a model's decisions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mojiscope import limits
from mojiscope.corpora.examples import TEXT_CHANNEL, Annotation, Text
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.probing.context import ProbeContext, find_unseen_character
from mojiscope.probing.probes import PROBES, check_probe_compatibility
lazy from mojiscope.inference.predictor import Predictor

_REPLACEMENT_COUNT = 16


@dataclass(frozen=True)
class Occlusion:
    """A decision is a word's tag or arc, or one character of a translation."""

    tokens: list[str]
    decisions: list[str]
    confidence: list[float]
    """The probability of each decision."""
    importance: list[list[float]]
    """(decisions, characters): the probability that a decision loses, on average, when that one
    character is replaced by another. The characters are those of `tokens`, joined."""
    heads: list[int] | None = None
    """The predicted head of each token, if the model predicts a tree."""
    relations: list[str] | None = None


def compute_occlusion(predictor: Predictor[Any, Any], text: Text) -> Occlusion:
    """Replace each character of `text` in `chars`, or else in `text`, and rescore the decisions."""
    channel = TEXT_CHANNEL if predictor.channels.get(TEXT_CHANNEL) == "text" else "chars"
    check_probe_compatibility(predictor.channels, channel, PROBES["unseen"])
    character_count = sum(map(len, text.tokens))
    if not 0 < character_count <= limits.MAX_EXPLAINED_CHARACTERS:
        raise UserError(
            f"explain takes one sentence of 1 to {limits.MAX_EXPLAINED_CHARACTERS} characters."
        )
    variants = _build_variants(text, channel, predictor.vocabulary)
    (prediction,) = predictor.predict([text])
    confidence, *probed = predictor.task.score_decisions(predictor, [text, *variants], prediction)
    mean_probed = np.reshape(probed, (character_count, _REPLACEMENT_COUNT, -1)).mean(1)
    importance = (confidence - mean_probed).T
    decisions = predictor.task.get_decision_labels(text, prediction, predictor.settings)
    occlusion = Occlusion(list(text.tokens), decisions, confidence.tolist(), importance.tolist())
    if isinstance(prediction, Annotation):
        return replace(occlusion, heads=prediction.heads, relations=prediction.relations)
    return occlusion


def _build_variants(text: Text, channel: str, vocabulary: Vocabulary) -> list[Text]:
    """Return `_REPLACEMENT_COUNT` copies of `text` per character, with that one replaced."""
    character_counts = vocabulary.count_text_characters()
    context = ProbeContext(text.tokens, character_counts, find_unseen_character(character_counts))
    variants = []
    for token_index, token in enumerate(text.tokens):
        for offset, character in enumerate(token):
            candidates = context.alphabet.replace(character, "") or context.unseen
            for replacement in context.choices(candidates, k=_REPLACEMENT_COUNT):
                spellings = list(text.tokens)
                spellings[token_index] = token[:offset] + replacement + token[offset + 1 :]
                if vocabulary.respelling:
                    spellings = list(map(vocabulary.respelling.encode, spellings))
                variants.append(text.replace_channel(channel, spellings))
    return variants

"""The dependency tree as a target field."""

from collections.abc import Mapping, Sequence

import numpy as np

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.data.fields import Labels, TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.tasks.parser.settings import ParserSettings
from mojiscope.tasks.target_fields import decode_labels, encode_labels
lazy from mojiscope.models.heads.biaffine import BiaffineHead
lazy from mojiscope.models.heads.head import Head
lazy from mojiscope.models.heads.transition import TransitionHead


class TreeField(TargetField):
    """Each word's head, counted from 1 with 0 for the root, and its relation."""

    name = "trees"
    confidence_key = "ArcProb"
    label_keys = ("heads", "relations")
    columns = ("head", "deprel")

    def __init__(self, settings: ParserSettings) -> None:
        self._settings = settings

    def read(self, sentence: Sentence) -> Labels:
        heads = sentence.get_heads(attach_roots=self._settings.attach_roots)
        relations = sentence.require_column("deprel")
        if self._settings.attach_roots:
            for index, original_head in enumerate(sentence.get_column("head")):
                is_attached = original_head == "0" and heads[index] != 0
                if is_attached and relations[index].partition(":")[0].lower() == "root":
                    relations[index] = "parataxis"
        return {"heads": heads, "relations": relations}

    def write(self, sentence: Sentence, annotation: Annotation) -> None:
        sentence.set_column("head", list(map(str, annotation.labels["heads"])))
        sentence.set_column("deprel", annotation.labels["relations"])

    def collect_labels(self, annotations: Sequence[Annotation]) -> dict[str, list[str]]:
        label_sets: dict[str, set[str]] = {"relations": set(), "root_relations": set()}
        for annotation in annotations:
            arcs = zip(annotation.labels["heads"], annotation.labels["relations"], strict=True)
            for head, relation in arcs:
                label_sets["relations" if head else "root_relations"].add(relation)
        return {key: sorted(labels) for key, labels in label_sets.items() if labels}

    def encode(self, labels: Labels, vocabulary: Vocabulary) -> dict[str, list[int]]:
        relation_ids = encode_labels(labels["relations"], _list_relations(vocabulary))
        return {"heads": labels["heads"], "relations": relation_ids}

    def decode(self, label_ids: Mapping[str, list[int]], vocabulary: Vocabulary) -> Labels:
        relations = decode_labels(label_ids["relations"], _list_relations(vocabulary))
        return {"heads": label_ids["heads"], "relations": relations}

    def format_labels(self, text: Text, annotation: Annotation) -> list[str]:
        arcs = zip(annotation.labels["heads"], annotation.labels["relations"], strict=True)
        return [
            f"{relation} of {text.tokens[head - 1]}" if head else relation
            for head, relation in arcs
        ]

    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Head:
        settings = self._settings
        relations = _list_relations(vocabulary)
        allowed_relations = np.array(
            [[name in allowed for name in relations] for allowed in _get_relation_sets(vocabulary)]
        )
        if settings.decoder == "biaffine":
            return BiaffineHead(
                input_size,
                mlp_size=settings.mlp_size,
                dropout=settings.output_dropout,
                allowed_relations=allowed_relations,
            )
        return TransitionHead(
            input_size,
            mlp_size=settings.mlp_size,
            use_descendants=settings.descendants,
            loss=settings.loss,
            exploration=settings.exploration,
            allowed_relations=allowed_relations,
        )


def _get_relation_sets(vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """Return the relations that may attach to a word, and those that may attach to the root."""
    # A corpus of one-word sentences has no relation between words: default to UD's `dep`.
    return vocabulary.labels.get("relations", ["dep"]), vocabulary.labels["root_relations"]


def _list_relations(vocabulary: Vocabulary) -> list[str]:
    word_relations, root_relations = _get_relation_sets(vocabulary)
    return sorted({*word_relations, *root_relations})

"""The columns that a pipeline predicts besides the tree."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.data.fields import Labels, TargetField
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.tasks.pipeline import lemmas
from mojiscope.tasks.target_fields import TagField
lazy from mojiscope.models.heads.factored import FactoredHead
lazy from mojiscope.models.heads.head import Head
lazy from mojiscope.models.heads.ranking import RankingHead


class XposField(TagField):
    """The treebank's own part-of-speech tag."""

    confidence_key = "XposProb"

    def __init__(self) -> None:
        super().__init__("xpos", "xpos")


class FeatureField(TagField):
    """The morphological features. Only a combination that training had is predicted."""

    confidence_key = "FeatsProb"

    def __init__(self) -> None:
        super().__init__("feats", "feats")

    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Head:
        combinations = [set(label.split("|")) for label in vocabulary.labels[self.name]]
        features = sorted(set().union(*combinations))
        has_feature = [[feature in label for label in combinations] for feature in features]
        return FactoredHead(input_size, np.array(has_feature), self.name)


class LemmaField(TargetField):
    """The lemma, as an edit of the word. `PipelineCodec` applies the edits that `decode` ranks."""

    name = "lemmas"
    confidence_key = "LemmaProb"
    label_keys = ("lemmas", "words")
    columns = ("lemma",)

    def __init__(self, *, has_tags: bool) -> None:
        self._has_tags = has_tags

    def read(self, sentence: Sentence) -> Labels:
        return {self.name: sentence.get_column("lemma")}

    def write(self, sentence: Sentence, annotation: Annotation) -> None:
        sentence.set_column("lemma", annotation.labels[self.name])

    def collect_labels(self, annotations: Sequence[Annotation]) -> dict[str, list[str]]:
        words, tags, lemma_labels = (
            [*annotation.labels[key] for annotation in annotations]
            for key in ("words", "tags", self.name)
        )
        if not self._has_tags:
            tags = ["_"] * len(words)
        labels = {"lemma_edits": lemmas.collect_edit_labels(words, lemma_labels)}
        if lexicon := lemmas.collect_lexicon(words, tags, lemma_labels):
            labels["lemma_lexicon"] = lexicon
        return labels

    def encode(self, labels: Labels, vocabulary: Vocabulary) -> dict[str, list[int]]:
        edit_ids = {label: index for index, label in enumerate(vocabulary.labels["lemma_edits"])}
        other_id = edit_ids[lemmas.OTHER_EDIT]
        edits = map(lemmas.find_edit_label, labels["words"], labels[self.name], strict=True)
        return {self.name: [edit_ids.get(edit, other_id) for edit in edits]}

    def decode(self, label_ids: Mapping[str, list[Any]], vocabulary: Vocabulary) -> Labels:
        return {self.name: label_ids[self.name]}

    def format_labels(self, text: Text, annotation: Annotation) -> list[str]:
        return annotation.labels[self.name]

    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Head:
        return RankingHead(input_size, len(vocabulary.labels["lemma_edits"]), self.name)

"""Entity tags as a target field."""

from collections.abc import Sequence

from mojiscope.corpora.columns import ColumnSentence
from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.entity_tags import (
    OUTSIDE,
    SCHEMES,
    describe_invalid_tag,
    detect_scheme,
    extract_spans,
    format_tag,
    is_entity_tag,
)
from mojiscope.corpora.examples import Annotation
from mojiscope.data.fields import Labels
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.tasks.ner.settings import NerSettings
from mojiscope.tasks.target_fields import TagField
lazy from mojiscope.decoding.viterbi import LABEL_PREFIXES
lazy from mojiscope.models.heads.head import Head
lazy from mojiscope.models.heads.span import SpanHead


class EntityField(TagField):
    """One entity tag per word. In CoNLL-U it is under `misc_key`, and a missing one is O.

    The head predicts BIOES tags, to and from which `EntityCodec` converts.
    """

    confidence_key = "EntityProb"

    def __init__(self, settings: NerSettings) -> None:
        super().__init__(settings.misc_key)
        self._outside_penalty = settings.outside_penalty

    def read(self, sentence: Sentence) -> Labels:
        tags = sentence.get_column(self._column)
        if not isinstance(sentence, ColumnSentence):
            tags = [OUTSIDE if tag == "_" else tag for tag in tags]
        for index, tag in enumerate(tags):
            if not is_entity_tag(tag):
                raise sentence.make_error(index, describe_invalid_tag(tag))
        return {self.name: tags}

    def check_labels(self, annotations: Sequence[Annotation], source: str) -> None:
        if not any(extract_spans(annotation.labels[self.name]) for annotation in annotations):
            raise UserError(
                f"There is no entity in {source}. Choose the tags with `tag_column=`, or in "
                "CoNLL-U with `misc_key=`."
            )

    def collect_labels(self, annotations: Sequence[Annotation]) -> dict[str, list[str]]:
        """Return the head's labels, and under `scheme` the scheme of `annotations`."""
        sentence_tags = [annotation.labels[self.name] for annotation in annotations]
        scheme = detect_scheme(sentence_tags)
        if scheme is None:
            raise UserError("There is no entity in the training sentences.")
        types = sorted({span.entity_type for tags in sentence_tags for span in extract_spans(tags)})
        labels = [format_tag(prefix, name) for prefix in LABEL_PREFIXES for name in types]
        return {self.name: [OUTSIDE, *labels], "scheme": [scheme]}

    def build_head(self, input_size: int, vocabulary: Vocabulary) -> Head:
        label_count = len(vocabulary.labels[self.name])
        is_complete = label_count > 1 and label_count % len(LABEL_PREFIXES) == 1
        if not is_complete or vocabulary.labels["scheme"][0] not in SCHEMES:
            raise ValueError("the labels are not a set of entity tags with a known scheme")
        return SpanHead(input_size, label_count, self.name, self._outside_penalty)

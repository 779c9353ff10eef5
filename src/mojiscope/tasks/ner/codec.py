"""The entity tagger's codec: tags in the training data's scheme outside, and in BIOES inside."""

from collections.abc import Sequence

from mojiscope.corpora.entity_tags import convert_tags
from mojiscope.corpora.examples import Annotation
from mojiscope.data.encoded_dataset import Column
from mojiscope.models.heads.head import HeadOutput
from mojiscope.models.token_codec import TokenCodec


class EntityCodec(TokenCodec):
    """Converts one sentence at a time, because an entity ends with its sentence."""

    def encode_targets(self, targets: Sequence[Annotation]) -> dict[str, Column]:
        return super().encode_targets([_convert_annotation(target, "BIOES") for target in targets])

    def decode(self, outputs: Sequence[HeadOutput], lengths: Sequence[int]) -> list[Annotation]:
        scheme = self._vocabulary.labels["scheme"][0]
        annotations = super().decode(outputs, lengths)
        return [_convert_annotation(annotation, scheme) for annotation in annotations]


def _convert_annotation(annotation: Annotation, scheme: str) -> Annotation:
    tags = convert_tags(annotation.labels["tags"], scheme)
    return Annotation({"tags": tags}, annotation.confidence)

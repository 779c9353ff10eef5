"""Dependency parsing: a head and a relation for each word."""

from collections.abc import Sequence
from typing import Any

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.data.fields import Labels, TargetField
from mojiscope.errors import UserError
from mojiscope.metrics.accuracy import LabelledAttachment, TagAccuracy, UnlabelledAttachment
from mojiscope.metrics.metric import Metric
from mojiscope.tasks.parser.settings import PRESETS, ParserSettings
from mojiscope.tasks.parser.tree_field import TreeField
from mojiscope.tasks.target_fields import TagField
from mojiscope.tasks.token_inputs import parse_word_values
from mojiscope.tasks.token_task import TokenTask


class _OptionalUposField(TagField):
    """UPOS for scoring, which skips it unless every word has one."""

    def __init__(self) -> None:
        super().__init__("upos")

    def read(self, sentence: Sentence) -> Labels:
        tags = sentence.get_column("upos")
        return {} if "_" in tags else {self.name: tags}

    def check_labels(self, annotations: Sequence[Annotation], source: str) -> None:
        return


class ParserTask(TokenTask[ParserSettings]):
    """Predicts each sentence's tree, and usually its UPOS tags, in one pass."""

    name = "parser"
    presets = PRESETS
    recipe = 1
    relative_cost = 2.5
    prediction_batch_tokens = 4096

    def get_target_fields(self, settings: ParserSettings) -> list[TargetField]:
        fields: list[TargetField] = [TreeField(settings)]
        if settings.tags:
            advice = " To train without tags, use `tags=false`."
            fields.append(TagField("upos", missing_advice=advice))
        return fields

    def get_scored_fields(self, settings: ParserSettings) -> list[TargetField]:
        # Parsers with and without tags read the same test set, so that a study can compare them.
        return [TreeField(settings), _OptionalUposField()]

    def get_metrics(self, settings: ParserSettings) -> list[Metric[Annotation]]:
        return [
            LabelledAttachment(attach_roots=settings.attach_roots),
            UnlabelledAttachment(attach_roots=settings.attach_roots),
            TagAccuracy("upos"),
        ]

    def parse_prediction(self, result: Any, text: Text, settings: ParserSettings) -> Annotation:
        heads, relations = _unpack_tree(result)
        return Annotation(
            {
                "heads": list(map(int, parse_word_values(heads, text))),
                "relations": list(map(str, parse_word_values(relations, text))),
            }
        )


def _unpack_tree(result: Any) -> tuple[Any, Any]:
    """Return the heads and the relations in `result`, the return value of a user's function."""
    match result:
        case Annotation():
            return result.heads, result.relations
        case {"heads": heads, "relations": relations}:
            return heads, relations
        case [[_, str()], *_] if all(map(_is_arc, result)):
            return [head for head, _ in result], [relation for _, relation in result]
        case [heads, relations]:
            return heads, relations
    raise UserError(f"An answer must be (heads, relations), not {result!r:.80}.")


def _is_arc(value: Any) -> bool:
    return len(value) == 2 and not isinstance(value[0], str)

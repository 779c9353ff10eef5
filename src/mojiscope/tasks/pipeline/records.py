"""The pipeline's records, which also keep the spacing of their text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mojiscope.corpora.conllu import Sentence
from mojiscope.corpora.examples import Annotation, Text
from mojiscope.corpora.in_memory import Record
from mojiscope.corpora.segmentation import Segmentation, build_sentence, ends_paragraph
from mojiscope.data.fields import TargetField
from mojiscope.tasks.token_records import TokenRecordFormat


class PipelineRecordFormat(TokenRecordFormat):
    """Every column is optional. Spacing comes from a gold `Annotation`, or a column `text`."""

    def __init__(
        self, fields: Sequence[TargetField], parse_answer: Callable[[Any, Text], Annotation]
    ) -> None:
        super().__init__(fields, parse_answer)
        self._required_keys = ()

    def format_record(self, record: Record, *, starts_document: bool) -> tuple[str, ...]:
        (text,) = super().format_record(record, starts_document=starts_document)
        _, answer = record
        tokens = answer.labels.get("tokens", []) if isinstance(answer, Annotation) else []
        if any(map(ends_paragraph, tokens)):
            text += "# newpar\n"  # the first line of the next sentence
        return (text,)

    def build_sentence(
        self, words: list[str], values: Mapping[str, Any], comments: list[str]
    ) -> Sentence:
        if values.get("words") == words and values.get("tokens", words) != words:
            return build_sentence(Segmentation(words, values["tokens"]), comments)
        if isinstance(text := values.get("text"), str):
            comments = [*comments, f"text = {' '.join(text.split())}"]
        return Sentence.from_words(words, comments)

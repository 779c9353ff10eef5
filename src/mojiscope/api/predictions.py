"""A model's predictions, as a list that converts to a DataFrame."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

lazy import pandas as pd

from mojiscope.corpora.examples import Text
from mojiscope.corpora.in_memory import SENTENCE_INDEX_COLUMN
from mojiscope.tasks.record_format import RecordFormat


class Predictions(list[Any]):
    """One of `items` for each sentence. `frame_builder` returns their table."""

    def __init__(self, items: Iterable[Any], frame_builder: Callable[[], pd.DataFrame]) -> None:
        super().__init__(items)
        self._frame_builder = frame_builder

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy or a pickle is a plain list

    def to_frame(self) -> pd.DataFrame:
        """Return one row per word, or for a classifier or a translator one per sentence."""
        return self._frame_builder()


def build_frame[A](
    texts: Sequence[Text], predictions: Sequence[A], record_format: RecordFormat[A]
) -> pd.DataFrame:
    """Return the rows of `record_format` for the `predictions` of `texts`."""
    rows = []
    for index, (text, prediction) in enumerate(zip(texts, predictions, strict=True)):
        sentence_rows = record_format.build_rows(text, prediction)
        rows += [{SENTENCE_INDEX_COLUMN: index} | row for row in sentence_rows]
    return pd.DataFrame(rows)

"""The base of all results, which print as tables and convert to JSON or a DataFrame."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

lazy import pandas as pd

from mojiscope.reports.formatted_table import FormattedTable


def replace_non_finite(value: Any) -> Any:
    """Return `value` with None for each NaN and infinity in it, since JSON has neither."""
    match value:
        case float() if not math.isfinite(value):
            return None
        case dict():
            return {key: replace_non_finite(item) for key, item in value.items()}
        case list():
            return list(map(replace_non_finite, value))
        case tuple():
            return tuple(map(replace_non_finite, value))
    return value


class Result(ABC):
    """A result of the Python interface. A notebook displays it as a table."""

    @abstractmethod
    def get_tables(self) -> list[FormattedTable]:
        """Return the tables that the command prints."""

    def to_json(self) -> Any:
        """Return the value that the command prints as JSON."""
        return replace_non_finite(asdict(self))  # type: ignore[call-overload]

    def to_frame(self) -> pd.DataFrame:
        """Return the unrounded figures."""
        return pd.json_normalize(self.to_json())

    def __str__(self) -> str:
        return "\n".join(table.to_text() for table in self.get_tables())

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.get_tables())


class ResultList[T](Result, list[T]):
    """A list of results that share one table."""

    def __init__(
        self, items: Iterable[T], table: FormattedTable, records: list[dict[str, Any]]
    ) -> None:
        super().__init__(items)
        self._table = table
        self._records = records

    def get_tables(self) -> list[FormattedTable]:
        return [self._table]

    def to_json(self) -> list[dict[str, Any]]:
        return self._records

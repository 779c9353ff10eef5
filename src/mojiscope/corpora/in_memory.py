"""The containers in which Python callers pass a corpus, reduced to lists of built-in values."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, Self

from mojiscope.corpora.split_names import RECORD_ALIASES, SPLITS
from mojiscope.errors import UserError

type Data = Iterable[Any]
"""A corpus in memory: pairs, dictionaries or a table, or a dictionary of these by split."""

SENTENCE_INDEX_COLUMN = "sentence_id"
_SPLIT_NAMES = {*SPLITS, *RECORD_ALIASES}
DOCUMENT_COLUMNS = ("document", "document_id", "doc_id")
SINGULAR_WORD_COLUMNS = ("word", "token", "form")
PLURAL_WORD_COLUMNS = ("words", "tokens", "forms")
_SENTENCE_COLUMNS = (SENTENCE_INDEX_COLUMN, "sent_id", "sentence_idx", "sentence")


class Record(tuple[Any, Any]):
    """A pair (sentence, answer) that also knows its document, which intervals resample."""

    document: object = None

    @classmethod
    def create(cls, sentence: Any, answer: Any, document: object = None) -> Self:
        """Return the pair of `sentence` and `answer`, which belongs to `document`."""
        record = cls((sentence, answer))
        record.document = document
        return record


def has_splits(data: object) -> bool:
    """Return whether `data` is a dictionary by split."""
    return isinstance(data, Mapping) and not _SPLIT_NAMES.isdisjoint(data)


def find_column(names: Iterable[str], candidates: Iterable[str]) -> str | None:
    """Return the first of `candidates` that is among the column `names`, in any letter case."""
    names_by_key = {name.strip().casefold(): name for name in names}
    return next(filter(None, (names_by_key.get(name.casefold()) for name in candidates)), None)


def list_items(data: Any) -> list[Any]:
    """Return the items of `data`. A row of a table is a dictionary, and an array is a list."""
    if isinstance(data, Mapping):
        return _transpose_columns(data)
    if hasattr(data, "to_dicts"):  # Polars
        data = data.to_dicts()
    elif hasattr(data, "to_pylist"):  # Arrow
        data = data.to_pylist()
    elif hasattr(data, "itertuples"):  # pandas
        if not data.columns.is_unique:
            raise UserError("it has two columns of the same name.")
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    elif isinstance(data, str | bytes | set | frozenset) or not isinstance(data, Iterable):
        raise UserError(f"it is of type {type(data).__name__}.")
    return list(map(_convert_value, data))


def _transpose_columns(columns: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """Return the rows of `columns`, a dictionary of equally long lists."""
    values = list(map(list_items, columns.values()))
    if len(set(map(len, values))) > 1:
        raise UserError("its keys are not train, dev and test, and its lists differ in length.")
    return [dict(zip(map(str, columns), row, strict=True)) for row in zip(*values, strict=True)]


def _convert_value(value: Any) -> Any:
    """Return `value` with lists for arrays and tuples, and None for NaN."""
    match value:
        case str() | int():
            return value
        case Record():
            sentence, answer = map(_convert_value, value)
            return Record.create(sentence, answer, value.document)
        case list() | tuple():
            return list(map(_convert_value, value))
        case Mapping():
            return {str(key): _convert_value(item) for key, item in value.items()}
        case float() if value != value:
            return None
    return _convert_value(value.tolist()) if hasattr(value, "tolist") else value


def _has_word_rows(rows: Sequence[dict[str, Any]]) -> bool:
    """Return whether each of `rows` is one word, and not one sentence."""
    if word_column := find_column(rows[0], SINGULAR_WORD_COLUMNS):
        return not isinstance(rows[0][word_column], list)
    # Exploding a table keeps its plural names, under which a string can also be a whole sentence.
    word_column = find_column(rows[0], PLURAL_WORD_COLUMNS)
    sentence_column = find_column(rows[0], _SENTENCE_COLUMNS)
    if not word_column or not sentence_column:
        return False
    values = [row.get(word_column) for row in rows]
    word_count = sum(1 for value in values if isinstance(value, str) and len(value.split()) == 1)
    sentence_ids = [row.get(sentence_column) for row in rows]
    has_repeated_id = any(previous == current for previous, current in pairwise(sentence_ids))
    return has_repeated_id and 2 * word_count > len(rows)


def _list_documents(rows: Sequence[dict[str, Any]]) -> list[Any]:
    """Return the document of each of `rows`. A row without one continues the previous row's."""
    column = find_column(rows[0], DOCUMENT_COLUMNS)
    documents = []
    document = None
    for row in rows:
        if column and row.get(column) is not None:
            document = row[column]
        documents.append(document)
    return documents


def group_word_rows(rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """If `rows` have one word each, merge those of a sentence into one row of lists."""
    if not _has_word_rows(rows):
        return rows
    sentence_column = find_column(rows[0], _SENTENCE_COLUMNS)
    if not sentence_column:
        raise UserError(
            f"it has one word a row, and no column {SENTENCE_INDEX_COLUMN} to group them by."
        )
    names = [name for name in rows[0] if name != sentence_column]
    sentence_ids = [row.get(sentence_column) for row in rows]
    if None in sentence_ids:
        raise UserError(f"its row {sentence_ids.index(None) + 1} has no {sentence_column}.")
    # Each document may number its sentences anew.
    keys = list(zip(_list_documents(rows), sentence_ids, strict=True))
    keyed_rows = zip(keys, rows, strict=True)
    groups = [[row for _, row in group] for _, group in groupby(keyed_rows, itemgetter(0))]
    if len(groups) > len(set(keys)) and len(groups) > len(rows) / 2:
        raise UserError(f"the words of a sentence are not together. Sort it by {sentence_column}.")
    return [{name: [row.get(name) for row in group] for name in names} for group in groups]

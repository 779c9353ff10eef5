"""Validation of the sentences that Python callers pass."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from mojiscope.corpora.tokenized_text import is_conllu_line
from mojiscope.errors import UserError

_FILE_ADVICE = "To read a file, use predict_file(path)."


def list_sentences(sentences: Any) -> list[Any]:
    """Return `sentences` as a list. Refuse a value whose iteration would yield something else."""
    type_name = type(sentences).__name__
    if isinstance(sentences, str | bytes | PathLike):
        raise UserError(
            f"Give a list of sentences, even for one: predict([sentence]). {_FILE_ADVICE}"
        )
    # The tables of pandas and Polars have `columns`; those of Arrow and datasets `column_names`.
    is_table = hasattr(type(sentences), "columns") or hasattr(type(sentences), "column_names")
    if is_table or isinstance(sentences, Mapping):
        raise UserError(
            f"sentences is a {type_name}. "
            'Give the column of sentences, as in predict(data["text"]).'
        )
    if not isinstance(sentences, Iterable) or getattr(sentences, "ndim", None) == 0:
        raise UserError(f"sentences must be a list of sentences, not {type_name}.")
    # An array or a Series of words becomes a list.
    items = [item.tolist() if hasattr(item, "tolist") else item for item in sentences]
    for sentence_number, item in enumerate(items, 1):
        if isinstance(item, str) and any(map(is_conllu_line, item.split("\n"))):
            raise UserError(
                f"Sentence {sentence_number} is CoNLL-U, not a sentence's text. {_FILE_ADVICE}"
            )
    return items

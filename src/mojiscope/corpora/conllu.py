"""CoNLL-U and CoNLL-U Plus: a streaming parser, and sentences that serialize without loss."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sys import intern
from unicodedata import is_normalized, normalize

from mojiscope import limits
from mojiscope.corpora.conllu_lines import COLUMNS, HEADER, NODE_IDS, LineParser, check_limits
from mojiscope.errors import UserError, make_line_error

__all__ = ["COLUMNS", "Sentence", "check_limits", "parse_conllu"]

_DOCUMENT_MARKER = re.compile(r"#\s*newdoc(?![a-z])|-DOCSTART-")


@dataclass(slots=True)
class Sentence:
    """All lines of one sentence. A `column` is a name in `columns`, or else a MISC key."""

    lines: list[list[str]]
    """The cells of each line. A comment has one cell."""
    words: list[list[str]]
    """The elements of `lines` that are syntactic words: no ranges and no empty nodes."""
    source: str = ""
    first_line_number: int = 1
    columns: tuple[str, ...] = COLUMNS
    """The file's column names in order: standard ones in lower case, others as declared."""

    @classmethod
    def from_words(cls, forms: Iterable[str], comments: Iterable[str] = ()) -> Sentence:
        """Build an unannotated sentence from word `forms`, preceded by `comments`."""
        comment_lines = [[f"# {comment}"] for comment in comments]
        empty_cells = ["_"] * (len(COLUMNS) - 2)
        words = [[str(word_id), form, *empty_cells] for word_id, form in enumerate(forms, 1)]
        return cls(comment_lines + words, words)

    def __str__(self) -> str:
        return "\n".join(map("\t".join, self.lines)) + "\n\n"

    @property
    def starts_document(self) -> bool:
        """Whether a line before the first word is `# newdoc` or `-DOCSTART-`."""
        for cells in self.lines:
            if self.words and cells is self.words[0]:
                break
            if _DOCUMENT_MARKER.match(cells[0]):
                return True
        return False

    def find_document(self, previous_document: str | None) -> str | None:
        """Return a name for this sentence's document, given that of the previous sentence."""
        if self.starts_document:
            return f"{Path(self.source).name}:{self.first_line_number}"
        return previous_document

    def get_forms(self) -> list[str]:
        """Return the FORM of each word, in NFC."""
        form_index = self.columns.index("form")
        forms = [word[form_index] for word in self.words]
        if is_normalized("NFC", "\t".join(forms)):
            return forms
        return [normalize("NFC", form) for form in forms]

    def get_multiword_forms(self) -> list[str]:
        """Return the FORM of each multiword token, in NFC."""
        if "id" not in self.columns:
            return []
        id_index = self.columns.index("id")
        form_index = self.columns.index("form")
        tokens = (cells for cells in self.lines if len(cells) > 1 and "-" in cells[id_index])
        return [normalize("NFC", token[form_index]) for token in tokens]

    def get_column(self, column: str) -> list[str]:
        """Return each word's value in `column`, or `_` where it has none."""
        if column in self.columns:
            index = self.columns.index(column)
            values = [word[index] for word in self.words]
        elif column in COLUMNS or "misc" not in self.columns:
            return ["_"] * len(self.words)
        else:
            index = self.columns.index("misc")
            items = (_parse_misc(word[index]).get(column, "") for word in self.words)
            values = [item.partition("=")[2] for item in items]
        return list(map(_normalize_value, values))

    def require_column(self, column: str, advice: str = "") -> list[str]:
        """Return each word's value in `column`. If one is missing, raise with `advice` appended."""
        values = self.get_column(column)
        if "_" in values:
            raise self.make_error(values.index("_"), f"{column.upper()} is missing.{advice}")
        return values

    def set_column(self, column: str, values: Sequence[str]) -> None:
        """Write `values`, one per word, to `column`."""
        if column in self.columns or column in COLUMNS:
            index = self.columns.index(column)
            for word, value in zip(self.words, values, strict=True):
                word[index] = value
        else:
            index = self.columns.index("misc")
            for word, value in zip(self.words, values, strict=True):
                word[index] = _update_misc(word[index], column, value)

    def add_columns(self, names: Iterable[str]) -> None:
        """Append the standard columns that `set` needs for `names`, and declare them."""
        for name in names:
            if name in self.columns:
                continue
            column = name if name in COLUMNS else "misc"
            if column in self.columns:
                continue
            self.columns += (column,)
            for cells in self.lines:
                if len(cells) > 1:
                    cells.append("_")
                elif HEADER.match(cells[0]):
                    cells[0] = f"{cells[0].rstrip()} {column.upper()}"

    def get_heads(self, *, attach_roots: bool = False) -> list[int]:
        """Return each word's head, checked to form one tree.

        With `attach_roots`, each root after the first becomes a dependent of the first.
        """
        word_count = len(self.words)
        nodes_by_id = dict(zip(NODE_IDS, range(word_count + 1), strict=False))
        heads = []
        for word_index, head_id in enumerate(self.require_column("head")):
            if head_id not in nodes_by_id:
                cause = f"HEAD {head_id!r:.20} is not in 0 to {word_count}."
                raise self.make_error(word_index, cause)
            heads.append(nodes_by_id[head_id])
        if heads.count(0) > 1:
            first_root = heads.index(0) + 1
            if not attach_roots:
                advice = "To attach later roots to the first, use `attach_roots=true`."
                cause = f"this is a second root. {advice}"
                raise self.make_error(heads.index(0, first_root), cause)
            heads[first_root:] = [head or first_root for head in heads[first_root:]]
        if (node := _find_node_in_cycle(heads)) is not None:
            raise self.make_error(node - 1, "this word's heads form a cycle.")
        return heads

    def make_error(self, word_index: int, cause: str) -> UserError:
        """Return an error that reports `cause` at the line of `words[word_index]`."""
        word = self.words[word_index]
        offset = next(index for index, cells in enumerate(self.lines) if cells is word)
        return make_line_error(self.source, self.first_line_number + offset, cause)


@lru_cache(4096)
def _normalize_value(value: str) -> str:
    return intern(normalize("NFC", value.strip()) or "_")


def _parse_misc(misc: str) -> dict[str, str]:
    """Return the `key=value` items of `misc` by key. A repeated key gets a unique placeholder."""
    items: dict[str, str] = {}
    if misc.strip() in ("_", ""):
        return items
    for item in misc.split("|"):
        key = item.partition("=")[0]
        if key in items:
            key = f"|{len(items)}"
        items[key] = item
    return items


def _update_misc(misc: str, key: str, value: str) -> str:
    """Return `misc` with `key` set to `value`, or without `key` if `value` is `_`."""
    items = _parse_misc(misc)
    if value == "_":
        items.pop(key, None)
    else:
        items[key] = f"{key}={value}"
    return "|".join(items.values()) or "_"


def _find_node_in_cycle(heads: Sequence[int]) -> int | None:
    """Return the 1-based ID of a word on a cycle of `heads`, or None if there is no cycle."""
    # For each node, the start of the first traversal that visited it. Traversals end at node 0.
    visited_from = [-1] + [0] * len(heads)
    for start in range(1, len(heads) + 1):
        node = start
        while not visited_from[node]:
            visited_from[node] = start
            node = heads[node - 1]
        if visited_from[node] == start:
            return node
    return None


def parse_conllu(lines: Iterable[str], source: str) -> Iterator[Sentence]:
    """Yield each sentence in `lines` as soon as it ends. Errors name `source`.

    A block of comments alone is a sentence without words.
    """
    parser = LineParser(source)
    rows: list[list[str]] = []
    words: list[list[str]] = []
    line_number = 0
    character_count = 0
    # Local variables keep attribute lookups out of the loop.
    has_standard_columns = True
    max_word_count = limits.MAX_SENTENCE_WORDS
    max_word_length = limits.MAX_WORD_CHARACTERS
    max_character_count = limits.MAX_SENTENCE_CHARACTERS
    for line_number, line in enumerate(lines, 1):
        cells = line.split("\t")
        line_length = len(line)
        word_id = len(words) + 1
        if (
            has_standard_columns
            and len(cells) == 10
            and cells[0] == NODE_IDS[word_id]
            and cells[1]
            and word_id <= max_word_count
            and line_length <= max_word_length
        ):
            words.append(cells)  # The fast path: a valid word line, within the limits.
            rows.append(cells)
        elif line.strip():
            parser.append_line(line, line_number, rows, words)
            has_standard_columns = parser.columns is COLUMNS
        else:
            if rows:
                yield Sentence(rows, words, source, line_number - len(rows), parser.columns)
                rows = []
                words = []
                character_count = 0
            continue
        character_count += line_length
        if character_count > max_character_count:
            cause = f"this sentence's lines exceed the limit of {max_character_count:,} characters."
            raise make_line_error(source, line_number, cause)
    if rows:
        yield Sentence(rows, words, source, line_number + 1 - len(rows), parser.columns)

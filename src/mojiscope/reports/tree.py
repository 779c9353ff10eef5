"""A dependency tree, as an indented table and as arcs over the words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

lazy from rich.cells import cell_len

from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters

# These lengths are in pixels.
_CELL_WIDTH = 10
_WORD_PADDING = 24
_LEVEL_HEIGHT = 26


class Arc(NamedTuple):
    """A word, and the arc from its head. Coordinates are in pixels; `top` is measured downwards."""

    word: str
    relation: str
    x: float
    head_x: float | None
    """None for the root."""
    top: float


class ArcDiagram(NamedTuple):
    """The arcs of a tree, which end at the vertical coordinate `baseline`."""

    arcs: list[Arc]
    width: float
    baseline: float


@dataclass(frozen=True)
class DependencyTree:
    """The head of each word, counted from 1 with 0 for the root, and its relation."""

    words: list[str]
    heads: list[int]
    relations: list[str]

    def build_table(self) -> FormattedTable:
        """Build a table in which each word is indented below its head."""
        rows = [*self._iterate_rows(root, "", "") for root in self._list_dependents(0)]
        return FormattedTable.from_values("", ["tree", "relation"], rows)

    def _list_dependents(self, head: int) -> list[int]:
        return [index for index, other_head in enumerate(self.heads) if other_head == head]

    def _iterate_rows(self, index: int, prefix: str, indent: str) -> Iterator[tuple[str, str]]:
        """Yield the word at `index` after `prefix`, then its descendants after `indent`."""
        yield prefix + self.words[index], self.relations[index]
        dependents = self._list_dependents(index + 1)
        for dependent in dependents[:-1]:
            yield from self._iterate_rows(dependent, f"{indent}├─ ", f"{indent}│  ")
        if dependents:
            yield from self._iterate_rows(dependents[-1], f"{indent}└─ ", f"{indent}   ")

    def build_diagram(self) -> ArcDiagram:
        """Position the words in a row, and each arc above the shorter arcs that it overlaps."""
        words = list(map(escape_control_characters, self.words))
        relations = list(map(escape_control_characters, self.relations))
        widths = [
            _CELL_WIDTH * max(cell_len(word), cell_len(relation)) + _WORD_PADDING
            for word, relation in zip(words, relations, strict=True)
        ]
        centers = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
        levels = self._compute_levels()
        root_level = max(levels.values(), default=0) + 1
        baseline = _LEVEL_HEIGHT * (root_level + 0.5)
        arcs = []
        for index, head in enumerate(self.heads):
            head_x = centers[head - 1] if head else None
            top = baseline - _LEVEL_HEIGHT * levels.get(index, root_level)
            arcs.append(Arc(words[index], relations[index], centers[index], head_x, top))
        return ArcDiagram(arcs, sum(widths), baseline)

    def _compute_levels(self) -> dict[int, int]:
        """Return the level of each word's arc, from 1, by index. The root has none."""
        spans = {
            index: range(min(index, head - 1), max(index, head - 1))
            for index, head in enumerate(self.heads)
            if head
        }
        gap_levels = [0] * len(self.words)  # the highest arc over the gap after each word
        levels = {}
        for index, span in sorted(spans.items(), key=lambda item: len(item[1])):
            levels[index] = 1 + max(gap_levels[gap] for gap in span)
            for gap in span:
                gap_levels[gap] = levels[index]
        return levels

"""An explanation of one sentence, in colour."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

lazy import pandas as pd

from mojiscope.api.result import Result
from mojiscope.io.outputs import Output
from mojiscope.probing.occlusion import Occlusion
from mojiscope.reports.formatted_table import FormattedTable, escape_control_characters
from mojiscope.reports.tree import DependencyTree
lazy from mojiscope.reports.templates import render_template

SHADING_NOTE = (
    "The darker a character, the more probability the decision loses when that character is "
    "replaced by another. A word channel, if there is one, still sees the true word."
)
SCALE_TITLE = "Probability lost:"
_SCALE_FRACTIONS = (0, 0.25, 0.5, 0.75, 1)
_DARKEST_RGB = (240, 120, 20)
_COLOR_GAMMA = 0.7
_MIN_IMPORTANCE = 0.005
_TOP_CHARACTER_COUNT = 3

type ShadedCharacter = tuple[str, float, str]
"""A character, the probability that is lost without it, and its colour."""

_WORD_SEPARATOR: ShadedCharacter = (" ", 0.0, "#ffffff")


@dataclass(frozen=True)
class Explanation(Result):
    """The importance of each character to each decision."""

    occlusion: Occlusion

    def shade_decisions(self) -> Iterator[tuple[str, float, list[ShadedCharacter]]]:
        """Yield each decision with its probability and the sentence's shaded characters."""
        occlusion = self.occlusion
        max_importance = self._get_max_importance()
        rows = zip(occlusion.decisions, occlusion.confidence, occlusion.importance, strict=True)
        for decision, confidence, importances in rows:
            characters = _shade_characters(occlusion.tokens, importances, max_importance)
            yield escape_control_characters(decision), confidence, characters

    def list_scale_colors(self) -> list[tuple[str, str]]:
        """Return the steps of the colour scale, each as a formatted probability and its colour."""
        max_importance = self._get_max_importance()
        decimals = 2 if max_importance >= 0.1 else 3
        return [
            (f"{fraction * max_importance:.{decimals}f}", _interpolate_color(fraction))
            for fraction in _SCALE_FRACTIONS
        ]

    def get_tree(self) -> DependencyTree | None:
        """Return the predicted tree, if the model predicts one."""
        occlusion = self.occlusion
        if occlusion.heads is None or occlusion.relations is None:
            return None
        return DependencyTree(occlusion.tokens, occlusion.heads, occlusion.relations)

    def get_tables(self) -> list[FormattedTable]:
        top_characters = map(_format_top_characters, self._build_records())
        rows = zip(self.occlusion.decisions, self.occlusion.confidence, top_characters, strict=True)
        header = ["decision", "probability", "most lost without"]
        tables = [FormattedTable.from_values("", header, rows)]
        if tree := self.get_tree():
            tables.append(tree.build_table())
        return tables

    def to_json(self) -> dict[str, Any]:
        return asdict(self.occlusion)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(chain.from_iterable(self._build_records()))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write an HTML page to `path`. Without `overwrite`, it replaces only an earlier one."""
        page = render_template(
            "explanation.html",
            title="Which characters matter",
            note=SHADING_NOTE,
            table=self._repr_html_(),
        )
        Output(Path(path), "explanation", overwrite).write_text([page])

    def _repr_html_(self) -> str:
        tree = self.get_tree()
        return render_template(
            "shaded.html",
            diagram=tree.build_diagram() if tree else None,
            scale_title=SCALE_TITLE,
            scale=self.list_scale_colors(),
            rows=self.shade_decisions(),
        )

    def _get_max_importance(self) -> float:
        return max([_MIN_IMPORTANCE, *chain.from_iterable(self.occlusion.importance)])

    def _build_records(self) -> list[list[dict[str, Any]]]:
        """Return, for each decision, one record per character."""
        occlusion = self.occlusion
        positions = []
        for token_index, token in enumerate(occlusion.tokens):
            for offset, character in enumerate(token):
                marked_token = f"{token[:offset]}[{character}]{token[offset + 1 :]}"
                positions.append(
                    {"token": token_index, "character": character, "place": marked_token}
                )
        records = []
        for decision, importances in zip(occlusion.decisions, occlusion.importance, strict=True):
            decision_records = [
                {"decision": decision, **position, "importance": importance}
                for position, importance in zip(positions, importances, strict=True)
            ]
            records.append(decision_records)
        return records


def _shade_characters(
    tokens: list[str], importances: list[float], max_importance: float
) -> list[ShadedCharacter]:
    """Colour each character of `tokens` by its entry in `importances`."""
    has_words = any(len(token) > 1 for token in tokens)
    remaining_importances = iter(importances)
    characters = []
    for token in tokens:
        for character in token:
            importance = next(remaining_importances)
            color = _interpolate_color(importance / max_importance)
            characters.append((escape_control_characters(character), importance, color))
        if has_words:
            characters.append(_WORD_SEPARATOR)
    return characters


def _format_top_characters(records: list[dict[str, Any]]) -> str:
    ranked = sorted(records, key=lambda record: -record["importance"])
    return "   ".join(
        f"{record['place']} {record['importance']:.2f}"
        for record in ranked[:_TOP_CHARACTER_COUNT]
        if record["importance"] > _MIN_IMPORTANCE
    )


def _interpolate_color(fraction: float) -> str:
    """Return the colour at `fraction` of the range from white to `_DARKEST_RGB`."""
    intensity = max(fraction, 0) ** _COLOR_GAMMA
    components = [round(255 + intensity * (darkest - 255)) for darkest in _DARKEST_RGB]
    return "#" + bytes(components).hex()

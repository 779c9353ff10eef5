"""The style, the fonts and the rendering that all plots share."""

import io
import logging
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

MIN_FONT_SIZE = 7
"""In typographic points."""
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
"""The palette of Okabe and Ito, which is safe for color-blind readers."""
_MARKERS = "os^DvPX"
_LINE_STYLES = ["-", "--", "-.", ":"]
_RC_PARAMS = {
    "font.size": 8,
    "text.parse_math": False,  # A `$` in a corpus name is literal.
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # A fixed position saves measuring the ticks in every draw.
    "axes.edgecolor": "0.3",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": MIN_FONT_SIZE,
    "ytick.labelsize": MIN_FONT_SIZE,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.formatter.useoffset": False,
    "lines.markersize": 4,
    "legend.fontsize": MIN_FONT_SIZE,
    "legend.frameon": False,
    "legend.labelspacing": 0.25,
    "legend.handletextpad": 0.4,
    "legend.borderaxespad": 0.2,
    "svg.hashsalt": "mojiscope",
    "pdf.fonttype": 42,  # TrueType, since many publishers refuse Type 3.
}
_BUILT_IN_FONT = "DejaVu Sans"
_REPRODUCIBLE_METADATA = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def get_series_style(index: int) -> dict[str, Any]:
    """Return the line properties of the series `index`. No two of the first 14 match in grey."""
    cycle_count, cycle_index = divmod(index, len(COLORS))
    color = COLORS[cycle_index]
    return {
        "color": color,
        "marker": _MARKERS[cycle_index],
        "markerfacecolor": "white" if cycle_count % 2 else color,
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
    }


def get_interval_style(interval: Sequence[float]) -> Literal["-", ":"]:
    """Return the line style of `interval`: dotted if it is unbounded, and so uninformative."""
    return ":" if math.isinf(interval[0]) else "-"


def find_fonts(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """Return installed font families that cover `texts`, and the characters that no font has."""
    families = [_BUILT_IN_FONT]
    missing_characters = set(filter(str.isprintable, "".join(texts)))
    built_in_font = FT2Font(font_manager.findfont(_BUILT_IN_FONT))
    missing_characters -= _find_covered_characters(built_in_font, missing_characters)
    if not missing_characters:
        return families, missing_characters
    for path in sorted(font_manager.findSystemFonts(), key=_get_font_sort_key):
        try:
            font = FT2Font(path)
        except OSError, RuntimeError:
            continue
        covered_characters = _find_covered_characters(font, missing_characters)
        if font.scalable and covered_characters:
            font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            missing_characters -= covered_characters
        if not missing_characters:
            break
    return families, missing_characters


def _find_covered_characters(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _get_font_sort_key(path: str) -> tuple[bool, bool, str]:
    """Return a key for `path` that sorts regular sans-serif fonts first."""
    return "Regular" not in path, "Sans" not in path, path


@contextmanager
def use_plot_style(texts: Iterable[str]) -> Iterator[set[str]]:
    """Apply the plot style, with fonts for `texts`. Yield the characters that no font has.

    Both plotting and rendering must happen within the context.
    """
    families, missing_characters = find_fonts(texts)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    rc_params = _RC_PARAMS | {
        "font.family": [*families, "sans-serif"] if missing_characters else families,
        # Paths render identically in every viewer. If glyphs are missing, use the viewer's fonts.
        "svg.fonttype": "none" if missing_characters else "path",
    }
    with mpl.rc_context(rc_params), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield missing_characters


def render_figure(figure: Figure, image_format: str) -> bytes:
    """Render `figure` in `image_format` (`svg`, `pdf` or `png`), without a timestamp."""
    buffer = io.BytesIO()
    metadata = _REPRODUCIBLE_METADATA[image_format]
    figure.savefig(buffer, format=image_format, dpi=220, metadata=metadata)
    return buffer.getvalue()

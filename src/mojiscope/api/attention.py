"""A translator's attention over one sentence, as a plot."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch

from mojiscope import limits
from mojiscope.corpora.examples import Example, Text
from mojiscope.data.batch import Batch
from mojiscope.errors import UserError
from mojiscope.inference.predictor import Predictor
from mojiscope.io.outputs import Output
from mojiscope.reports.plots.attention import plot_attention_matrix
from mojiscope.reports.plots.style import render_figure, use_plot_style

_IMAGE_FORMATS = ("png", "pdf", "svg")


@runtime_checkable
class _AttentionNetwork(Protocol):
    def compute_attention(self, batch: Batch) -> torch.Tensor: ...


def plot_attention(
    predictor: Predictor[Any, Any], text: Text, path: Path, *, overwrite: bool
) -> str:
    """Plot the attention over `text` into `path`, and return the translation."""
    network = predictor.network
    if not isinstance(network, _AttentionNetwork):
        raise UserError(f"Only a translator has attention, and this is a {predictor.task.name}.")
    if not 0 < len(text.tokens) <= limits.MAX_EXPLAINED_CHARACTERS:
        raise UserError(
            "An attention plot takes one sentence of 1 to "
            f"{limits.MAX_EXPLAINED_CHARACTERS} characters."
        )
    image_format = path.suffix[1:].lower()
    if image_format not in _IMAGE_FORMATS:
        raise UserError(f"{path} must end in .png, .pdf or .svg.")
    (prediction,) = predictor.predict([text])
    translation: str = prediction.text
    batch = predictor.encode_examples([Example(text, prediction)]).collate([0])
    with torch.inference_mode(), predictor.use_device():
        weights = network.compute_attention(batch.to(predictor.device)).numpy()
    with use_plot_style([*text.tokens, translation]) as missing_glyphs:
        if missing_glyphs and image_format != "svg":
            raise UserError(
                f"No installed font has {''.join(sorted(missing_glyphs))}. "
                "Install Noto Sans CJK (on Debian, fonts-noto-cjk), or write an .svg, which uses "
                "the viewer's fonts."
            )
        figure = plot_attention_matrix(text.tokens, translation, weights)
        image = render_figure(figure, image_format)
    Output(path, "attention", overwrite).write_bytes(image)
    return translation

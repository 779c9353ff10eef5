"""A translator's attention matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mojiscope.reports.formatted_table import escape_control_characters


def plot_attention_matrix(
    source: Sequence[str], target: Sequence[str], weights: np.ndarray
) -> Figure:
    """Plot the attention `weights`, of shape (len(target), len(source)), as a heat map."""
    figure = Figure((1.6 + 0.27 * len(source), 1.0 + 0.27 * len(target)), layout="compressed")
    axes = figure.add_subplot()
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(source)), map(escape_control_characters, source), size=13)
    axes.set_yticks(range(len(target)), map(escape_control_characters, target), size=13)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set(visible=True, color="0.7")
    figure.colorbar(image, label="attention", fraction=0.05)
    return figure

"""Label placement for scatter plots, so that no label overlaps another label or a point."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from mojiscope.reports.plots.panel import Point, format_label
from mojiscope.reports.plots.style import MIN_FONT_SIZE

_DIRECTIONS = [
    np.array([math.cos(angle), math.sin(angle)])
    for angle in np.radians([180, 0, 150, -30, 30, -150, 90, -90, 120, -60, 60, -120])
]
"""The unit vectors from a point to its label, in order of preference."""
# These distances are in typographic points.
_GAPS = (4, 9, 15)
_MARKER_RADIUS = 2.5
_CLEARANCE = 2
"""The space around a label, which keeps it nearest to its own point."""
_MAX_LABEL_COUNT = 12


def label_points(axes: Axes, points: Sequence[Point], line: np.ndarray) -> None:
    """Label the most isolated of `points`, each at the nearest free position in `axes`, if any.

    A label avoids the vertices in `line` if it can, and a distant one gets a leader line. The
    layout of the figure must be final.
    """
    pixels_per_point = axes.figure.dpi / 72
    centers = axes.transData.transform([(point.x, point.y) for point in points])
    marker_radius = _MARKER_RADIUS * pixels_per_point
    obstacles = [Bbox([center - marker_radius, center + marker_radius]) for center in centers]
    if legend := axes.get_legend():
        obstacles.append(legend.get_window_extent())
    line_boxes = [Bbox([vertex, vertex + 1]) for vertex in axes.transData.transform(line)]
    for index in _sort_by_isolation(centers)[:_MAX_LABEL_COUNT]:
        point = points[index]
        center = centers[index]
        label = axes.annotate(
            format_label(point.label),
            (point.x, point.y),
            xytext=(0, 0),
            textcoords="offset points",
            size=MIN_FONT_SIZE,
            ha="center",
            va="center",
        )
        half_size = np.array(label.get_window_extent().size) / 2
        other_obstacles = obstacles[:index] + obstacles[index + 1 :]
        position = _find_free_position(axes, center, half_size, other_obstacles, line_boxes)
        position = position or _find_free_position(axes, center, half_size, other_obstacles, [])
        if position is None:
            label.remove()
            continue
        gap, box, leader_line = position
        label.set_position(tuple((box.min + half_size - center) / pixels_per_point))
        obstacles.append(box)
        if gap > _GAPS[0]:
            obstacles.append(leader_line)
            x, y = axes.transData.inverted().transform(leader_line.get_points()).T
            axes.plot(x, y, color="0.35", linewidth=0.5, scalex=False, scaley=False, zorder=2)


def _sort_by_isolation(centers: np.ndarray) -> list[int]:
    """Return the indices of `centers`, by descending distance to their three nearest neighbors."""
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)
    nearest_distances = np.sort(distances)[:, 1:4]
    return list(np.argsort(-nearest_distances.sum(1), kind="stable"))


def _find_free_position(
    axes: Axes, center: np.ndarray, half_size: np.ndarray, obstacles: list[Bbox], line: list[Bbox]
) -> tuple[float, Bbox, Bbox] | None:
    """Return (gap, box, leader line) for a label near `center`, clear of `obstacles` in `axes`.

    The label also avoids `line`. All but the gap are in pixels. The leader line is the diagonal
    of its box.
    """
    pixels_per_point = axes.figure.dpi / 72
    bounds = axes.get_window_extent()
    # An obstacle that covers the point itself, as a coincident marker does, blocks no line.
    line_obstacles = [obstacle for obstacle in obstacles if not obstacle.contains(*center)]
    for gap, direction in product(_GAPS, _DIRECTIONS):
        label_center = center + direction * gap * pixels_per_point + np.round(direction) * half_size
        box = Bbox([label_center - half_size, label_center + half_size])
        is_inside = bounds.contains(*box.min) and bounds.contains(*box.max)
        padded_box = box.padded(_CLEARANCE * pixels_per_point)
        if not is_inside or padded_box.count_overlaps(obstacles) or box.count_overlaps(line):
            continue
        leader_line = Bbox([center, np.clip(center, box.min, box.max)])
        if not leader_line.count_overlaps(line_obstacles):
            return gap, box, leader_line
    return None

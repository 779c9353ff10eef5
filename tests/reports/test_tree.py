"""The dependency tree and the colour scale of an explanation."""

from itertools import combinations

from mojiscope.api.explanation import Explanation
from mojiscope.probing.occlusion import Occlusion
from mojiscope.reports.tree import DependencyTree

WORDS = ["A", "hearing", "is", "set", "on", "it", "<b>"]
HEADS = [2, 4, 4, 0, 6, 2, 4]  # hearing → it crosses set → <b>
RELATIONS = ["det", "nsubj", "aux", "root", "case", "nmod", "obl"]


def test_tree_table_indents_dependents():
    table = DependencyTree(WORDS, HEADS, RELATIONS).build_table()
    assert table.rows == [
        ["set", "root"],
        ["├─ hearing", "nsubj"],
        ["│  ├─ A", "det"],
        ["│  └─ it", "nmod"],
        ["│     └─ on", "case"],
        ["├─ is", "aux"],
        ["└─ <b>", "obl"],
    ]


def test_tree_diagram_overlapping_arcs_differ_in_height():
    arcs = DependencyTree(WORDS, HEADS, RELATIONS).build_diagram().arcs
    centers = [None, *(arc.x for arc in arcs)]
    assert [centers.index(arc.head_x) for arc in arcs] == HEADS
    spans = [(*sorted([arc.x, arc.head_x]), arc.top) for arc in arcs if arc.head_x]
    for (left, right, top), (other_left, other_right, other_top) in combinations(spans, 2):
        assert top != other_top or min(right, other_right) <= max(left, other_left)


def test_explanation_scale_matches_shading():
    occlusion = Occlusion(
        ["ab", "<b>"], ["d"], [0.9], [[0, 0.2, 0.4, 0.6, 0.8]], [0, 1], ["r", "o"]
    )
    explanation = Explanation(occlusion)
    ((_, _, characters),) = explanation.shade_decisions()
    expected = [(f"{value:.2f}", color) for text, value, color in characters if text != " "]
    assert explanation.list_scale_colors() == expected
    assert ">&lt;b&gt;</text>" in explanation._repr_html_()

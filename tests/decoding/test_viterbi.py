"""Decoding of entity tags, against brute force."""

import re
from itertools import product

import numpy as np

from mojiscope.decoding.viterbi import decode_tags
from mojiscope.ops.layout import PackedLayout

LABELS = "OBbIiEeSs"  # the letter case is the entity type
WELL_FORMED = re.compile("(O|S|s|BI*E|bi*e)*")


def test_decode_tags_equals_brute_force():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 5, 80)
    scores = rng.normal(size=(lengths.sum(), len(LABELS))).astype(np.float32)
    candidates = {}
    for length in range(1, 5):
        paths = filter(WELL_FORMED.fullmatch, map("".join, product(LABELS, repeat=length)))
        candidates[length] = np.array([list(map(LABELS.index, path)) for path in paths])
    expected = []
    for sentence_scores in np.split(scores, lengths.cumsum()[:-1]):
        paths = candidates[len(sentence_scores)]
        path_scores = sentence_scores[np.arange(len(sentence_scores)), paths].sum(1)
        expected += paths[path_scores.argmax()].tolist()
    assert decode_tags(scores, PackedLayout.from_lengths(lengths)).tolist() == expected

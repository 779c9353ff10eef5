"""Exhaustive enumeration of dependency trees, for the tests of `decoding`."""

from itertools import product

import numpy as np


def is_single_root_tree(heads):
    """Return whether the 1-based `heads` have one root, which every word reaches."""

    def reaches_root(word):
        for _ in heads:
            word = heads[word - 1] if word else 0
        return word == 0

    return list(heads).count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


def enumerate_trees(word_count):
    """Return the heads of every single-root tree over `word_count` words."""
    return list(filter(is_single_root_tree, product(range(word_count + 1), repeat=word_count)))


def convert_to_oracle_heads(heads):
    """Convert 1-based `heads` to 0-based heads in which the root is the sentence length."""
    return np.array([head - 1 if head else len(heads) for head in heads])


TREES = {word_count: enumerate_trees(word_count) for word_count in range(1, 6)}

"""Probe any model that is a function: python examples/own_model.py TREEBANK

This one looks a word up, and failing that, its last three characters.
"""

import sys
from collections import Counter, defaultdict

import mojiscope

treebank = sys.argv[1]
by_word, by_suffix = defaultdict(Counter), defaultdict(Counter)
for words, gold in mojiscope.read("tagger", treebank, "train"):
    for word, tag in zip(words, gold, strict=True):
        by_word[word][tag] += 1
        by_suffix[word[-3:]][tag] += 1


def tag(word, spelling):
    tags = by_word.get(word) or by_suffix.get(spelling[-3:])
    return max(tags, key=tags.get) if tags else "NOUN"


def tagger(words, spellings):
    """Whole words come from `words`, and characters from `spellings`, which a probe rewrites."""
    return [
        list(map(tag, *sentence, strict=True)) for sentence in zip(words, spellings, strict=True)
    ]


print(mojiscope.influence(tagger, treebank, task="tagger", probes=["swap", "prefix"], by="known"))

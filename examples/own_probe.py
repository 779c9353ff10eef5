"""A probe is a function of one spelling: python examples/own_probe.py TREEBANK"""

import sys

import mojiscope


def no_vowels(spelling, draw):
    """`draw` is a seeded `random.Random` that also knows an unseen character."""
    return "".join(draw.unseen if character in "aeiou" else character for character in spelling)


def reversed_spelling(spelling, draw):
    return spelling[::-1]


model = mojiscope.train("tagger", sys.argv[1], epochs=5)
result = mojiscope.influence(model, sys.argv[1], probes=["unseen", no_vowels, reversed_spelling])
print(result.to_frame())

"""A character feature is a file of two columns: python examples/own_feature.py TREEBANK"""

import sys
import unicodedata
from pathlib import Path

import mojiscope

# Each Latin letter's base letter, so that a, á and Ä share a vector.
letters = filter(str.isalpha, map(chr, range(0x250)))
rows = (f"{letter}\t{unicodedata.normalize('NFD', letter)[0].lower()}\n" for letter in letters)
Path("base.tsv").write_text("".join(rows), encoding="utf-8")

model = mojiscope.train("tagger", sys.argv[1], features="base.tsv", epochs=5)
print(mojiscope.influence(model, sys.argv[1], channel="base", probes=["swap", "mean"]))

"""Treebanks and parallel corpora: locating, downloading, reading and generating them."""

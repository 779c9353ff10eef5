"""Heads: from the states of words to labels and their loss."""

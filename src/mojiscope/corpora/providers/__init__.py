"""The collections whose corpora can be downloaded by name."""

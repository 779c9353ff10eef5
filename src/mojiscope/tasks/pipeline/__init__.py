"""The pipeline, from raw text to whole CoNLL-U."""

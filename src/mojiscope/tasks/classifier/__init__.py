"""Text classification: one label for each sentence."""

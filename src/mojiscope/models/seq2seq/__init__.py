"""Character-level encoder-decoder networks."""

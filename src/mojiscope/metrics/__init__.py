"""Scores, kept as counts for each sentence so that they can be resampled."""

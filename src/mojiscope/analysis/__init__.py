"""Aggregates, comparisons and correlations, computed from a study's records."""
